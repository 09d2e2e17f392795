"""Whole calls of the default model, beside OpenCV's HOG over the same heights of people."""

import cv2
import numpy as np
import pytest

import pedcore

SIZES = {"640x480": (640, 480), "1920x1080": (1920, 1080)}


@pytest.fixture(scope="module")
def opencv():
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    return lambda image: hog.detectMultiScale(image, winStride=(8, 8), scale=1.05)


def share():
    """Targets are for AVX-512, and this part of them for the other sets."""
    return {"sse2": 0.25, "avx2": 0.6, "neon": 0.25}.get(pedcore.instruction_set(), 1)


def make_scene(street, kind, width, height):
    if kind == "noise":
        return np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
    frame = street(1152, 864)  # People are 110 to 140 pixels tall.
    # The busy part has two people in 320x240, and it repeats.
    part = frame[190:430, 440:760] if kind == "busy" else frame[0:170, 0:1152]
    return np.pad(part, ((0, height), (0, width), (0, 0)), mode="symmetric" if kind == "empty" else "wrap")[
        :height, :width
    ].copy()


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kind", ["busy", "empty", "noise"])
def test_detect_from_96(versus, street, opencv, kind, size):
    image = make_scene(street, kind, *SIZES[size])
    assert (len(pedcore.detect(image, min_height=96, threshold=0.95)) >= 4) == (kind == "busy")
    target = 20 if kind == "busy" else 30
    versus(lambda: pedcore.detect(image, min_height=96), lambda: opencv(image), target=target * share())


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kind", ["busy", "empty"])
def test_detect_from_64(versus, street, opencv, kind, size):
    image = make_scene(street, kind, *SIZES[size])
    versus(lambda: pedcore.detect(image), lambda: opencv(image), target=10 * share())


def test_detect_from_96_by_set(versus, street, opencv, instruction_set):
    image = street(640, 480)
    versus(lambda: pedcore.detect(image, min_height=96), lambda: opencv(image), target=30 * share())


@pytest.mark.parametrize("form", ["64x128", "321x243", "1280x720 grey", "1280x720 sliced", "3840x2160", "6000x4000"])
def test_detect_from_96_in_other_forms(versus, street, opencv, form):
    image = street(*map(int, form.split()[0].split("x")))
    image = image[..., 1].copy() if "grey" in form else image[:, ::-1, ::-1] if "sliced" in form else image
    target = 0.94 if form == "64x128" else 1  # That allows 5 microseconds for the checks of arguments.
    versus(lambda: pedcore.detect(image, min_height=96), lambda: opencv(image), target=target)


@pytest.mark.parametrize("model", ["default", "hog-svm"])
def test_detect_beside_dlib(versus, street, model):
    """dlib ships no people detector, so it fits one filter of 64x128 here. Its time does not depend on the weights."""
    dlib = pytest.importorskip("dlib")
    image, options = street(640, 480), dlib.simple_object_detector_training_options()
    options.detection_window_size, options.upsample_limit = 64 * 128, 0
    peer = dlib.train_simple_object_detector([image], [[dlib.rectangle(360, 130, 423, 257)]], options)
    detector = pedcore.Detector(model, min_height=96, scale=1.2)  # dlib's factor
    versus(lambda: detector(image), lambda: peer(image), "dlib", target=1)


@pytest.mark.parametrize("size", SIZES)
def test_detect_on_two_threads(versus, street, size):
    image = street(*SIZES[size])
    one, two = pedcore.Detector(threads=1), pedcore.Detector(threads=2)
    versus(lambda: two(image), lambda: one(image), "one thread")
