"""One detector's scores on one data set."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pedcore.boxes import IGNORED, WRONG, BoxesByImage, match_images
from pedcore.evaluation import metrics
from pedcore.evaluation.plots import plot_curves
from pedcore.evaluation.protocol import Mistake, Setting, counted_people
from pedcore.io.dataset import Dataset
from pedcore.io.formats import image_ids
from pedcore.io.results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image


class Report(metrics.Curve):
    """The scores that `evaluate` returns.

    Attributes
    ----------
    name : str
    data : Dataset
    results : Results
        The detections of each image.
    aspect : float or None
        The width over height that boxes were given for the miss rate, or None if they were left as they are.
    images, people : int
        How many count. Every image does, with or without people or detections.
    thresholds, fppi, miss_rate : (N,) ndarray
        The curve: one point for each detection that is not ignored, best score first.
    """

    def __init__(
        self, name: str, data: Dataset, results: Results, *, setting: Setting, aspect: float | None, iou: float
    ) -> None:
        self.name, self.data, self.results, self.aspect = name, data, results, aspect
        self._people, self._ignore = counted_people(data, setting)
        self.images, self.people = len(data), len(self._people.xywh)
        self._found, self._scores = BoxesByImage(results.starts, results.xywh), results.scores
        if not (keep := setting.keeps_detections(results.xywh[:, 3])).all():
            self._found, self._scores = self._found.where(keep), results.scores[keep]
        self._image = self._found.image
        self._order = np.argsort(-self._scores, kind="stable")

        [outcomes] = self._match([iou], aspect=aspect)
        self._ranked = self._order[outcomes[self._order] != IGNORED]
        self._claims = outcomes[self._ranked]
        self._right = self._claims != WRONG
        self.thresholds = self._scores[self._ranked]
        self.fppi = np.cumsum(~self._right) / self.images
        self.miss_rate = 1 - np.cumsum(self._right) / self.people

    def _match(self, overlaps: Any, **rules: Any) -> NDArray[np.int32]:
        return match_images(self._found, self._scores, self._people, self._ignore, overlaps, **rules)

    def interval(self, confidence: float = 0.95, *, resamples: int = 1000, seed: int = 0) -> tuple[float, float]:
        """Return a percentile bootstrap interval for the log-average miss rate, from resampling the images."""
        if not 0 < confidence < 1:
            raise ValueError(f"confidence must be between 0 and 1, not {confidence!r}")
        if resamples < 1:
            raise ValueError(f"resamples must be at least 1, not {resamples!r}")
        image, people = self._image[self._ranked], np.diff(self._people.starts)
        averages = metrics.resampled_log_averages(self._right, image, people, resamples, seed)
        low, high = np.quantile(averages, [(1 - confidence) / 2, (1 + confidence) / 2])
        return float(low), float(high)

    @cached_property
    def _pascal_right(self) -> NDArray[np.bool_]:
        [outcomes] = self._match([np.nextafter(0.5, 1)], closest_only=True)
        return _right_among_counted(outcomes[self._order])

    @property
    def precision(self) -> NDArray[np.float64]:
        """The precision after each detection, under the rules of `average_precision`."""
        return np.cumsum(self._pascal_right) / np.arange(1, len(self._pascal_right) + 1)

    @property
    def recall(self) -> NDArray[np.float64]:
        """The recall that goes with each `precision`."""
        return np.cumsum(self._pascal_right) / self.people

    @property
    def average_precision(self) -> float:
        """PASCAL's all-point AP, at IoU above 0.5, on the boxes as they are."""
        return metrics.all_point_ap(self._pascal_right, self.people)

    @cached_property
    def coco_ap_by_iou(self) -> NDArray[np.float64]:
        """COCO's AP at each IoU of 0.50, 0.55, ..., 0.95, on the best 100 boxes of each image as they are."""
        order = self._order
        ids = np.array(image_ids(self.data))
        if (ids[1:] < ids[:-1]).any():  # pycocotools breaks ties in score by image id
            by_id = np.argsort(np.argsort(np.argsort(ids))[self._image], kind="stable")
            order = by_id[np.argsort(-self._scores[by_id], kind="stable")]
        outcomes = self._match(metrics.COCO_OVERLAPS, most_detections=metrics.COCO_MOST_DETECTIONS)
        return np.array([metrics.sampled_ap(_right_among_counted(row[order]), self.people) for row in outcomes])

    @property
    def coco_ap(self) -> float:
        """COCO's AP: the mean of `coco_ap_by_iou`."""
        return float(self.coco_ap_by_iou.mean())

    def false_positives(self, count: int = 24) -> list[Mistake]:
        """List the false positives with the highest scores."""
        rows = self._ranked[~self._right][:count]
        return [Mistake(int(self._image[row]), self._found.xywh[row], float(self._scores[row])) for row in rows]

    def misses(self, count: int = 24, *, fppi: float = 1.0) -> list[Mistake]:
        """List the tallest people who are still not found at `fppi`."""
        right = self._right & (self.fppi <= metrics.checked_fppi(fppi))
        found = self._people.starts[self._image[self._ranked[right]]] + self._claims[right]
        missed = np.setdiff1d(np.arange(self.people), found)
        rows = missed[np.argsort(-self._people.xywh[missed, 3], kind="stable")][:count]
        image = self._people.image
        return [Mistake(int(image[row]), self._people.xywh[row], None) for row in rows]

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Draw the curve, and save it if `path` is given. See `plot_curves`, which takes several reports."""
        return plot_curves([self], path)

    def contact_sheet(self, path: str | os.PathLike[str] | None = None, *, count: int = 24) -> Image:
        """Picture up to `count` each of the worst false positives and misses, and save that if `path` is given."""
        from pedcore.evaluation.contact_sheet import contact_sheet

        if count < 1:
            raise ValueError(f"count must be at least 1, not {count!r}")
        return contact_sheet(self.data, self.false_positives(count), self.misses(count), path)

    def summary(self) -> dict[str, Any]:
        """Return the main figures, ready for JSON."""
        return {
            "name": self.name,
            "images": self.images,
            "people": self.people,
            "detections": len(self._scores),
            "aspect": self.aspect,
            "log_average_miss_rate": self.log_average_miss_rate,
            "miss_rate_at_1_fppi": self.miss_rate_at(1.0),
            "average_precision": self.average_precision,
            "coco_ap": self.coco_ap,
        }

    def __repr__(self) -> str:
        figure = f"log_average_miss_rate={self.log_average_miss_rate:.4f}"
        return f"Report({self.name!r}, images={self.images}, people={self.people}, aspect={self.aspect}, {figure})"


def _right_among_counted(outcomes: NDArray[np.int32]) -> NDArray[np.bool_]:
    counted: NDArray[np.int32] = outcomes[outcomes != IGNORED]
    return counted > WRONG
