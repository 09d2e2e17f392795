"""The sources again, with the people made unrecognisable."""

from __future__ import annotations

import os
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pedcore.analytics.redaction import AHEAD, RedactionMask
from pedcore.media.images.files import write_image
from pedcore.media.rereading import Rereader
from pedcore.outputs.pictures import Pictures
from pedcore.pipeline import FrameResult, Playlist

_MOST_WAITING = 1000  # frames, whatever their times say


class Blurred(Pictures):
    """Covers the boxes down to the score `threshold`. A video's frames wait for those that follow."""

    def __init__(self, target: str, playlist: Playlist, threads: int, threshold: float) -> None:
        super().__init__("--blur", target, playlist, threads, _blur)
        self._threshold, self._mask = threshold, RedactionMask(threshold)
        self._waiting: deque[tuple[float, FrameResult]] = deque()
        self._rereader = Rereader()

    def write(self, result: FrameResult) -> None:
        source, time = result.task.source, result.frame.time
        if result.task.is_photo or time is None:
            super().write(replace(result, found=result.raw[result.raw.scores >= self._threshold]))
            return
        self._mask.add(time, result.raw)
        # Seconds of large frames would fill the memory, and to decode them again costs little beside the encoding.
        if os.path.isfile(source.location):  # noqa: PTH113 (never raises)
            result = replace(result, frame=self._rereader.attach(source, result.frame, result.size))
        self._waiting.append((time, result))
        while time - self._waiting[0][0] > AHEAD or len(self._waiting) > _MOST_WAITING:
            self._write_oldest()

    def end_video(self) -> None:
        try:
            while self._waiting:
                self._write_oldest()
        finally:
            self._mask = RedactionMask(self._threshold)
            self._rereader.close()
            super().end_video()

    def _write_oldest(self) -> None:
        time, result = self._waiting.popleft()
        super().write(replace(result, found=self._mask.at(time)))

    def write_photo(self, path: Path, result: FrameResult) -> None:
        location = result.task.source.location
        write_image(path, np.asarray(result.found.blur(location)), like=location)


def _blur(result: FrameResult) -> Any:
    """Return a frame for a video, in which what is transparent is white."""
    if not result.task.is_photo:
        return result.found.blur(result.frame.image)
    photo = result.found.blur(result.task.source.location)
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA")).convert("RGB")
    return np.asarray(photo)
