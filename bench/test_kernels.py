"""The kernels of the core, each as nearly alone as its binding allows."""

import cv2
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from skimage.feature import hog as skimage_hog

import pedcore
from pedcore import _core


def test_split_channels(versus, street):
    image = street(640, 480)
    versus(lambda: _core.Image(image), lambda: cv2.split(image), "OpenCV", target=2.4)


@pytest.mark.parametrize("size", [(557, 417), (213, 160), (960, 720)], ids=["1.15 smaller", "3 smaller", "1.5 larger"])
def test_resize(versus, street, size):
    image = street(640, 480)
    planar = _core.Image(image)
    versus(
        lambda: planar.resized(size), lambda: cv2.resize(image, size, interpolation=cv2.INTER_LINEAR_EXACT), target=1
    )


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080)], ids=str)
def test_summed_area_table(versus, street, size):
    grey = cv2.cvtColor(street(*size), cv2.COLOR_BGR2GRAY)
    versus(lambda: pedcore.features.integral_image(grey), lambda: cv2.integral(grey), target=1.5)


def test_gradients(versus, street):
    image, hog = street(640, 480), cv2.HOGDescriptor()
    versus(
        lambda: pedcore.features.gradients(image, gamma=True),
        lambda: hog.computeGradient(image, None, None),
        target=3.2,
    )


def test_hog_blocks(versus, street):
    image = street(640, 480)
    hog = cv2.HOGDescriptor((640, 480), (16, 16), (8, 8), (8, 8), 9, _gammaCorrection=True)
    versus(lambda: pedcore.features.hog(image), lambda: hog.compute(image), target=1)


def test_hog_blocks_and_linear_scores(versus, street):
    image, hog, scorer = street(640, 480), cv2.HOGDescriptor(), pedcore.load_model("opencv-hog").scorer
    hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    planar, level = _core.Image(image), _core.Pyramid((64, 128), [(640, 480)], (8, 8), (0, 0))
    versus(lambda: _core.scan(planar, level, scorer, None, 0, 1), lambda: hog.detect(image, winStride=(8, 8)), target=1)


def test_channels(versus, street):
    image, hog = street(640, 480), cv2.HOGDescriptor()
    versus(
        lambda: pedcore.features.channels(image),
        lambda: hog.computeGradient(image, None, None),
        "OpenCV's gradients alone",
        target=3.6,
    )


@pytest.mark.parametrize("peer", ["OpenCV", "scikit-image"])
def test_hog_of_100_crops(versus, street, peer):
    crops, hog = next(pedcore.windows(street(640, 480)).crops(100)), cv2.HOGDescriptor()
    describe = (
        hog.compute if peer == "OpenCV" else lambda crop: skimage_hog(crop, cells_per_block=(2, 2), channel_axis=2)
    )
    target = 8 if peer == "OpenCV" else 115
    versus(lambda: pedcore.features.hog_batch(crops), lambda: [describe(crop) for crop in crops], peer, target)


def test_crops_of_every_window(versus, street):
    image = street(321, 243)
    kept, levels = pedcore.windows(image), [(round(321 / 1.15**i), round(243 / 1.15**i)) for i in range(5)]

    def with_opencv():
        resized = (cv2.resize(image, size, interpolation=cv2.INTER_LINEAR_EXACT) for size in levels)
        return [sliding_window_view(level, (128, 64, 3))[::8, ::8].reshape(-1, 128, 64, 3) for level in resized]

    assert sum(map(len, with_opencv())) == len(kept)
    versus(lambda: list(kept.crops()), with_opencv, "OpenCV and NumPy", target=1.05)
