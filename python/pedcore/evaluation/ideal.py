"""The best recall that any classifier could reach behind a window filter."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcore import _progress
from pedcore.boxes import PEDESTRIAN_ASPECT, overlaps, standardise
from pedcore.evaluation.protocol import check_rules, counted_people
from pedcore.evaluation.run import as_dataset
from pedcore.io.dataset import Dataset

# The longer side of nearly every person whom a network's cell finds, in heights of its nominal box.
_SHORTEST, _LONGEST = 0.4, 4


class IdealRecall(NamedTuple):
    """The share of people that some kept window matches, the share of windows discarded, and the counts behind it."""

    recall: float
    discarded: float
    windows: int
    kept: int


def anchors_in_reach(
    people: NDArray[np.float64], nominal: NDArray[np.float64], reach: float, aspect: float | None, iou: float = 0.5
) -> list[NDArray[np.intp]]:
    """List, for each person, which anchors with these `nominal` boxes and this `Grid.reach` could report them."""
    if not reach:
        boxes = standardise(nominal, aspect)
        return [np.flatnonzero(overlaps(person[None], boxes) >= iou) for person in standardise(people, aspect)]
    centres, heights = nominal[:, :2] + nominal[:, 2:] / 2, nominal[:, 3]
    anchors = []
    for person in people:
        on_person = np.abs(centres - person[:2] - person[2:] / 2) <= np.maximum(person[2:] / 2, heights[:, None] / 8)
        length = person[2:].max() / heights
        anchors.append(np.flatnonzero(on_person.all(axis=1) & (length >= _SHORTEST) & (length <= _LONGEST)))
    return anchors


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

    A person is found if the person-sized box inside any kept window matches. A network's cells draw their own boxes,
    so there it takes a kept cell that lies on the person, at a level that suits their size.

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
    counted_people(data)
    detector = filter.replace(**options) if isinstance(filter, Detector) else None
    found = total = kept = 0
    for sample in _progress.progress(data, "ideal recall", show=progress):
        image = sample.image
        candidates = detector.candidates(image) if detector else windows(image, filter=filter, **options)
        reach = detector.search.grid((image.shape[1], image.shape[0])).reach if detector else 0
        reachable = anchors_in_reach(sample.boxes, candidates.object_xywh, reach, aspect, iou)
        found += sum(len(anchors) > 0 for anchors in reachable)
        total += candidates.total
        kept += len(candidates)
    return IdealRecall(found / data.people, 1 - kept / total if total else 0.0, total, kept)
