"""The report's two pictures: the view with nobody in it, and a heat map of where people stood."""

from __future__ import annotations

import base64
import io
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFilter

from pedcore.pipeline import FrameResult

_VIEW_SIDE = 32  # So few pixels are kept that even someone close, whom the search missed, has no features.
_HEAT_SIDE = 192
_SPREAD = 2.5  # Of the smoothing, in cells.
_FADE = 0.1  # The weight of plain grey in what covers a person, beside that of their surroundings.
_SHOWN_SIDE = 640
_INTERVAL, _SAMPLES = 2.0, 15  # Seconds between the frames that make the view, and their number.

#: From the least time to the most.
HEAT_COLOURS = ("#3b4cc0", "#1fb6c9", "#7fdc4c", "#ffd92e", "#ff7a1a", "#d7191c")


class Scene:
    """Takes a camera's frames, of any size, and keeps what it learns in the shape of the first."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._samples: list[NDArray[np.uint8]] = []
        self._due = -math.inf
        self._seconds = np.zeros(self._scaled(_HEAT_SIDE)[::-1])

    def update(self, result: FrameResult) -> None:
        """Take the next frame."""
        assert result.tracks is not None
        if result.tracks.time >= self._due and len(self._samples) < _SAMPLES:
            self._samples.append(self._sample(result))
            self._due = result.tracks.time + _INTERVAL
        rows, columns = self._seconds.shape
        for x, y, width, height in result.tracks.people.xywh.tolist():
            column = min(max(int((x + width / 2) / result.size[0] * columns), 0), columns - 1)
            row = min(max(int((y + height) / result.size[1] * rows), 0), rows - 1)
            self._seconds[row, column] += result.tracks.duration

    def view(self) -> str:
        """Return the blurred view as a data address. The median of several frames leaves out whoever moves."""
        small = Image.fromarray(np.median(self._samples, axis=0).astype(np.uint8))
        shown = small.resize(self._scaled(_SHOWN_SIDE), Image.Resampling.BICUBIC)
        return _address(shown.filter(ImageFilter.GaussianBlur(_SHOWN_SIDE / _VIEW_SIDE / 2)), "jpeg")

    def heat(self) -> str | None:
        """Return the heat map as a data address, to lay over the view, or None if nobody was seen."""
        if not self._seconds.any():
            return None
        heat = _smoothed(self._seconds)
        level = np.sqrt(heat / heat.max())  # or one place where people wait would hide all their paths
        stops, colours = np.linspace(0, 1, len(HEAT_COLOURS)), np.array(list(map(ImageColor.getrgb, HEAT_COLOURS)))
        planes = [np.interp(level, stops, channel) for channel in colours.T]
        opacity = 255 * np.minimum(4 * level, 0.85)
        return _address(Image.fromarray(np.dstack([*planes, opacity]).astype(np.uint8)), "png")

    def _sample(self, result: FrameResult) -> NDArray[np.uint8]:
        """Shrink a frame, and paint over whatever the search took for a person, however weakly."""
        small = (
            Image.fromarray(result.frame.image).convert("RGB").resize(self._scaled(_VIEW_SIDE), Image.Resampling.BOX)
        )
        covered = Image.new("1", small.size)
        for x, y, width, height in (result.raw.xywh * (small.size * 2) / (result.size * 2)).tolist():
            ImageDraw.Draw(covered).rectangle((x, y, x + width, y + height), 1)
        planes, kept = np.array(small.split()), ~np.asarray(covered)
        around = (_smoothed(planes * kept) + _FADE * planes.mean()) / (_smoothed(kept) + _FADE)
        return np.dstack(list(np.where(kept, planes, around.round().astype(np.uint8))))

    def _scaled(self, side: int) -> tuple[int, int]:
        width, height = (max(round(length * side / max(self._size)), 1) for length in self._size)
        return width, height


def _smoothed(cells: NDArray[Any]) -> NDArray[np.float64]:
    """Return a Gaussian blur of the last two axes, times a constant. Pillow has none for fractions."""
    rows, columns = (np.arange(length) for length in cells.shape[-2:])
    down, across = (np.exp(-0.5 * ((axis[:, None] - axis) / _SPREAD) ** 2) for axis in (rows, columns))
    return np.asarray(down @ cells @ across)


def _address(image: Image.Image, format: str) -> str:
    image.save(file := io.BytesIO(), format)
    return f"data:image/{format};base64,{base64.b64encode(file.getvalue()).decode()}"
