"""Frames from video files, through OpenCV."""

from __future__ import annotations

import errno
import itertools
import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pedcore.video.containers import is_incomplete
from pedcore.video.frame import Frame
from pedcore.video.sources import Source

_TIMEOUT_MS = 5000
_USUAL_FPS = 25.0
_PROBES = 200  # reads past a failed one, to tell damage from the end


def import_cv2() -> Any:
    """Import OpenCV, or say how to install it."""
    try:
        import cv2
    except ImportError as error:
        raise ImportError(
            f'video needs OpenCV ({error}). Install the extra with: pip install "pedcore[video]" '
            "(or pip install opencv-python-headless)"
        ) from error
    return cv2


class Capture:
    """An open video file, camera or stream.

    Attributes
    ----------
    fps : float
        The stated frame rate.
    count : int
        The stated number of frames, or 0. Some containers only estimate it.
    """

    def __init__(self, source: Source, capture: Any) -> None:
        self._cv2 = import_cv2()
        self._source = source
        self._capture = capture
        fps = capture.get(self._cv2.CAP_PROP_FPS)
        self.fps: float = fps if 0 < fps <= 1000 else _USUAL_FPS
        count = capture.get(self._cv2.CAP_PROP_FRAME_COUNT)
        self.count: int = int(count) if 0 < count < 2**31 else 0

    def grab(self) -> bool:
        """Move to the next frame, and tell whether there is one."""
        return bool(self._capture.grab())

    def pixels(self) -> Any:
        """Return the current frame as RGB."""
        ok, image = self._capture.retrieve()
        if not ok:
            raise OSError(f"{self._source.name}: a frame cannot be decoded")
        return self._cv2.cvtColor(image, self._cv2.COLOR_BGR2RGB, dst=image)

    def frames(self, every: int = 1, start: int = 0) -> Generator[Frame]:
        """Yield frames 0, `every`, ... of a recording, but for those before `start`; raise if it breaks off.

        Earlier frames are decoded and dropped, since seeking is not exact in every format.
        """
        name, time = self._source.name, 0.0
        for index in itertools.count():
            if not self.grab():
                self._check_end(index, time)
                return
            stated = self._capture.get(self._cv2.CAP_PROP_POS_MSEC) / 1000
            if index == 0:
                origin = stated
            else:  # bare streams have no time stamps
                time = stated - origin if stated - origin > time else time + 1 / self.fps
            if index >= start and index % every == 0:
                yield Frame(index, round(time, 6), name, self.pixels())

    def _check_end(self, read: int, time: float) -> None:
        path = Path(self._source.location)
        on_disk = path if self._source.kind == "video" and path.is_file() else None
        played, stated = time + 1 / self.fps, self.count / self.fps
        if (
            not read
            or is_incomplete(on_disk, frames_missing=read < self.count, played=played, stated=stated)
            or (on_disk and any(self.grab() for _ in range(_PROBES)))
        ):
            of = f" of {self.count}" if self.count > read else ""
            raise OSError(f"{self._source.name}: the video is cut or damaged, and breaks off: {read}{of} frames read")


@contextmanager
def open_capture(source: Source) -> Iterator[Capture]:
    """Open a video file, camera or stream, or raise an OSError that names it."""
    with ExitStack() as stack:
        # Opened here first, for the system's own words on a missing or forbidden file.
        file = stack.enter_context(Path(source.location).open("rb")) if source.kind == "video" else None
        cv2 = import_cv2()
        if file is not None:
            path = str(Path(source.location).absolute())  # or FFmpeg takes "12:30.avi" for an address
            # OpenCV takes only names that are valid Unicode.
            capture = cv2.VideoCapture(path if is_unicode(path) else file, cv2.CAP_FFMPEG, [])
        elif source.location.isdecimal():
            capture = cv2.VideoCapture(min(int(source.location), 99))
        elif "://" in source.location:
            timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _TIMEOUT_MS]
            capture = cv2.VideoCapture(source.location, cv2.CAP_FFMPEG, timeouts)
        else:
            capture = cv2.VideoCapture(source.location)
        stack.callback(capture.release)
        if not capture.isOpened():
            why = "Not a video that can be read; it may be cut or damaged" if file else "Cannot connect"
            raise OSError(errno.EIO, why, source.name)
        yield Capture(source, capture)


def recorded_frames(source: Source, every: int = 1, start: int = 0) -> Generator[Frame]:
    """Open a video file and yield its `Capture.frames`."""
    with open_capture(source) as capture:
        yield from capture.frames(every, start)


def is_unicode(path: str) -> bool:
    """Tell whether a path holds no bytes that are foreign to the system's encoding."""
    return os.fsencode(path).decode(errors="replace") == path
