"""Which windows count as background, and which of those are worth keeping."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from pedcore.boxes import areas, overlaps, shared_areas, standardise


def is_background(
    boxes: NDArray[np.float64],
    people: NDArray[np.float64],
    ignore: NDArray[np.float64],
    person_overlap: float,
    ignore_overlap: float,
) -> NDArray[np.bool_]:
    """Mark the boxes, all of one shape, that are clear of the people and mostly outside each ignore region."""
    if not len(boxes):
        return np.ones(0, bool)
    on_person = overlaps(boxes, standardise(people, boxes[0, 2] / boxes[0, 3])) >= person_overlap
    ignored = (overlaps(boxes, ignore) >= ignore_overlap) | (shared_areas(boxes, ignore) / areas(boxes)[:, None] >= 0.5)
    return np.asarray(~(on_person.any(axis=1) | ignored.any(axis=1)))


def spread_out(boxes: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return the positions, in order, of the first box at each place and size. Neighbours would teach the same."""
    octave_halves = np.round(2 * np.log2(boxes[:, 3]))
    step = 2 ** (octave_halves / 2) * np.sqrt(boxes[:, 2] / boxes[:, 3]) / 2
    across, down = ((boxes[:, :2] + boxes[:, 2:] / 2) / step[:, None]).astype(np.int64).T
    places = ((octave_halves.astype(np.int64) << 24) + across << 24) + down
    return np.sort(np.unique(places, return_index=True)[1])
