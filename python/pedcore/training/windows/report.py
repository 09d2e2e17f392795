"""What the training of a window model says at its end."""

from __future__ import annotations

from pedcore._sliding import MIN_HEIGHT
from pedcore.models.windows import SlidingModel

_FEW_OBJECTS = 30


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
