"""pedcore.opencv beside OpenCV, on one thread."""

import subprocess
import sys
import timeit
from functools import partial

import cv2
import numpy as np
import pytest

from pedcore import opencv

GEOMETRIES = {
    "default": (),
    "daimler": ((48, 96), (16, 16), (8, 8), (8, 8), 9),
    "digits": ((20, 20), (10, 10), (5, 5), (10, 10), 9, 1, -1, 0, 0.2, True, 64, True),
    "cells of 4": ((32, 32), (8, 8), (4, 4), (4, 4), 9),
    "cells of 6, 3x3": ((48, 96), (18, 18), (6, 6), (6, 6), 9),
    "cells of 16": ((128, 128), (32, 32), (16, 16), (16, 16), 9),
    "18 signed bins": ((64, 64), (16, 16), (8, 8), (8, 8), 18, 1, -1, 0, 0.2, False, 64, True),
    "no overlap": ((64, 64), (16, 16), (16, 16), (8, 8), 9),
    "one cell": ((56, 56), (7, 7), (7, 7), (7, 7), 12),
    "tiny": ((8, 8), (8, 8), (8, 8), (4, 4), 9),
}
OTHER_GEOMETRIES = [name for name in GEOMETRIES if name not in ("default", "daimler", "tiny")]


def pair(geometry="default"):
    hogs = opencv.HOGDescriptor(*GEOMETRIES[geometry]), cv2.HOGDescriptor(*GEOMETRIES[geometry])
    length = hogs[0].getDescriptorSize()
    detector = np.append(np.random.default_rng(0).normal(size=length) / length**0.5, -0.6).astype(np.float32)
    if geometry in ("default", "daimler"):
        detector = hogs[1].getDefaultPeopleDetector() if geometry == "default" else hogs[1].getDaimlerPeopleDetector()
    for hog in hogs:
        hog.setSVMDetector(detector)
    return hogs


def calls(geometry, method, *arguments, **options):
    return [partial(getattr(hog, method), *arguments, **options) for hog in pair(geometry)]


@pytest.mark.parametrize("padding", [0, 16])
@pytest.mark.parametrize(("geometry", "stride"), [("default", 4), ("default", 8), ("daimler", 4), ("daimler", 8)])
def test_stand_in_multi_scale(versus, street, geometry, stride, padding):
    target = 16 if (geometry, stride) == ("default", 4) else 9.5
    options = {"winStride": (stride, stride), "padding": (padding, padding)}
    versus(*calls(geometry, "detectMultiScale", street(640, 480), **options), target=target, budget=0.3)


@pytest.mark.parametrize("size", [(640, 480), (1013, 611), (1920, 1080)], ids=str)
def test_stand_in(versus, street, size):
    target = 15 if size == (1920, 1080) else 13.5
    versus(*calls("default", "detectMultiScale", street(*size), winStride=(8, 8)), target=target, budget=1)


def test_stand_in_goal(versus, street):
    ours, peer = calls("default", "detectMultiScale", street(640, 480), winStride=(8, 8))
    versus(ours, peer, target=15, missed=14.2)


def test_stand_in_by_set(versus, street, instruction_set):
    target, missed = (
        (10, None) if "512" in instruction_set else (0.6 * 13.5, 7.2) if "avx" in instruction_set else (2, None)
    )
    versus(*calls("default", "detectMultiScale", street(640, 480), winStride=(8, 8)), target=target, missed=missed)


@pytest.mark.parametrize("size", [(321, 243), (1280, 720), (3840, 2160), (6000, 4000)], ids=str)
def test_stand_in_by_size(versus, street, sized, size):
    image, target = street(*sized(size, (321, 243))), 8.5 if size == (321, 243) else 11
    versus(*calls("default", "detectMultiScale", image, winStride=(8, 8)), target=target)


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080)], ids=str)
def test_stand_in_on_two_threads(versus, street, monkeypatch, size):
    monkeypatch.setattr(cv2, "setNumThreads", lambda count: None)  # Or OpenCV's new thread pool would be timed too.
    ours, _ = calls("default", "detectMultiScale", street(*size), winStride=(8, 8))

    def on(threads):
        opencv.setNumThreads(threads)
        ours()

    try:
        versus(partial(on, 2), partial(on, 1), "one thread", 1.8, missed=1.79 if size == (640, 480) else None)
    finally:
        opencv.setNumThreads(1)


@pytest.mark.parametrize("geometry", OTHER_GEOMETRIES)
def test_stand_in_geometry(versus, street, geometry):
    versus(*calls(geometry, "detectMultiScale", street(640, 480), scale=1.2), target=4, budget=0.2)


@pytest.mark.parametrize("stride", [3, 7, 12, 16, 33, 64, 201])
def test_stand_in_odd_stride(versus, street, stride):
    versus(*calls("default", "detect", street(640, 480), winStride=(stride, stride)), target=4, budget=0.1)


def test_stand_in_grey(versus, street):
    versus(*calls("default", "detectMultiScale", street(640, 480)[..., 1].copy()), target=8, budget=0.3)


def test_stand_in_mean_shift(versus, street):
    options = {"winStride": (4, 4), "useMeanshiftGrouping": True}
    versus(*calls("default", "detectMultiScale", street(1024, 768)[200:680, 384:], **options), target=14, budget=0.3)


@pytest.mark.parametrize("colour", ["colour", "grey"])
def test_stand_in_one_crop(versus, street, colour):
    crop = street(640, 480)[150:278, 370:434]
    versus(
        *calls("default", "compute", (crop if colour == "colour" else crop[..., 1]).copy()),
        target=5.4 if colour == "colour" else 3,
        budget=0.2,
    )


@pytest.mark.parametrize(("count", "step"), [(1, 1), (30, 1), (1000, 1), (1000, 8)])
def test_stand_in_locations(versus, street, count, step):
    locations = np.random.default_rng(0).integers(0, (576 // step, 352 // step), (count, 2)) * step
    versus(*calls("default", "detect", street(640, 480), searchLocations=locations.tolist()), target=1, budget=0.1)


def test_stand_in_dense_descriptors(versus, street):
    versus(*calls("default", "compute", street(640, 480)), target=1, budget=0.1)


def test_stand_in_gradients(versus, street):
    versus(*calls("default", "computeGradient", street(640, 480), None, None), target=1, budget=0.1)


def test_stand_in_20000_boxes(versus):
    rng = np.random.default_rng(0)
    boxes = np.hstack([rng.integers(0, 4000, (20_000, 2)), rng.integers(40, 80, (20_000, 1)) * [1, 2]]).astype(np.int32)
    versus(lambda: opencv.groupRectangles(boxes, 2), lambda: cv2.groupRectangles(boxes, 2), target=57)


def small_calls():
    rng = np.random.default_rng(0)
    for geometry, parameters in GEOMETRIES.items():
        width, height = parameters[0] if parameters else (64, 128)
        for shape in [(height, width), (height, width, 3)]:
            crop = rng.integers(0, 256, shape, np.uint8)
            yield f"compute {geometry} {shape}", calls(geometry, "compute", crop)
            yield f"detect {geometry} {shape}", calls(geometry, "detect", crop, -9)
            if geometry in ("tiny", "digits"):
                yield f"locations {geometry} {shape}", calls(geometry, "compute", crop, None, None, [(0, 0)])
                yield f"multi-scale {geometry} {shape}", calls(geometry, "detectMultiScale", crop, -9)
                yield f"gradient {geometry} {shape}", calls(geometry, "computeGradient", crop, None, None)
    for count in (0, 1, 10, 30, 100, 1000):
        boxes = rng.integers(20, 200, (count, 4), np.int32)
        for given, threshold in [(boxes, 1), (boxes.tolist(), 1), (boxes, 0)]:
            both = [lambda f=m.groupRectangles, b=given, t=threshold: f(b, t) for m in (opencv, cv2)]
            yield f"group {count} as {type(given).__name__} at {threshold}", both


def test_no_small_call_is_5_microseconds_slower(at_most, sized):
    lags = {}
    for name, both in small_calls():
        ours, theirs = (min(timeit.repeat(call, number=5, repeat=sized(12, 1))) / 5 * 1e6 for call in both)
        lags[name] = ours - theirs
        print(f"{name}: {ours:.1f} against {theirs:.1f} microseconds")
    worst = max(lags, key=lags.get)
    at_most(lags[worst], 5, f"microseconds behind, in {worst}")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(("size", "stride"), [((1400, 900), 1), ((1920, 1080), 7), ((1920, 1080), 33)])
def test_odd_strides_need_little_memory(at_most, size, stride):
    program = f"""
import re, numpy, pathlib
from pedcore import opencv
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) / 1024
hog = opencv.HOGDescriptor()
hog.setSVMDetector(hog.getDefaultPeopleDetector())
image = numpy.random.default_rng(0).integers(0, 256, {size[::-1]}, numpy.uint8)
before = peak()
hog.detect(image, 0, ({stride}, {stride}))
print(peak() - before)
"""
    megabytes = float(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)
    at_most(megabytes, 48, "MB")
