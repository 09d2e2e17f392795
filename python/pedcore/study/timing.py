"""The wall time of every cell, from real calls."""

from __future__ import annotations

import platform
from functools import partial
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from pedcore import _progress, instruction_set
from pedcore.detector import Detector
from pedcore.io.dataset import Dataset
from pedcore.study.cells import Cell
from pedcore.study.store import Store, digest, identify

# A short call is easily disturbed and cheap to repeat.
_MOST_CALLS, _ENOUGH_SECONDS = 3, 0.03


def measure_times(cells: list[Cell], images: Dataset, store: Store, progress: bool) -> None:
    """Fill in each cell's times. All cells take turns on an image, so that a drift in speed cancels in their ratios."""
    detectors = [cell.detector.replace(threads=1) for cell in cells]
    keys = [("seconds", platform.node(), instruction_set(), identify(detector)) for detector in detectors]
    sums = np.zeros((len(cells), 2))
    for sample in _progress.progress(images, "times", show=progress):
        image = sample.image
        pixels = digest(image)
        for total, detector, key in zip(sums, detectors, keys, strict=True):
            total += store.recall((*key, pixels), partial(_time, detector, image))
        store.save()
    for cell, means in zip(cells, (sums / len(images)).tolist(), strict=True):
        cell.seconds, cell.scoring_seconds = means


def _time(detector: Detector, image: NDArray[np.uint8]) -> tuple[float, float]:
    # A model is built, and a pyramid laid out, once for many calls.
    detector(image[:1, :1])
    detector.prepare(image)
    calls: list[tuple[float, float]] = []
    while len(calls) < _MOST_CALLS and sum(seconds for seconds, _ in calls) < _ENOUGH_SECONDS:
        start = perf_counter()
        found = detector(image)
        calls.append((perf_counter() - start, found.stats.seconds["scoring"]))
    return min(calls)
