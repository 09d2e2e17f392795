"""The summary figures. Each takes ``right``: whether each counted detection is right, best score first."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

#: Where the log-average miss rate reads the curve. Python's power gives 0.01 and 0.1 exactly as a division does.
REFERENCE_FPPI = np.array([10.0 ** (-2 + step / 4) for step in range(9)])
COCO_OVERLAPS = np.linspace(0.5, 0.95, 10)
COCO_MOST_DETECTIONS = 100
_COCO_RECALLS = np.linspace(0, 1, 101)
_MISS_RATE_FLOOR = 1e-10


def read_curve(fppi: NDArray[np.float64], miss_rate: NDArray[np.float64], at: ArrayLike) -> NDArray[np.float64]:
    """Return the miss rate of the last point whose FPPI is at most `at`, or 1 where there is none."""
    return np.asarray(np.concatenate([[1.0], miss_rate])[np.searchsorted(fppi, at, side="right")])


def log_average(fppi: NDArray[np.float64], miss_rate: NDArray[np.float64]) -> float:
    """Return the geometric mean of the miss rate at `REFERENCE_FPPI`."""
    return float(np.exp(np.log(np.maximum(read_curve(fppi, miss_rate, REFERENCE_FPPI), _MISS_RATE_FLOOR)).mean()))


class Curve:
    """A named detector's miss rate against FPPI, with a point for each detection, best score first."""

    name: str
    thresholds: NDArray[np.float64]
    fppi: NDArray[np.float64]
    miss_rate: NDArray[np.float64]

    @cached_property
    def log_average_miss_rate(self) -> float:
        """The geometric mean of the miss rate at nine FPPI values from 0.01 to 1, as a share."""
        return log_average(self.fppi, self.miss_rate)

    def miss_rate_at(self, fppi: float) -> float:
        """Return the miss rate at the last point with at most `fppi` false positives per image."""
        return float(read_curve(self.fppi, self.miss_rate, checked_fppi(fppi)))

    def threshold_at(self, fppi: float) -> float:
        """Return the lowest score that can be kept, with all above it, at no more than `fppi`.

        Tied scores are kept or dropped together. If even the best is too many, the result is just above it. With no
        detections it is NaN.
        """
        allowed = int(np.searchsorted(self.fppi, checked_fppi(fppi), side="right"))
        if allowed == len(self.thresholds):
            return float(self.thresholds[-1]) if allowed else np.nan
        too_low = self.thresholds[allowed]
        higher = self.thresholds[self.thresholds > too_low]
        return float(higher[-1] if len(higher) else np.nextafter(too_low, np.inf))


def checked_fppi(fppi: float) -> float:
    """Return a number of false positives per image, or refuse it."""
    if not fppi >= 0:
        raise ValueError(f"fppi must be 0 or more, not {fppi!r}")
    return fppi


def _envelope(right: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the precision at each right detection, raised to the best at any higher recall."""
    ranks = np.flatnonzero(right) + 1
    return np.maximum.accumulate((np.arange(1, len(ranks) + 1) / ranks)[::-1])[::-1]


def all_point_ap(right: NDArray[np.bool_], people: int) -> float:
    """Return the area under the envelope of precision against recall."""
    return float(_envelope(right).sum() / people)


def sampled_ap(right: NDArray[np.bool_], people: int) -> float:
    """Return the mean of that envelope at COCO's 101 recalls."""
    envelope = _envelope(right)
    recalls = np.arange(1, len(envelope) + 1) / people
    return float(np.append(envelope, 0.0)[np.searchsorted(recalls, _COCO_RECALLS)].mean())


def resampled_log_averages(
    right: NDArray[np.bool_], image: NDArray[np.intp], people: NDArray[np.int64], resamples: int, seed: int
) -> NDArray[np.float64]:
    """Return the log-average miss rate on data sets drawn from this one's images with replacement.

    `image` is that of each detection, and `people` the count in each image. A draw without people is drawn again.
    """
    random = np.random.default_rng(seed)
    images = len(people)
    length = 2 * images  # of the ranking that is read, which doubles until it reaches beyond 1 FPPI
    averages: list[float] = []
    while len(averages) < resamples:
        copies = np.bincount(random.integers(images, size=images), minlength=images)
        if not (total := copies @ people):
            continue
        while True:
            weights = copies[image[:length]]
            fppi = np.cumsum(weights * ~right[:length]) / images
            if length >= len(right) or fppi[-1] > REFERENCE_FPPI[-1]:
                break
            length *= 2
        averages.append(log_average(fppi, 1 - np.cumsum(weights * right[:length]) / total))
    return np.array(averages)
