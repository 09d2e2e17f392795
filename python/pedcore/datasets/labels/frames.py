"""A video's frames as the images of a data set."""

from __future__ import annotations

import threading
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcore.video.reader import open_capture
from pedcore.video.sources import Source

if TYPE_CHECKING:
    from pedcore.video.reader import Capture


class Video:
    """Gives frames by number. Going forward is cheap; going back starts over, since seeking is not always exact."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._source = Source("video", str(path), str(path))
        self._lock = threading.Lock()
        self._open = ExitStack()
        self._capture: Capture | None = None
        self._grabbed = 0

    def count(self) -> int:
        """Return the number of frames. Only an AVI is sure to state it exactly; any other video is run through."""
        with open_capture(self._source) as capture:
            if capture.count and self.path.suffix.lower() == ".avi":
                return capture.count
            return sum(iter(capture.grab, False))

    def read(self, index: int) -> NDArray[np.uint8]:
        """Return one frame as RGB."""
        with self._lock:
            if self._capture is None or index < self._grabbed - 1:
                self._open.close()
                self._capture, self._grabbed = self._open.enter_context(open_capture(self._source)), 0
            while self._grabbed <= index:
                if not self._capture.grab():
                    self._capture = None
                    raise OSError(f"{self.path}: the video breaks off after {self._grabbed} frames")
                self._grabbed += 1
            return np.asarray(self._capture.pixels())

    def __del__(self) -> None:
        self._open.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Video, (self.path,)


class VideoFrame(NamedTuple):
    """One frame of a video, counted from 0."""

    video: Video
    number: int

    def read(self) -> NDArray[np.uint8]:
        """Return the frame as RGB."""
        return self.video.read(self.number)
