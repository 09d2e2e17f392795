"""A decoded frame as a player shows it, converted only as far as somebody asks."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore.media.images import as_pixels
from pedcore.media.images.picture import ArrayPicture, Picture
from pedcore.media.video.ffmpeg import FULL_RANGE, av, filter_chain, reformat

_BT601 = 0.299, 0.114
# The luma coefficients of red and blue, by FFmpeg's number for the matrix. 2 is unspecified.
_LUMA_COEFFICIENTS = {1: (0.2126, 0.0722), 2: _BT601, 5: _BT601, 6: _BT601, 9: (0.2627, 0.0593)}
_PLAIN_LUMA = {"gray", "nv12", *(f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444))}
_SAMPLED_ROWS = 135
_BT709 = 1
_PQ = 16  # HDR10's transfer curve, which looks washed out as it is. HLG is made to do without conversion.


class VideoPicture(Picture):
    """A frame whose pixels are `pixel_shape` times as wide as tall, and which the 2 x 2 `turn` sets upright."""

    def __init__(self, frame: av.VideoFrame, pixel_shape: float, turn: tuple[int, ...]) -> None:
        self.frame, self._turn = frame, turn
        self._square = round(frame.width * max(pixel_shape, 1)), round(frame.height / min(pixel_shape, 1))
        self._sideways = abs(turn[1]) > abs(turn[0])
        self.size = self._square[::-1] if self._sideways else self._square

    @property
    def colours(self) -> tuple[int, int]:
        """The primaries and the transfer curve of `pixels`, by their numbers in ITU-T H.273."""
        primaries, curve = int(self.frame.color_primaries), int(self.frame.color_trc)
        return primaries, _BT709 if curve == _PQ else curve

    def pixels(self) -> NDArray[np.uint8]:
        pixels = self.planes(self.size).array()
        return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)

    def profile(self) -> bytes:
        from pedcore.media.images.code_points import numbered_profile

        return numbered_profile(*self.colours)

    def planes(self, least: tuple[int, int], threads: int = 1) -> _core.Image:
        halve = all(side >= 2 * needed for side, needed in zip(self.size, least, strict=True))
        image = _to_rgb(self.frame, halve and self.frame.width % 2 == self.frame.height % 2 == 0)
        shrink = self.frame.width // image.size[0]
        if image.size != (size := (self._square[0] // shrink, self._square[1] // shrink)):
            image = image.resized(size)
        a, b, c, d = self._turn  # x, y is shown at a x + c y, b x + d y
        across, down = (-1 if factor < 0 else 1 for factor in ((c, b) if self._sideways else (a, d)))
        if self._sideways or across < 0 or down < 0:
            image = _core.Image(image.array().swapaxes(0, self._sideways)[::down, ::across])
        return _core.Image(_tone_curve().take(image.array())) if self.frame.color_trc == _PQ else image

    def luma_samples(self) -> NDArray[np.int16] | None:
        """Return a coarse grid of the frame's brightness as it is stored, if that takes no conversion."""
        plane, step = self.frame.planes[0], max(min(self.size) // _SAMPLED_ROWS, 1)
        if self.frame.format.name not in _PLAIN_LUMA or plane.line_size < 0:
            return None
        return np.asarray(plane).reshape(plane.height, -1)[::step, : plane.width : step].astype(np.int16)

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayPicture, (self.pixels(),)


def _to_rgb(frame: av.VideoFrame, may_halve: bool) -> _core.Image:
    if frame.interlaced_frame and min(frame.width, frame.height) > 4:
        graph = filter_chain(frame, "yadif")
        graph.push(frame)
        graph.push(None)
        frame = graph.vpull()
    if frame.format.name.startswith("gray16"):  # as from a thermal camera, which fills a narrow band
        return _core.Image(as_pixels(frame.to_ndarray()))
    frame.colorspace = 9 if frame.colorspace > 7 else frame.colorspace  # of the newer matrices FFmpeg takes only this
    name, luma = frame.format.name, _LUMA_COEFFICIENTS.get(frame.colorspace)
    # The core's way is many times faster, but takes 4:2:0 with its rows in order.
    if not (luma and name.startswith("yuv") and ("420" in name or may_halve) and frame.planes[0].line_size > 0):
        return _core.Image(np.asarray(reformat(frame, format="rgb24").to_ndarray(), np.uint8))
    if name not in ("yuv420p", "yuvj420p"):
        frame = reformat(frame, format="yuv420p", interpolation="AREA")
    y, u, v = (np.asarray(plane).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes)
    return _core.from_yuv420(y, u, v, luma, frame.color_range == FULL_RANGE, may_halve)


@functools.cache
def _tone_curve() -> NDArray[np.uint8]:
    """Map SMPTE ST 2084 to an ordinary screen, with 203 cd/m² as near white, and room above it for highlights."""
    power = np.linspace(0, 1, 256) ** (32 / 2523)
    candelas = 10_000 * (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
    return np.asarray(np.rint(255 * np.tanh(candelas / 203) ** (1 / 2.4)), np.uint8)
