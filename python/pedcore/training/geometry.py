"""The window's shape, and which windows count as background."""

from __future__ import annotations

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._scan import MAX_ENLARGEMENT, Layout, build_pyramid
from pedcore.evaluation.matching import standardise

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


def bounded_pyramid(layout: Layout, size: tuple[int, int], least_height: float) -> _core.Pyramid:
    """Lay out a scan from `bounded_height`."""
    return build_pyramid(layout, size, bounded_height(layout, size, least_height), None)


def bounded_height(layout: Layout, size: tuple[int, int], least_height: float) -> float:
    """Return `least_height`, or more if the first level of a photo would otherwise be very large."""
    return max(least_height, layout.box[3] * max(1 / MAX_ENLARGEMENT, math.sqrt(math.prod(size) / _MOST_LEVEL_PIXELS)))


def overlaps(boxes: NDArray[np.float64], other: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the IoU of each of `boxes` with one `other`, and the share of each that it covers."""
    sides = np.minimum(boxes[:, :2] + boxes[:, 2:], other[:2] + other[2:]) - np.maximum(boxes[:, :2], other[:2])
    shared, areas = sides[:, 0].clip(0) * sides[:, 1].clip(0), boxes[:, 2] * boxes[:, 3]
    return shared / (areas + other[2] * other[3] - shared), shared / areas


def is_background(
    boxes: NDArray[np.float64],
    people: NDArray[np.float64],
    ignore: NDArray[np.float64],
    person_overlap: float,
    ignore_overlap: float,
) -> NDArray[np.bool_]:
    """Mark the boxes, all of one shape, that are clear of the people and mostly outside each ignore region."""
    clear = np.ones(len(boxes), bool)
    if not len(boxes):
        return clear
    for person in standardise(people, boxes[0, 2] / boxes[0, 3]):
        clear &= overlaps(boxes, person)[0] < person_overlap
    for region in ignore:
        iou, covered = overlaps(boxes, region)
        clear &= (iou < ignore_overlap) & (covered < 0.5)
    return clear


def spread_out(boxes: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return the positions, in order, of the first box at each place and size. Neighbours would teach the same."""
    octave_halves = np.round(2 * np.log2(boxes[:, 3]))
    step = 2 ** (octave_halves / 2) * np.sqrt(boxes[:, 2] / boxes[:, 3]) / 2
    across, down = ((boxes[:, :2] + boxes[:, 2:] / 2) / step[:, None]).astype(np.int64).T
    places = ((octave_halves.astype(np.int64) << 24) + across << 24) + down
    return np.sort(np.unique(places, return_index=True)[1])
