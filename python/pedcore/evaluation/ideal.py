"""The best recall that any classifier could reach behind a window filter."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcore import _progress
from pedcore.boxes import PEDESTRIAN_ASPECT, standardise
from pedcore.datasets.dataset import Dataset
from pedcore.evaluation.matching import check_rules
from pedcore.evaluation.report import counted_people
from pedcore.evaluation.run import as_dataset
from pedcore.evaluation.setting import Setting


class IdealRecall(NamedTuple):
    """The share of people that some kept window matches, the share of windows discarded, and the counts behind it."""

    recall: float
    discarded: float
    windows: int
    kept: int


def matching_boxes(person: NDArray[np.float64], boxes: NDArray[np.float64], iou: float) -> NDArray[np.bool_]:
    """Mark the `boxes` whose IoU with one person is at least `iou`."""
    sides = np.minimum(boxes[:, :2] + boxes[:, 2:], person[:2] + person[2:]) - np.maximum(boxes[:, :2], person[:2])
    shared = sides[:, 0].clip(0) * sides[:, 1].clip(0)
    return np.asarray(shared / (boxes[:, 2] * boxes[:, 3] + person[2] * person[3] - shared) >= iou)


def ideal_recall(
    data: Dataset | str | os.PathLike[str],
    filter: Any = None,
    *,
    aspect: float | None = PEDESTRIAN_ASPECT,
    iou: float = 0.5,
    progress: bool = True,
    **options: Any,
) -> IdealRecall:
    """Measure the recall of a perfect classifier that sees only the windows that a filter keeps.

    A person is found if the person-sized box inside any kept window matches.

    Parameters
    ----------
    data : Dataset or path
    filter : str, filter, list of them, Detector or None
        A filter for the 64 x 128 windows of `pedcore.windows`; or a `Detector`, whose own windows and filter are used.
    aspect, iou, progress
        As for `evaluate`.
    **options
        For `pedcore.windows`, such as `scale` and `stride`, or changes to the Detector.
    """
    from pedcore import Detector, windows

    check_rules(aspect, iou)
    data = as_dataset(data)
    counted_people(data, Setting())
    detector = filter.replace(**options) if isinstance(filter, Detector) else None
    found = total = kept = 0
    for sample in _progress.progress(data, "ideal recall", show=progress):
        image = sample.image
        candidates = detector.candidates(image) if detector else windows(image, filter=filter, **options)
        boxes = standardise(candidates.object_xywh, aspect)
        found += sum(bool(matching_boxes(person, boxes, iou).any()) for person in standardise(sample.boxes, aspect))
        total += candidates.total
        kept += len(boxes)
    return IdealRecall(found / data.people, 1 - kept / total if total else 0.0, total, kept)
