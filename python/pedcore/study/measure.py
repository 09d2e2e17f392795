"""Each cell's miss rate, from one score for each window, and its wall time, from real calls."""

from __future__ import annotations

import platform
from functools import partial
from sqlite3 import Connection
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from pedcore import _progress, instruction_set
from pedcore.detections import Detections
from pedcore.detector import Detector
from pedcore.evaluation import evaluate
from pedcore.grid import RawDetections, Scan, Search
from pedcore.io.dataset import Dataset
from pedcore.study.cache import digest, identify, recall
from pedcore.study.cells import Cell
from pedcore.study.sweep import Masks

# A short call is easily disturbed and cheap to repeat.
_MOST_CALLS, _ENOUGH_SECONDS = 3, 0.03


def measure_accuracy(cells: list[Cell], data: Dataset, cache: Connection, progress: bool) -> None:
    """Fill in each cell's report and counts of windows."""
    identities = {cell: identify(cell.detector) for cell in cells if cell.baseline is None}
    found: dict[Cell, list[Detections]] = {cell: [] for cell in cells}
    for sample in _progress.progress(data, "scores", show=progress):
        image = sample.image
        pixels = digest(image)
        masks: dict[Search, Masks] = {}
        for baseline, identity in identities.items():
            detector = baseline.detector
            scan = detector.prepare(image)
            rows = recall(cache, ("hits", identity, pixels), partial(_score, detector, scan)).reshape(-1, 6)
            raw = RawDetections(rows[:, 0].astype(np.int64), rows[:, 1:5], rows[:, 5])
            for cell in (cell for cell in cells if (cell.baseline or cell) is baseline):
                mask = np.ones(len(scan.grid), bool)
                if cell.detector.filter is not None:
                    mask = masks.setdefault(detector.search, Masks(scan)).of(cell.detector.filter)
                found[cell].append(detector.conclude(scan.grid, raw.where(mask[raw.anchors])))
                cell.windows += len(mask)
                cell.kept += int(np.count_nonzero(mask))
        cache.commit()
    for cell in cells:
        name = f"{cell.model}, {cell.filter} {cell.setting}" if cell.filter else cell.model
        cell.report = evaluate(data, found.pop(cell), name=name, progress=False)


def _score(detector: Detector, scan: Scan) -> NDArray[np.float64]:
    raw = detector.model.find(scan, None, detector.floor)
    return np.column_stack([raw.anchors, raw.xywh, raw.scores])


def measure_times(cells: list[Cell], images: Dataset, cache: Connection, progress: bool) -> None:
    """Fill in each cell's times. All cells take turns on an image, so that a drift in speed cancels in their ratios."""
    detectors = [cell.detector.replace(threads=1) for cell in cells]
    keys = [("seconds", platform.node(), instruction_set(), identify(detector)) for detector in detectors]
    sums = np.zeros((len(cells), 2))
    for sample in _progress.progress(images, "times", show=progress):
        image = sample.image
        pixels = digest(image)
        for total, detector, key in zip(sums, detectors, keys, strict=True):
            total += recall(cache, (*key, pixels), partial(_time, detector, image))
        cache.commit()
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
