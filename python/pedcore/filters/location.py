"""Location regression: a linear model of a window's HOG says how far the person in it is off centre."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._sliding import Layout
from pedcore.grid import Scan

WEIGHTS = Path(__file__).with_name("location.npz")
LAYOUT = Layout(padding=(32, 32))  # Of the windows that the model reads, whatever the detector's are.


@cache
def _scorers() -> list[_core.Scorer]:
    with np.load(WEIGHTS) as stored:
        pairs = zip(stored["weights"], stored["offsets"], strict=True)
        return [_core.LinearScorer(_core.Hog(LAYOUT.window), weights, float(offset)) for weights, offset in pairs]


def move_towards_people(scan: Scan, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return the mask with each window moved, within its level, by the offset that the model predicts for it."""
    moved = np.zeros_like(mask)
    for level in scan.grid.pyramid.levels:
        kept = np.flatnonzero(mask[level.first : level.first + level.windows])
        if not len(kept):
            continue
        first = np.add(level.origin, _centre(scan.grid.box))
        places = np.column_stack(np.divmod(kept, level.grid[0])[::-1])
        people = _predicted_centres(scan, level.size, first + places * level.stride)
        moved[level.first + _nearest_windows(level, first, people)] = True
    return moved


def _centre(box: tuple[float, float, float, float]) -> NDArray[np.float64]:
    x, y, width, height = box
    return np.array([x + width / 2, y + height / 2])


def _nearest_windows(level: _core.Level, first: NDArray[np.float64], centres: NDArray[np.float64]) -> NDArray[np.intp]:
    columns, rows = np.rint((centres - first) / level.stride).clip(0, np.subtract(level.grid, 1)).astype(np.intp).T
    return rows * level.grid[0] + columns  # type: ignore[no-any-return]


def _predicted_centres(scan: Scan, size: tuple[int, int], centres: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the centre of the person near each of `centres`, both in pixels of a level of `size`."""
    zoom = LAYOUT.box[3] / scan.grid.box[3]
    width, height = (max(round(side * zoom), 1) for side in size)
    pyramid = _core.Pyramid(LAYOUT.window, [(width, height)], (LAYOUT.stride, LAYOUT.stride), LAYOUT.padding)
    if not pyramid.windows:
        return centres
    (level,) = pyramid.levels
    numbers = _nearest_windows(level, np.add(level.origin, _centre(LAYOUT.box)), centres * zoom)
    wanted = np.zeros(pyramid.windows, bool)
    wanted[numbers] = True
    offsets = np.zeros((pyramid.windows, 2))
    for axis, scorer in enumerate(_scorers()):
        scored, values, _ = _core.scan(scan.image, pyramid, scorer, wanted, -np.inf, scan.threads)
        offsets[scored, axis] = values
    return (pyramid.locate(numbers)[:, 1:] + _centre(LAYOUT.box) + offsets[numbers]) / zoom
