"""Writing a video, through OpenCV."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pedcore.video.containers import is_incomplete
from pedcore.video.reader import import_cv2, is_unicode, open_capture
from pedcore.video.sources import Source

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
"""By suffix, a codec that every build of OpenCV with FFmpeg can write."""


class VideoWriter:
    """A video of a fixed size. Pictures of other sizes are fitted into it."""

    def __init__(self, path: Path, fps: float, width: int, height: int) -> None:
        self._cv2 = cv2 = import_cv2()
        self._path, self._fps, self._count = path, fps, 0
        self._size = max(2, width - width % 2), max(2, height - height % 2)  # the codecs take even sizes
        if not is_unicode(str(path.absolute())):
            raise ValueError(f"OpenCV cannot write a video whose name is not valid Unicode: {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
        self._writer = cv2.VideoWriter(str(path.absolute()), cv2.CAP_FFMPEG, codec, fps, self._size)
        if not self._writer.isOpened():
            raise OSError(f"{path}: cannot write a video of {width} x {height} pixels there")

    def write(self, image: NDArray[np.uint8], time: float | None = None) -> None:
        """Add an RGB or grey picture: once, or as often as brings the video up to `time` seconds."""
        width, height = self._size
        if (image.shape[1] // 2, image.shape[0] // 2) != (width // 2, height // 2):
            image = np.asarray(ImageOps.pad(Image.fromarray(image), self._size))
        to_bgr = self._cv2.COLOR_RGB2BGR if image.ndim == 3 else self._cv2.COLOR_GRAY2BGR
        frame = self._cv2.cvtColor(image[:height, :width], to_bgr)
        for _ in range(1 if time is None else int(time * self._fps) + 1 - self._count):
            self._writer.write(frame)
            self._count += 1

    def close(self) -> None:
        """Finish the file, and read its length back: OpenCV says nothing when the disk fills."""
        self._writer.release()
        try:
            with open_capture(Source("video", str(self._path), str(self._path))) as capture:
                whole = capture.count >= self._count
            whole = whole and not is_incomplete(self._path, frames_missing=False, played=0, stated=0)
        except OSError:
            whole = False
        if self._count and not whole:
            raise OSError(f"{self._path}: the video was not written whole; is the disk full?")
