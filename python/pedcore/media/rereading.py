"""Frames by number: for data sets of videos, and for results that come without their pixels."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pedcore.media.frame import Frame
from pedcore.media.images import as_picture
from pedcore.media.images.picture import Picture
from pedcore.media.sources import Source

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pedcore import _core


class Video:
    """Gives frames by number. Going forward is cheap; going back starts over, since seeking is not always exact.

    It decodes on one thread by default, as a forked child would wait for threads that it lacks.
    """

    def __init__(self, path: Path, threads: int | None = 1) -> None:
        self.path, self._threads = path, threads
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._frames: Generator[Frame, None, float] | None = None
        self._last: Frame | None = None

    def count(self) -> int:
        """Return the number of frames, by running through them: few containers state it exactly."""
        return sum(1 for _ in self._open(threads=None))

    def picture(self, index: int) -> Picture:
        """Return one frame."""
        if self._process != os.getpid():  # a fork shares its parent's place in the file, and may hold its lock
            vars(self).update(vars(Video(self.path)))
        with self._lock:
            frame, self._last = self._last, None
            if self._frames is None or frame is None or index < frame.index:
                self._frames, frame = self._open(self._threads), None
            while frame is None or frame.index < index:
                if (frame := next(self._frames, None)) is None:
                    raise OSError(f"{self.path}: the video ends before frame {index}")
            self._last = frame
        assert frame.picture is not None
        return frame.picture

    def read(self, index: int) -> NDArray[np.uint8]:
        """Return one frame as RGB."""
        return self.picture(index).pixels()

    def close(self) -> None:
        """Let go of the file, until a frame is next asked for."""
        self._frames = self._last = None

    def _open(self, threads: int | None) -> Generator[Frame, None, float]:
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


class Rereader:
    """Gives frames a picture that is read from its file when it is looked at. It keeps one video open for that."""

    def __init__(self) -> None:
        self._source: Source | None = None
        self._video: Video | None = None

    def attach(self, source: Source, frame: Frame, size: tuple[int, int]) -> Frame:
        """Return `frame` with such a picture."""
        if source.kind == "photo":
            read = functools.partial(as_picture, source.location)
        else:
            if self._video is None or source != self._source:
                self.close()
                self._source, self._video = source, Video(Path(source.location), threads=None)
            read = functools.partial(self._video.picture, frame.index)
        return Frame(frame.index, frame.time, frame.name, picture=_LazyPicture(size, read))

    def close(self) -> None:
        """Close the video in hand."""
        if self._video is not None:
            self._video.close()


class _LazyPicture(Picture):
    def __init__(self, size: tuple[int, int], read: Callable[[], Picture]) -> None:
        self.size, self._read = size, read

    @functools.cached_property
    def _picture(self) -> Picture:
        return self._read()

    def pixels(self) -> NDArray[np.uint8]:
        return self._picture.pixels()

    def profile(self) -> bytes:
        return self._picture.profile()

    def planes(self, least: tuple[int, int], threads: int = 1) -> _core.Image:
        return self._picture.planes(least, threads)
