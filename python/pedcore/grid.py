"""Where the windows lie on an image: the geometry that filters and models share."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore._checks import number, whole_number

MAX_ENLARGEMENT = 8
MAX_LEVELS = 1000
MAX_SCANNED_PIXELS = 8e9
MAX_WINDOWS = 1e9


@dataclass(frozen=True)
class Layout:
    """The shape of a sliding window, and how it moves. The defaults are those of the filtering study.

    Attributes
    ----------
    window : (width, height)
    box : (x, y, width, height)
        Where the object lies inside the window.
    padding : (x, y)
        How far a window may reach outside the image, so that objects at its border are found.
    stride : int
        The step from window to window, in pixels of a level.
    scale : float
        The factor from level to level. With exactly 1 there is one level.
    """

    window: tuple[int, int] = (64, 128)
    box: tuple[float, float, float, float] = (12.32, 16.0, 39.36, 96.0)
    padding: tuple[int, int] = (0, 0)
    stride: int = 8
    scale: float = 1.15

    def __post_init__(self) -> None:
        (width, height), (x, y, box_width, box_height), (pad_x, pad_y) = self.window, self.box, self.padding
        width, height = whole_number("window width", width, 1, 8192), whole_number("window height", height, 1, 8192)
        checked = {
            "window": (width, height),
            "box": (
                number("box x", x, -width, width),
                number("box y", y, -height, height),
                number("box width", box_width, 1, 2 * width),
                number("box height", box_height, 1, 2 * height),
            ),
            "padding": (whole_number("padding x", pad_x, 0, width), whole_number("padding y", pad_y, 0, height)),
            "stride": whole_number("stride", self.stride, 1, 8192),
            "scale": number("scale", self.scale, 1),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def check_heights(self, min_height: float, max_height: float | None) -> None:
        """Raise unless objects of these heights can be searched for."""
        least = self.box[3] / MAX_ENLARGEMENT
        if number("min_height", min_height) < least:
            raise ValueError(
                f"min_height is {min_height}, and the limit is to enlarge an image {MAX_ENLARGEMENT} times; "
                f"pass at least {math.ceil(least)}"
            )
        if max_height is not None and number("max_height", max_height) < min_height:
            raise ValueError(f"max_height is {max_height}; pass at least min_height, which is {min_height}")


@lru_cache(maxsize=64)
def build_pyramid(layout: Layout, size: tuple[int, int], min_height: float, max_height: float | None) -> _core.Pyramid:
    """Lay out the levels on which the layout's box is from `min_height` to `max_height` pixels of the image."""
    least_width = max(layout.window[0] - 2 * layout.padding[0], 1)
    least_height = max(layout.window[1] - 2 * layout.padding[1], 1)
    sizes: list[tuple[int, int]] = []
    # A narrow NumPy float would round the levels, and the cache would then hand them to every equal height.
    height, highest = float(min_height), math.inf if max_height is None else float(max_height) * (1 + 1e-9)
    while height <= highest:
        shrink = height / layout.box[3]
        level = round(size[0] / shrink), round(size[1] / shrink)
        if level[0] < least_width or level[1] < least_height:
            break
        if len(sizes) == MAX_LEVELS:
            raise ValueError(
                f"scale is {layout.scale}, which passes the limit of {MAX_LEVELS} levels; pass a larger one"
            )
        sizes.append(level)
        if layout.scale == 1:
            break
        height *= layout.scale
    pixels = sum(width * height for width, height in sizes)
    if pixels > MAX_SCANNED_PIXELS or pixels / layout.stride**2 > MAX_WINDOWS:
        raise ValueError(
            f"the pyramid of this {size[0]}x{size[1]} image would pass the limit of {MAX_SCANNED_PIXELS:.0e} pixels "
            f"or {MAX_WINDOWS:.0e} windows; pass a larger min_height, scale or stride"
        )
    return _core.Pyramid(layout.window, sizes, (layout.stride, layout.stride), layout.padding)


@dataclass(frozen=True)
class Scan:
    """One image and the windows on it, numbered by level, then row, then column."""

    image: _core.Image
    pyramid: _core.Pyramid
    layout: Layout
    threads: int

    def object_boxes(self, numbers: ArrayLike) -> NDArray[np.float64]:
        """Return the unclipped box of the object in each window, as x, y, width, height in the image."""
        return self.pyramid.boxes(numbers, self.image.size, self.layout.box)

    def window_boxes(self, numbers: ArrayLike) -> NDArray[np.float64]:
        """Return the whole, unclipped windows, as x, y, width, height in the image."""
        return self.pyramid.boxes(numbers, self.image.size, (0, 0, *self.layout.window))
