"""Which windows count as background, and which of those are worth keeping."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from pedcore.boxes import standardise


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
