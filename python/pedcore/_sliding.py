"""The grid of a window that slides over a pyramid."""

from __future__ import annotations

import math
from dataclasses import dataclass

from pedcore import _core
from pedcore._checks import number, whole_number
from pedcore.grid import Grid, Search

MIN_HEIGHT = 64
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


@dataclass(frozen=True)
class WindowSearch(Search):
    """A search by the window of `layout`."""

    min_height: float
    layout: Layout

    def __post_init__(self) -> None:
        self._check_heights(self.layout.box[3])

    @property
    def scale(self) -> float:
        return self.layout.scale

    def _lay_out(self, size: tuple[int, int]) -> Grid:
        pyramid = _build_pyramid(self.layout, size, self.min_height, self.max_height)
        return Grid(size, size, pyramid, self.layout.box, "windows", self)


def _build_pyramid(layout: Layout, size: tuple[int, int], min_height: float, max_height: float | None) -> _core.Pyramid:
    """Lay out the levels on which the layout's box is from `min_height` to `max_height` pixels of the image."""
    least_width = max(layout.window[0] - 2 * layout.padding[0], 1)
    least_height = max(layout.window[1] - 2 * layout.padding[1], 1)
    sizes: list[tuple[int, int]] = []
    height, highest = min_height, math.inf if max_height is None else max_height * (1 + 1e-9)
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
