"""The scripts in examples/ run, and give answers that can be reasoned out."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import pedcore


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(Path(__file__).parents[1] / "examples" / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_a_classifier_behind_a_filter_finds_the_nearest_person(example, photo_path):
    summary, _, *boxes = example("own_classifier.py", photo_path)
    kept, total = map(int, re.findall(r"\d+", summary))
    assert 0 < kept < total
    boxes = [[float(number) for number in re.findall(r"=(-?[\d.]+)", box)] for box in boxes]
    assert any(x < 355 < x + width and y < 440 < y + height for x, y, width, height, _ in boxes)


def test_training_learns_what_the_default_model_does_not_know(example, tmp_path):
    rng = np.random.default_rng(0)
    for part, count in (("train", 16), ("test", 6)):
        (tmp_path / part).mkdir()
        rows = ["image,x,y,width,height"]
        for number in range(count):
            x, y, side = *rng.integers(20, 80, 2).tolist(), int(rng.integers(72, 96))
            image = Image.fromarray(rng.integers(90, 120, (200, 200), np.uint8))
            ImageDraw.Draw(image).ellipse((x, y, x + side, y + side), outline=250, width=8)
            image.save(tmp_path / part / f"{number}.bmp")
            rows.append(f"{number}.bmp,{x},{y},{side},{side}")
        (tmp_path / part / "boxes.csv").write_text("\n".join(rows))
    lines = example("train_own.py", tmp_path / "train", tmp_path / "test", tmp_path / "rings.npz", "hog-svm")
    default, trained = (float(line.split()[-1]) for line in lines)
    assert default < 0.5 < 0.9 < trained
    assert pedcore.load_model(tmp_path / "rings.npz").aspect == pytest.approx(1, abs=0.1)
