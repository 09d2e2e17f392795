"""What a fixed camera saw a while ago, to tell what has come from what was always there."""

from __future__ import annotations

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from pedcore.media.frame import Frame
from pedcore.media.images import as_picture

_SIDE = 256
_INTERVAL, _KEPT = 2.0, 6  # Seconds between thumbnails, and their number.
# Correlations: of a place that holds something else now, and of a picture whose camera and light are as they were.
_UNLIKE, _ALIKE = 0.6, 0.9
_OVER_UNREST = 3  # The change must be so many times what noise and wind did there.
_LEAST_PIXELS = 30


class Background:
    """Thumbnails of the last ten seconds."""

    def __init__(self) -> None:
        self._thumbnails: deque[NDArray[np.uint8]] = deque(maxlen=_KEPT)
        self._due = -math.inf

    def update(self, frame: Frame, time: float) -> None:
        """Take the next frame."""
        if time >= self._due:
            self._thumbnails.append(_thumbnail(frame))
            self._due = time + _INTERVAL

    def lacks(self, frame: Frame, xywh: list[float], size: tuple[int, int]) -> bool:
        """Tell whether a box of `frame` holds something that was not there, in a scene that is otherwise the same."""
        if len(self._thumbnails) < 2:
            return False
        views = np.array([self._thumbnails[0], self._thumbnails[1], _thumbnail(frame)], np.float32)
        x, y, width, height = xywh
        left, top, right, bottom = (
            (np.divide([x, y, x + width, y + height], size * 2).clip(0, 1) * _SIDE).round().astype(int)
        )
        first, second, now = views[:, top:bottom, left:right]
        return bool(
            now.size >= _LEAST_PIXELS
            and _correlation(first, now) < _UNLIKE
            and np.std(now - first) > _OVER_UNREST * max(float(np.std(second - first)), 1)
            and _correlation(views[0], views[2]) > _ALIKE
        )


def _thumbnail(frame: Frame) -> NDArray[np.uint8]:
    picture = frame.picture or as_picture(frame.image)
    least = min(picture.size[0], _SIDE), min(picture.size[1], _SIDE)
    return picture.planes(least).resized((_SIDE, _SIDE)).grey().array()


def _correlation(a: NDArray[np.float32], b: NDArray[np.float32]) -> float:
    return float(np.mean((a - a.mean()) * (b - b.mean())) / max(a.std() * b.std(), 1))
