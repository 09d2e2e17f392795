"""The window's shape, and the levels on which training lays it."""

from __future__ import annotations

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray

from pedcore._sliding import Layout, WindowSearch
from pedcore.grid import MAX_ENLARGEMENT, Grid

CELL = 8
# Data sets draw standing people from about 0.30 to 0.55 as wide as tall, and all of them suit one window.
_SAME_SHAPE = 1.35
_MOST_ELONGATED = 12.0
_MOST_LEVEL_PIXELS = 3e6


def fit_layout(person: Layout, boxes: NDArray[np.float64]) -> Layout:
    """Give a layout the median shape of `boxes`, with the same box area and margins, in multiples of 8 pixels."""
    aspect = float(np.median(boxes[:, 2] / boxes[:, 3]))
    *_, person_width, person_height = person.box
    if abs(math.log(aspect * person_height / person_width)) <= math.log(_SAME_SHAPE):
        return person
    if not 1 / _MOST_ELONGATED <= aspect <= _MOST_ELONGATED:
        raise ValueError(
            f"the labelled boxes are typically {aspect:.3g} times as wide as tall, past the limit of "
            f"{_MOST_ELONGATED:g} to 1 either way; check that they are x, y, width and height"
        )
    height = math.sqrt(person_width * person_height / aspect)
    width = aspect * height
    window = (
        CELL * round((width + person.window[0] - person_width) / CELL),
        CELL * round((height + person.window[1] - person_height) / CELL),
    )
    box = (window[0] - width) / 2, (window[1] - height) / 2, width, height
    return dataclasses.replace(person, window=window, box=box)


def bounded_grid(layout: Layout, size: tuple[int, int], least_height: float) -> Grid:
    """Lay out a scan from `least_height`, or from more if the first level would otherwise be very large."""
    bound = layout.box[3] * max(1 / MAX_ENLARGEMENT, math.sqrt(math.prod(size) / _MOST_LEVEL_PIXELS))
    return WindowSearch(max(least_height, bound), None, layout).grid(size)
