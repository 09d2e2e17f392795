"""Builds the shipped network from its float weights, and calibrates it on the even half of coco and coco-empty.

Usage: python tools/build_default_model.py WEIGHTS.pt DATA, with the extra "train".
"""

import dataclasses
import math
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import maximum_filter
from sklearn.linear_model import LogisticRegression

import pedcore
from pedcore import _core
from pedcore.evaluation import match_boxes
from pedcore.io.sample import Sample
from pedcore.models.network import Glance, NetworkModel
from pedcore.training.network.module import FloatNetwork
from pedcore.training.network.quantisation import quantise
from pedcore.training.validation import fit_logistic

SHIPPED = Path(__file__).parents[1] / "python/pedcore/models/shipped/default.npz"
# The estimate of a box's IoU that scores 0.5. The fit would choose 0.33, which suits everyday photos; but a camera
# looks at an empty scene for most of its day, and there every box is false.
STRICTNESS = 0.47
# Each glance's source, and what it guides. It may miss the share MISSED of the cells whose logit is over FAINT.
GLANCES = {
    "small": ("q0", ["glance8", "glance16"]),
    "glance8": ("q1", ["out8"]),
    "glance16": ("q1", ["out16"]),
    "glance32": ("p1", ["out32"]),
}
FAINT, MISSED = -5.5, 0.02


def from_floats(path: Path) -> NetworkModel:
    """Return the shipped graph with the weights of a PyTorch `state_dict`, in its order, as integers."""
    shipped = pedcore.load_model()
    network, floats = FloatNetwork(shipped.layers), torch.load(path)
    slots = network.state_dict()
    # A head may have been padded with outputs that nothing reads.
    network.load_state_dict(
        {
            name: values[: len(slots[name])] if values.ndim else values
            for name, values in zip(slots, floats.values(), strict=True)
        }
    )
    return dataclasses.replace(shipped, arrays=quantise(network), glances=(), calibration=(1.0, 0.0), info={})


def cells_of(model: NetworkModel, image: _core.Image) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.float32]]]:
    """Yield, for each glance, a row for each cell of its source, and the highest logit that it guides there."""
    maps = dict(zip(["image", *(layer.name for layer in model.layers)], model.network.maps(image), strict=True))

    def logits(name: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
        if name in GLANCES:
            return np.max([logits(guided, shape) for guided in GLANCES[name][1]], axis=0)
        own = maps[name].view(np.float32)[..., 0]
        return own if own.shape == shape else maximum_filter(own, 2, origin=-1)[::2, ::2]

    for name, (source, _) in GLANCES.items():
        yield maps[source].reshape(-1, maps[source].shape[2]), logits(name, maps[source].shape[:2]).ravel()


def fit_glances(model: NetworkModel, data: Path) -> tuple[Glance, ...]:
    """Teach each glance where the network's own heads fire, on training photos at many sizes. It needs no labels."""
    random, samples = np.random.default_rng(0), []
    for path in 2 * sorted((data / "inria/Train").rglob("*.jpg")) + sorted((data / "negatives").glob("*.jpg")):
        with Image.open(path) as photo:
            photo.thumbnail((round(160 * 4.4 ** random.random()),) * 2)
            cells = list(cells_of(model, _core.Image(np.asarray(photo.convert("RGB")))))
        # Plain background is most of the cells, and teaches little.
        chosen = [(logits > -8) | (random.random(len(logits)) < 0.1) for _, logits in cells]
        samples.append([(rows[some], logits[some]) for (rows, logits), some in zip(cells, chosen, strict=True)])
    detector = pedcore.Detector(model)
    scans = (detector.prepare(sample.image) for sample in even_half(data))
    trials = [
        list(cells_of(model, scan.image.resized(scan.grid.search.zooms(scan.grid.size)[0].size))) for scan in scans
    ]

    glances = []
    for index, (name, (source, guides)) in enumerate(GLANCES.items()):
        rows, logits = map(np.concatenate, zip(*(sample[index] for sample in samples), strict=True))
        regression = LogisticRegression(solver="newton-cholesky").fit(rows / 32, logits > FAINT, 1 + 4 * (logits > -3))
        weights = np.rint(regression.coef_[0] * 127 / np.abs(regression.coef_).max()).astype(int)
        sums = np.concatenate([trial[index][0][trial[index][1] > FAINT] @ weights for trial in trials])
        glances.append(Glance(name, source, guides, weights.tolist(), -int(np.quantile(sums, MISSED))))
    return tuple(glances)


def even_half(data: Path) -> list[Sample]:
    return sorted(pedcore.load_dataset(data / "coco"), key=lambda sample: sample.name)[::2]


def fit_slope(model: pedcore.Model, data: Path) -> float:
    """Fit the odds that a box is right, with as much weight on photos without people as on those with."""
    detector = pedcore.Detector(model, threshold=0)
    photos = even_half(data)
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
    model = dataclasses.replace(model, glances=fit_glances(model, data))
    slope = round(fit_slope(model, data), 3)
    calibration = slope, round(-slope * math.log(STRICTNESS / (1 - STRICTNESS)), 3)
    dataclasses.replace(model, calibration=calibration).save(SHIPPED)
    print("slope and offset:", calibration)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
