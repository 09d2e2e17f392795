"""The miss rate of every cell, from one score for each window."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray

from pedcore import _progress
from pedcore.detections import Detections
from pedcore.detector import Detector
from pedcore.evaluation import evaluate
from pedcore.grid import Hits, Scan, Search
from pedcore.io.dataset import Dataset
from pedcore.study.cells import Cell
from pedcore.study.masks import Masks
from pedcore.study.store import Store, digest, identify


def measure_accuracy(cells: list[Cell], data: Dataset, store: Store, progress: bool) -> None:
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
            rows = store.recall(("hits", identity, pixels), partial(_score, detector, scan)).reshape(-1, 6)
            hits = Hits(rows[:, 0].astype(np.int64), rows[:, 1:5], rows[:, 5])
            for cell in (cell for cell in cells if (cell.baseline or cell) is baseline):
                mask = np.ones(len(scan.grid), bool)
                if cell.detector.filter is not None:
                    mask = masks.setdefault(detector.search, Masks(scan)).of(cell.detector.filter)
                found[cell].append(detector.conclude(scan.grid, hits.where(mask[hits.sites])))
                cell.windows += len(mask)
                cell.kept += int(np.count_nonzero(mask))
        store.save()
    for cell in cells:
        name = f"{cell.model}, {cell.filter} {cell.setting}" if cell.filter else cell.model
        cell.report = evaluate(data, found.pop(cell), name=name, progress=False)


def _score(detector: Detector, scan: Scan) -> NDArray[np.float64]:
    hits = detector.model.find(scan, None, detector.floor)
    return np.column_stack([hits.sites, hits.xywh, hits.scores])
