"""Whole calls of the default model on real scenes, beside YOLO and OpenCV's HOG."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

import pedcore
from pedcore import _core

SIZES = {"640x480": ((640, 480), 640), "1920x1080": ((1920, 1080), 960)}  # With the peer's size for each.
# How many times as fast as YOLO26n a search of the whole picture at one zoom was. No scene may do worse in levels, but
# for a crowd, which may take twice the time.
AT_ONE_ZOOM = {"640x480": 3.3, "1920x1080": 3.3, "pets": 2.9, "crowd": 3.1}


def each_of(detect, photos, *options):
    return lambda: [detect(photo, *options) for photo in photos]


@pytest.mark.parametrize("peer", ["YOLO26n", "YOLO11n"])
@pytest.mark.parametrize("size", SIZES)
def test_everyday(versus, everyday, peers, size, peer):
    photos, side = [cv2.resize(photo, SIZES[size][0]) for photo in everyday], SIZES[size][1]
    theirs = each_of(peers(peer.lower()).detect, photos, side)
    versus(each_of(pedcore.detect, photos), theirs, peer, 5, budget=2, items=len(photos))


def test_nobody_in_view(versus, yolo26, data_dir, sized):
    paths = sorted((data_dir / "coco-empty").glob("*.jpg"))[: sized(None, 2)]
    photos = [cv2.resize(cv2.imread(str(path)), (640, 480)) for path in paths]
    versus(each_of(pedcore.detect, photos), each_of(yolo26, photos, 640), "YOLO26n", 6.5, budget=3, items=len(photos))


@pytest.mark.parametrize("size", SIZES)
def test_street(versus, street, yolo26, size):
    image, side = street(*SIZES[size][0]), SIZES[size][1]
    assert len(pedcore.detect(image)) == 6
    versus(lambda: pedcore.detect(image), lambda: yolo26(image, side), "YOLO26n", AT_ONE_ZOOM[size], budget=1)


def test_pets(versus, yolo26, data_dir, sized):
    video = cv2.VideoCapture(str(data_dir / "pets/S2L1.avi"))
    frames = [video.read()[1] for _ in range(sized(795, 1))][::40]
    ours, theirs = each_of(pedcore.detect, frames), each_of(yolo26, frames, 640)
    versus(ours, theirs, "YOLO26n", AT_ONE_ZOOM["pets"], budget=2, items=len(frames))


def test_dense_crowd(versus, street, yolo26):
    walker = cv2.resize(street(768, 576)[362:522, 312:402], (64, 108), interpolation=cv2.INTER_AREA)
    image = np.tile(walker, (10, 30, 1))
    versus(
        lambda: pedcore.detect(image),
        lambda: yolo26(image, 960),
        "YOLO26n",
        AT_ONE_ZOOM["crowd"] / 2,
        budget=1,
    )


@pytest.mark.parametrize("instruction_set", _core.instruction_sets()[:-1], indirect=True)
def test_network_by_set(versus, street, instruction_set):
    image, widest = street(640, 480), _core.instruction_sets()[-1]

    def on(name):
        _core.cap_instruction_set(name)
        pedcore.detect(image)

    target = {"avx512vnni": 0.9, "avx512bw": 0.55, "avxvnni": 0.46, "avx2": 1 / 3.6}.get(instruction_set, 0.058)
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
    versus(lambda: two(image), lambda: one(image), "one thread", 1.7, missed=1.3, budget=1)


def test_the_first_call(monkeypatch, tmp_path, at_most, sized):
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
    extra = min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(sized(7, 1)))
    at_most(extra * 1e3, 30, "ms more than later calls")
