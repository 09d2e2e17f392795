import dataclasses

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pedcore import Dataset
from pedcore.training.windows import discriminants, estimator, forests


def scene(seed, objects=2, size=(320, 200)):
    """Clutter of lines and boxes, with crossed ellipses that are twice as wide as tall. Returns pixels and boxes."""
    random = np.random.default_rng(seed)
    image = Image.new("RGB", size, tuple(random.integers(90, 160, 3).tolist()))
    draw = ImageDraw.Draw(image)
    for _ in range(14):
        x, y, width, height = (random.random(4) * (*size, 70, 70)).tolist()
        colour = tuple(random.integers(0, 256, 3).tolist())
        (draw.line if random.random() < 0.5 else draw.rectangle)((x, y, x + width, y + height), fill=colour)
    boxes = []
    for place in range(objects):
        height = int(random.integers(46, 66))
        x, y = 160 * place + int(random.integers(6, 154 - 2 * height)), int(random.integers(6, 194 - height))
        draw.ellipse((x, y, x + 2 * height, y + height), fill="white", outline="black", width=4)
        draw.line((x + height, y, x + height, y + height), fill="black", width=4)
        boxes.append((x, y, 2 * height, height))
    return np.asarray(image), boxes


@pytest.fixture(scope="session")
def draw_scene():
    return scene


@pytest.fixture(scope="session")
def signs():
    """30 labelled pictures."""
    return Dataset.from_lists(*zip(*map(scene, range(30)), strict=True))


@pytest.fixture(scope="session")
def unseen_signs():
    return Dataset.from_lists(*zip(*map(scene, range(100, 110)), strict=True))


@pytest.fixture
def enter_folder_of_signs(signs, tmp_path, monkeypatch):
    """Makes the current folder one with labels.csv and so many pictures."""

    def enter(count):
        monkeypatch.chdir(tmp_path)
        lines = ["image,x,y,width,height"]
        for sample in signs[:count]:
            Image.fromarray(sample.image).save(f"{sample.name}.png")
            lines += [",".join([f"{sample.name}.png", *map(str, box)]) for box in sample.boxes]
        (tmp_path / "labels.csv").write_text("\n".join(lines))

    return enter


@pytest.fixture
def quick(monkeypatch):
    """Gives every kind few samples and trees."""
    counts = {"least_positives": 200, "first_negatives": 300, "new_negatives": 200, "most_negatives": 500, "copies": 1}
    for kind in (discriminants.HogSvm, discriminants.PlsQda, forests.ObliqueForest, estimator.EstimatorKind):
        monkeypatch.setattr(kind, "plan", dataclasses.replace(kind.plan, rounds=2, **counts))
    for kind in (forests.PlsForest, forests.SvmForest):
        monkeypatch.setattr(kind, "trees", 12)
        monkeypatch.setattr(kind, "study_trees", 12)
