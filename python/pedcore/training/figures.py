"""The figures on held-out pictures that every trained model keeps in its `info`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pedcore.detections import Detections
from pedcore.evaluation import evaluate, match_boxes
from pedcore.io.dataset import Dataset

THRESHOLD = 0.5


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
