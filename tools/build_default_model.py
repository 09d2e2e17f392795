"""Builds the shipped network from its float weights, and calibrates it on the even half of coco and coco-empty.

Usage: python tools/build_default_model.py WEIGHTS.pt DATA, with the extra "train".
"""

import dataclasses
import math
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageOps

import pedcore
from pedcore import _core
from pedcore.evaluation import match_boxes
from pedcore.io.sample import Sample
from pedcore.models.network import Gate, NetworkModel
from pedcore.models.search import SearchSettings
from pedcore.training.network.gates import fit_gates
from pedcore.training.network.module import FloatNetwork
from pedcore.training.network.quantisation import quantise
from pedcore.training.validation import fit_logistic

SHIPPED = Path(__file__).parents[1] / "python/pedcore/models/shipped/default.npz"
# The estimate of a box's IoU that scores 0.5. The fit would choose about a third, which suits everyday photos; but a
# camera looks at an empty scene for most of its day, and there every box is false.
STRICTNESS = 0.5
# Chosen with coco and cameras in view, for the most AP in a given time.
SETTINGS = SearchSettings(zooms=(0.5, 1.25), crowd_bonus=0.6, gate_margin=2, roi_context=32)
CLUSTERINGS = {
    "nms": {"overlap": 0.55, "measure": "union", "agreement": 0.7},
    "overlap": {"eps": 0.12, "min_size": 1, "weighted": True, "keep_nested": True, "floor": 0.001},
    "meanshift": {"across": 0.04, "down": 0.04, "scale": 1.12, "floor": 0.001},
}
# Each gate's source, and what it guides.
GATES = {
    "small": ("q0", ["gate8", "gate16"]),
    "gate8": ("q1", ["out8"]),
    "gate16": ("q1", ["out16"]),
    "gate32": ("p1", ["out32"]),
    "crowd": ("d4", []),
}
CROWDS, CROWD_SIDE = 600, 480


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
    widths = {layer.name: layer.outputs for layer in shipped.layers}
    gates = tuple(Gate(name, source, guides, [0] * widths[source], 0) for name, (source, guides) in GATES.items())
    return NetworkModel(
        layers=shipped.layers, arrays=quantise(network), gates=gates, settings=SETTINGS, clusterings=CLUSTERINGS
    )


def gate_pictures(data: Path) -> Iterator[Image.Image]:
    """Yield training photos at many sizes, some of them grey and noisy, and crowds made of their people."""
    random, people = np.random.default_rng(0), []
    scenes = [Image.open(path).convert("RGB") for path in sorted((data / "negatives").glob("*.jpg"))]
    for scene in scenes:
        yield varied(scene, random)
    for sample in pedcore.load_dataset(data / "inria/Train"):
        photo = Image.fromarray(sample.image)
        people += [ImageOps.contain(photo.crop((x, y, x + w, y + h)), (128, 128)) for x, y, w, h in sample.boxes]
        yield varied(photo, random)
    for _ in range(CROWDS):
        yield crowd(people, scenes[random.integers(len(scenes))], random)


def varied(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    photo = ImageOps.contain(photo, (round(200 * 4 ** random.random()),) * 2)
    if random.random() < 0.7:
        return photo
    grey = np.asarray(photo.convert("L")) * random.uniform(0.3, 1) + random.uniform(0, 40)
    return Image.fromarray(random.normal(grey, 3).clip(0, 255).astype(np.uint8))


def crowd(people: list[Image.Image], scene: Image.Image, random: np.random.Generator) -> Image.Image:
    """Paste rows of people, often cut to a rough outline, on a scene or on a plain ground."""
    ground = tuple((random.integers(30, 220) + random.integers(-25, 25, 3)).tolist())
    picture = (scene if random.random() < 0.5 else Image.new("RGB", (1, 1), ground)).resize((CROWD_SIDE, CROWD_SIDE))
    height = round(28 * (90 / 28) ** random.random() ** 2)  # Mostly small, as those leave the least trace.
    across, down, jitter = height * random.uniform([0.35, 0.6, 0], [1, 1.3, 0.3])
    is_cut = random.random() >= 0.4
    cast = random.integers(len(people), size=int(2 ** random.uniform(0, 7)))
    for y, x in product(np.arange(-height / 2, CROWD_SIDE, down), np.arange(-height / 4, CROWD_SIDE, across)):
        person = people[random.choice(cast)]
        width = max(round(person.width * height / person.height), 2)
        outline = Image.new("L", (width, height))
        ImageDraw.Draw(outline).ellipse((0.3 * width, 0, 0.7 * width, 0.2 * height), 255)
        ImageDraw.Draw(outline).rounded_rectangle((0.12 * width, 0.15 * height, 0.88 * width, height), width / 4, 255)
        left, top = np.rint(random.uniform([x, y], [x + jitter, y + jitter])).astype(int).tolist()
        picture.paste(person.resize((width, height)), (left, top), outline if is_cut else None)
    return picture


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
    pictures = (_core.Image(np.asarray(picture)) for picture in gate_pictures(data))
    model = dataclasses.replace(model, gates=fit_gates(model, pictures))
    slope = round(fit_slope(model, data), 3)
    calibration = slope, round(-slope * math.log(STRICTNESS / (1 - STRICTNESS)), 3)
    dataclasses.replace(model, calibration=calibration).save(SHIPPED)
    print("slope and offset:", calibration)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
