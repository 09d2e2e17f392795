"""Builds the shipped network from its float weights, and calibrates it on the even half of coco and coco-empty.

Usage: python tools/build_default_model.py WEIGHTS.pt DATA, with the extra "train".
"""

import dataclasses
import math
import sys
from pathlib import Path

import numpy as np
import torch

import pedcore
from pedcore.evaluation import match_boxes
from pedcore.training.calibration import fit_logistic
from pedcore.training.network.integers import quantise
from pedcore.training.network.module import Network

SHIPPED = Path(__file__).parents[1] / "python/pedcore/models/shipped/default.npz"
# The estimate of a box's IoU that scores 0.5. The fit would choose 0.33, which suits everyday photos; but a camera
# looks at an empty scene for most of its day, and there every box is false.
STRICTNESS = 0.45


def from_floats(path: Path) -> pedcore.Model:
    """Return the shipped graph with the weights of a PyTorch `state_dict`, in its order, as integers."""
    shipped = pedcore.load_model()
    network, floats = Network(shipped.layers), torch.load(path)
    slots = network.state_dict()
    # A head may have been padded with outputs that nothing reads.
    network.load_state_dict(
        {
            name: values[: len(slots[name])] if values.ndim else values
            for name, values in zip(slots, floats.values(), strict=True)
        }
    )
    return dataclasses.replace(shipped, arrays=quantise(network), calibration=(1.0, 0.0), info={})


def fit_slope(model: pedcore.Model, data: Path) -> float:
    """Fit the odds that a box is right, with as much weight on photos without people as on those with."""
    detector = pedcore.Detector(model, threshold=0)
    photos = sorted(pedcore.load_dataset(data / "coco"), key=lambda sample: sample.name)[::2]
    empty = sorted((data / "coco-empty").glob("*.jpg"))[::2]
    rows = []
    for sample in photos:
        found = detector(sample.image)
        verdicts = match_boxes(found.xywh, found.scores, sample.boxes, sample.ignore, aspect=None)
        rows += [(score, verdict, 1) for score, verdict in zip(found.scores, verdicts, strict=True) if verdict >= 0]
    rows += [(score, 0, len(photos) / len(empty)) for path in empty for score in detector(path).scores]
    scores, right, weights = np.transpose(rows)
    return fit_logistic(np.log(scores / (1 - scores)), right == 1, weights)[0]


def main(weights: Path, data: Path) -> None:
    model = from_floats(weights)
    slope = round(fit_slope(model, data), 3)
    calibration = slope, round(-slope * math.log(STRICTNESS / (1 - STRICTNESS)), 3)
    dataclasses.replace(model, calibration=calibration).save(SHIPPED)
    print("slope and offset:", calibration)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
