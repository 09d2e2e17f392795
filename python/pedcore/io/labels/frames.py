"""A video's frames as the images of a data set."""

from __future__ import annotations

import os
import threading
from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcore.media.frame import Frame
from pedcore.media.sources import Source


class Video:
    """Gives frames by number. Going forward is cheap; going back starts over, since seeking is not always exact."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._frames: Generator[Frame] | None = None
        self._last: Frame | None = None

    def count(self) -> int:
        """Return the number of frames, by running through them: few containers state it exactly."""
        return sum(1 for _ in self._open(threads=None))

    def read(self, index: int) -> NDArray[np.uint8]:
        """Return one frame as RGB."""
        if self._process != os.getpid():  # a fork shares its parent's place in the file, and may hold its lock
            vars(self).update(vars(Video(self.path)))
        with self._lock:
            frame, self._last = self._last, None
            if self._frames is None or frame is None or index < frame.index:
                self._frames, frame = self._open(threads=1), None  # a fork would wait for threads that it lacks
            while frame is None or frame.index < index:
                if (frame := next(self._frames, None)) is None:
                    raise OSError(f"{self.path}: the video ends before frame {index}")
            self._last = frame
        assert frame.picture is not None
        return frame.picture.pixels()

    def _open(self, threads: int | None) -> Generator[Frame]:
        from pedcore.media.video.reader import recorded_frames

        return recorded_frames(Source("video", str(self.path), str(self.path)), threads=threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Video, (self.path,)


class VideoFrame(NamedTuple):
    """One frame of a video, counted from 0."""

    video: Video
    number: int

    def read(self) -> NDArray[np.uint8]:
        """Return the frame as RGB."""
        return self.video.read(self.number)
