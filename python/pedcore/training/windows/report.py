"""What training says at its end, and keeps in the model's `info`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pedcore._sliding import MIN_HEIGHT
from pedcore.datasets.dataset import Dataset
from pedcore.detections import Detections
from pedcore.evaluation import evaluate, match_boxes
from pedcore.models.windows import SlidingModel
from pedcore.training.photos import Photo

_FEW_OBJECTS = 30


def held_out_figures(model: SlidingModel, photos: Sequence[Photo], detections: Sequence[Detections]) -> dict[str, Any]:
    """Score a model's detections on the held-out photos, as plain JSON values."""
    data = Dataset([photo.sample for photo in photos])
    report = evaluate(data, detections, aspect=model.aspect, progress=False)
    shown = [found[found.scores >= 0.5] for found in detections]
    verdicts = np.concatenate(
        [
            match_boxes(found.xywh, found.scores, sample.boxes, sample.ignore, aspect=model.aspect)
            for sample, found in zip(data, shown, strict=True)
        ]
    )
    return {
        "images": report.images,
        "objects": report.people,
        "found": int(np.count_nonzero(verdicts == 1)),
        "false": int(np.count_nonzero(verdicts == 0)),
        "miss_rate_at_1_fppi": round(report.miss_rate_at(1.0), 4),
        "log_average_miss_rate": round(report.log_average_miss_rate, 4),
    }


def describe_training(model: SlidingModel, seconds: float) -> str:
    """Put the `info` of a newly trained model into words."""
    info, held = model.info, model.info["held_out"]
    lines = [
        f"Trained {model.name} in {seconds:.0f} s, with a {model.layout.window[0]}x{model.layout.window[1]} window.",
        f"Learned from {info['objects']:,} objects and {info['images']:,} images: {info['positives']:,} positives, and "
        f"{' + '.join(f'{count:,}' for count in info['negatives'])} negatives by round.",
        f"Held out {held['images']:,} images with {held['objects']:,} objects. At the threshold 0.5 it finds "
        f"{held['found']:,}, with {held['false']:,} false.",
        f"Miss rate there: {held['miss_rate_at_1_fppi']:.1%} at 1 false positive per image, "
        f"{held['log_average_miss_rate']:.1%} log-average.",
    ]
    if held["objects"] < _FEW_OBJECTS:
        lines.append("With so few held-out objects, these figures and the scores are rough.")
    if info["min_height"] < MIN_HEIGHT:
        lines.append(f"The objects are small: detect them with min_height={info['min_height']}.")
    return "\n".join(lines)
