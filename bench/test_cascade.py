"""Whole calls of the cascade, beside OpenCV's HOG over the same heights of people."""

import dlib
import numpy as np
import pytest

import pedcore

SIZES = {"640x480": (640, 480), "1920x1080": (1920, 1080)}


def cascade(image, **options):
    return lambda: pedcore.detect(image, model="cascade", **options)


@pytest.mark.parametrize("min_height", [64, 96])
@pytest.mark.parametrize("size", SIZES)
def test_cascade(versus, street, opencv_hog, size, min_height):
    image = street(*SIZES[size])
    target = {"640x480": {64: 12, 96: 30}, "1920x1080": {64: 20, 96: 36}}[size][min_height]
    versus(cascade(image, min_height=min_height), lambda: opencv_hog(image), target=target)


def crowd(street, width, height):
    """Two people of 110 to 140 pixels in every 320x240."""
    return np.tile(street(1152, 864)[190:430, 440:760], (5, 6, 1))[:height, :width].copy()


def test_the_cascade_finds_the_crowd(at_least, street):
    at_least(len(cascade(crowd(street, 640, 480), min_height=96)()), 8, "people", missed=6)


@pytest.mark.parametrize("size", SIZES)
def test_cascade_in_a_crowd(versus, street, opencv_hog, size):
    """The cascade's time follows the people."""
    image = crowd(street, *SIZES[size])
    versus(cascade(image, min_height=96), lambda: opencv_hog(image), target=20 if size == "640x480" else 24)


def test_cascade_by_set(versus, street, opencv_hog, instruction_set):
    image, target = street(640, 480), 18 if "avx" in instruction_set else 7.3
    versus(cascade(image, min_height=96), lambda: opencv_hog(image), target=target)


@pytest.mark.parametrize(("model", "target"), [("cascade", 13), ("hog-svm", 6)])
def test_beside_dlib(versus, street, model, target):
    """dlib ships no people detector, so it fits one filter of 64x128 here. Its time does not depend on the weights."""
    image, options = street(640, 480), dlib.simple_object_detector_training_options()
    options.detection_window_size, options.upsample_limit = 64 * 128, 0
    peer = dlib.train_simple_object_detector([image], [[dlib.rectangle(360, 130, 423, 257)]], options)
    detector = pedcore.Detector(model, min_height=96, scale=1.2)  # dlib's factor
    versus(lambda: detector(image), lambda: peer(image), "dlib", target=target)


def test_cascade_on_two_threads(versus, street):
    image = street(1920, 1080)
    versus(cascade(image, threads=2), cascade(image, threads=1), "one thread", target=1.5)
