"""Whole calls of the default model on real scenes, beside YOLO11n and OpenCV's HOG."""

import subprocess
import sys

import cv2
import pytest

import pedcore
from pedcore import _core

SIZES = {"640x480": ((640, 480), 640), "1920x1080": ((1920, 1080), 960)}  # With the peer's size for each.


@pytest.mark.parametrize("size", SIZES)
def test_street(versus, street, yolo, size):
    image, side = street(*SIZES[size][0]), SIZES[size][1]
    assert len(pedcore.detect(image)) == 6
    versus(lambda: pedcore.detect(image), lambda: yolo(image, side), "YOLO11n", target=3, budget=2)


@pytest.mark.parametrize("size", SIZES)
def test_everyday(versus, everyday, yolo, size):
    photos, side = [cv2.resize(photo, SIZES[size][0]) for photo in everyday], SIZES[size][1]
    ours, peer = lambda: list(map(pedcore.detect, photos)), lambda: [yolo(photo, side) for photo in photos]
    versus(ours, peer, "YOLO11n", target=3, budget=3, items=len(photos))


def test_network_by_set(versus, street, instruction_set):
    image = street(640, 480)

    def on(name):
        _core.cap_instruction_set(name)
        pedcore.detect(image)

    if instruction_set == (widest := _core.instruction_sets()[-1]):
        pytest.skip("it is the peer")
    target = {"avx2": 1 / 3.6, "avx512vnni": 0.9}.get(instruction_set)
    versus(lambda: on(instruction_set), lambda: on(widest), widest, target)


@pytest.mark.parametrize("form", ["321x243", "640x480", "1280x720 grey", "1280x720 flipped", "3840x2160"])
def test_network_from_96(versus, street, opencv_hog, form):
    image = street(*map(int, form.split()[0].split("x")))
    image = image[..., 1].copy() if "grey" in form else image[:, ::-1, ::-1] if "flipped" in form else image
    versus(
        lambda: pedcore.detect(image, min_height=96), lambda: opencv_hog(image), target=60 if form == "640x480" else 30
    )


@pytest.mark.parametrize("size", SIZES)
def test_network_on_two_threads(versus, street, size):
    image, one, two = street(*SIZES[size][0]), pedcore.Detector(threads=1), pedcore.Detector(threads=2)
    versus(lambda: two(image), lambda: one(image), "one thread", budget=2)


def test_the_first_call_takes_about_30_ms_more(monkeypatch, tmp_path):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # An installed package comes compiled.
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path))
    script = """
import time, numpy, PIL.Image, pedcore
image, times = numpy.asarray(PIL.Image.open(pedcore.__path__[0] + "/data/demo.jpg")), []
for _ in range(3):
    times.append(time.perf_counter())
    pedcore.detect(image)
print(2 * times[1] - times[0] - times[2])
"""
    extra = min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(7))
    print(f"{extra * 1e3:.1f} ms more")
    assert extra < 0.035
