"""What all trainers do with held-out pictures: calibrate scores, and measure the figures that a model keeps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore.detections import Detections
from pedcore.evaluation import evaluate, match_boxes
from pedcore.io.dataset import Dataset

THRESHOLD = 0.5


def top_detections(raw: NDArray[np.float64], people: int) -> NDArray[np.intp]:
    """Return the detections to fit on. The mass of hopeless ones would otherwise decide where 0.5 lies."""
    return np.argsort(-raw, kind="stable")[: 3 * people + 20]


def fit_logistic(raw: NDArray[np.float64], right: NDArray[np.bool_], weights: ArrayLike = 1.0) -> tuple[float, float]:
    """Return the slope, which is positive, and the offset of the log odds that a detection is right.

    The targets are Platt's, drawn in from 0 and 1, so that a few detections or a perfect split give a finite answer.
    """
    from sklearn.linear_model import LogisticRegression

    rights, wrongs = np.count_nonzero(right), np.count_nonzero(~right)
    targets = np.where(right, (rights + 1) / (rights + 2), 1 / (wrongs + 2))
    centre, spread = float(raw.mean()), float(raw.std()) or 1.0
    standard = np.tile((raw - centre) / spread, 2)[:, None]
    # Heavy samples weaken the penalty, whose own option has another name from scikit-learn 1.10 on.
    sample_weight = 100 * np.ravel([targets * weights, (1 - targets) * weights])
    regression = LogisticRegression(tol=1e-8).fit(standard, np.repeat([1, 0], len(raw)), sample_weight=sample_weight)
    slope = max(float(regression.coef_[0, 0]), 0.1) / spread
    return slope, float(regression.intercept_[0]) - slope * centre


def held_out_figures(data: Dataset, detections: Sequence[Detections], aspect: float | None) -> dict[str, Any]:
    """Score detections, as plain JSON values. Without objects there are only the counts."""
    shown = [found[found.scores >= THRESHOLD] for found in detections]
    verdicts = np.concatenate(
        [
            match_boxes(found.xywh, found.scores, sample.boxes, sample.ignore, aspect=aspect)
            for sample, found in zip(data, shown, strict=True)
        ]
    )
    counts = {
        "images": len(data),
        "objects": data.people,
        "found": int(np.count_nonzero(verdicts == 1)),
        "false": int(np.count_nonzero(verdicts == 0)),
    }
    if not data.people:
        return counts
    report = evaluate(data, detections, aspect=aspect, progress=False)
    return counts | {
        "miss_rate_at_1_fppi": round(report.miss_rate_at(1.0), 4),
        "log_average_miss_rate": round(report.log_average_miss_rate, 4),
        "average_precision": round(report.average_precision, 4),
    }
