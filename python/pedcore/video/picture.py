"""A decoded frame as a player shows it, converted only as far as somebody asks."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore.images.picture import ArrayPicture, Picture
from pedcore.video.ffmpeg import av, filter_chain, reformat

_BT601 = 0.299, 0.114
_LUMA_SHARES = {1: (0.2126, 0.0722), 2: _BT601, 5: _BT601, 6: _BT601}  # by AVColorSpace, where 2 is unspecified
_FULL_RANGE = 2


class VideoPicture(Picture):
    """A frame whose pixels are `pixel_shape` times as wide as tall, and which the 2 x 2 `turn` sets upright."""

    def __init__(self, frame: av.VideoFrame, pixel_shape: Fraction, turn: tuple[int, ...]) -> None:
        self._frame, self._turn = frame, turn
        self._square = round(frame.width * max(pixel_shape, 1)), round(frame.height / min(pixel_shape, 1))
        self._sideways = abs(turn[1]) > abs(turn[0])
        self.size = self._square[::-1] if self._sideways else self._square

    def pixels(self) -> NDArray[np.uint8]:
        pixels = self._upright(self._converted(1).array())
        return np.ascontiguousarray(pixels) if pixels.ndim == 3 else np.dstack([pixels] * 3)

    def planes(self, least: tuple[int, int], threads: int = 1) -> _core.Image:
        halve = all(side >= 2 * needed for side, needed in zip(self.size, least, strict=True))
        image = self._converted(2 if halve and self._frame.width % 2 == self._frame.height % 2 == 0 else 1)
        return _core.Image(self._upright(image.array())) if self._sideways or min(self._turn[::3]) < 0 else image

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayPicture, (self.pixels(),)

    def _converted(self, shrink: int) -> _core.Image:
        frame = self._frame
        if frame.interlaced_frame:
            graph = filter_chain(frame, "yadif")
            graph.push(frame)
            graph.push(None)
            frame = graph.vpull()
        if frame.format.name in ("yuv420p", "yuvj420p") and (shares := _LUMA_SHARES.get(frame.colorspace)):
            y, u, v = (np.frombuffer(p, np.uint8).reshape(p.height, -1)[:, : p.width] for p in frame.planes)
            image = _core.from_yuv420(y, u, v, shares, frame.color_range == _FULL_RANGE, shrink == 2)
        else:
            width, height = frame.width // shrink, frame.height // shrink
            rgb = reformat(frame, width=width, height=height, format="rgb24", interpolation="AREA")
            image = _core.Image(rgb.to_ndarray())
        size = self._square[0] // shrink, self._square[1] // shrink
        return image if image.size == size else image.resized(size)

    def _upright(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        a, b, c, d = self._turn  # x, y is shown at a x + c y, b x + d y
        pixels, across, down = (pixels.swapaxes(0, 1), c, b) if self._sideways else (pixels, a, d)
        return pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
