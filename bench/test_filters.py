"""Each filter's own work beside the nearest library call, and whole calls with a filter and without."""

import cv2
import numpy as np
import pytest

import pedcore
from pedcore import _core
from pedcore.filters import Entropy, Magnitude, Saliency
from pedcore.filters.maps import saliency_map
from pedcore.grid import Scan
from pedcore.study import COMBINATION

WINDOW_MODELS = ["cascade", "opencv-hog"]
SIZES = [(640, 480), (1920, 1080)]


@pytest.fixture(scope="module")
def pets(data_dir):
    video = cv2.VideoCapture(str(data_dir / "pets/S2L1.avi"))
    frames = [video.read()[1] for _ in range(795)][::80]
    video.release()
    return frames


@pytest.fixture(scope="module")
def photos(data_dir):
    return [sample.image for sample in pedcore.load_dataset(data_dir / "inria/Test")[::24]]


def on_each(detect, frames):
    def run():
        for frame in frames:
            detect(frame)

    return run


def grey_street(street, size):
    return cv2.cvtColor(street(*size), cv2.COLOR_BGR2GRAY)


def test_fourier_transform(versus, street, instruction_set):
    values = grey_street(street, (160, 120)).astype(np.float32)
    versus(lambda: _core.fourier_transform(values), lambda: cv2.dft(values, flags=cv2.DFT_COMPLEX_OUTPUT), target=1.4)


def saliency_with_opencv(grey):
    small = cv2.resize(grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).astype(np.float32)
    spectrum = cv2.dft(small, flags=cv2.DFT_COMPLEX_OUTPUT)
    smooth_log = cv2.blur(np.log(np.hypot(spectrum[..., 0], spectrum[..., 1]) + 1e-9), (3, 3))
    residual = cv2.idft(spectrum * np.exp(-smooth_log)[..., None], flags=cv2.DFT_REAL_OUTPUT)
    saliency = cv2.normalize(cv2.GaussianBlur(residual**2, (17, 17), 2.5), None, 0, 1, cv2.NORM_MINMAX)
    return cv2.resize(saliency, grey.shape[::-1])


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_saliency_map(versus, street, size):
    grey = grey_street(street, size)
    versus(lambda: saliency_map(grey), lambda: saliency_with_opencv(grey), target=1.7)


@pytest.mark.parametrize(("kind", "target"), [(Entropy, 24), (Magnitude, 7), (Saliency, 10)])
def test_fast_filter(versus, street, kind, target):
    image = street(640, 480)
    laid_out = pedcore.Detector("cascade", min_height=96).prepare(image)

    def keeping(filter):  # A new image each time, as one keeps its grey and halved copies.
        return lambda: filter.keep(Scan(_core.Image(image), laid_out.grid, 1))

    versus(keeping(kind()), keeping(kind(exact=True)), "exact form", target)


@pytest.mark.parametrize("name", ["entropy", "magnitude", "random", "saliency"])
def test_filter_before_the_network(versus, everyday, name):
    plain = pedcore.Detector()
    ours = on_each(plain.replace(filter=name), everyday)
    versus(
        ours,
        on_each(plain, everyday),
        "no filter",
        1 if name == "saliency" else 1 / 1.07,
        budget=1,
        items=len(everyday),
    )


@pytest.mark.parametrize("model", WINDOW_MODELS)
@pytest.mark.parametrize("name", ["entropy", "magnitude", "random", "saliency"])
def test_filter_on_photos(versus, photos, model, name):
    plain = pedcore.Detector(model, min_height=96)
    versus(on_each(plain.replace(filter=name), photos), on_each(plain, photos), "no filter", target=1 / 1.1)


@pytest.mark.parametrize("model", ["orf-svm", "pls-qda"])
@pytest.mark.parametrize(
    ("filter", "target"),
    [(Saliency(discard=0.5), 1.5), (COMBINATION, 3)],
    ids=["half", "four fifths"],
)
def test_filter_before_a_slow_model(versus, photos, model, filter, target):
    plain = pedcore.Detector(model, min_height=96)
    filtered = plain.replace(filter=filter)
    versus(
        on_each(filtered, photos), on_each(plain, photos), "no filter", target if model == "orf-svm" else 0.7 * target
    )


@pytest.mark.parametrize("model", ["default", *WINDOW_MODELS])
def test_saliency_on_pets(versus, pets, model):
    plain = pedcore.Detector(model, min_height=None if model == "default" else 56)
    ours, missed = on_each(plain.replace(filter="saliency"), pets), {"cascade": 0.96}.get(model)
    versus(ours, on_each(plain, pets), "no filter", 1, missed, items=len(pets))


@pytest.mark.parametrize("model", ["default", "cascade"])
def test_roi_of_the_central_quarter(versus, street, model):
    image, plain = street(1920, 1080), pedcore.Detector(model)
    central = plain.replace(roi=(480, 270, 960, 540))
    versus(lambda: central(image), lambda: plain(image), "whole frame", 2, missed={"default": 1.6}.get(model))


def test_roi_on_pets(versus, pets):
    plain = pedcore.Detector()
    central = plain.replace(roi=(192, 144, 384, 288))
    versus(on_each(central, pets), on_each(plain, pets), "whole frame", 1.4, items=len(pets))
