"""Names, types and accepted arguments."""

import hashlib
import pickle

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pedcore import opencv

GEOMETRY = (16, 24), (8, 8), (4, 8), (4, 4), 6
IMAGE = np.random.default_rng(0).integers(0, 256, (140, 80, 3), np.uint8)


@pytest.mark.parametrize("arguments", [(), GEOMETRY, (*GEOMETRY, 3, 2.5, 0, 0.3, 1, 5, True)])
def test_attributes_are_opencvs(arguments):
    ours, theirs = opencv.HOGDescriptor(*arguments), cv2.HOGDescriptor(*arguments)
    for name in (name for name in dir(theirs) if not name.startswith("_")):
        mine, wanted = getattr(ours, name), getattr(theirs, name)
        if not callable(wanted):
            assert repr(mine) == repr(wanted)
            with pytest.raises(AttributeError):
                setattr(ours, name, mine)
    assert ours.checkDetectorSize() is True


def test_module_names_are_opencvs():
    names = [name for name in dir(cv2) if name.upper().startswith("HOGDESCRIPTOR_")]
    assert len(names) == 10
    for name in names:
        ours, theirs = vars(opencv)[name], getattr(cv2, name)
        assert_array_equal(*((ours(), theirs()) if callable(theirs) else (ours, theirs)), strict=True)
    digest = hashlib.sha256(opencv.HOGDescriptor.getDefaultPeopleDetector().astype("<f4").tobytes()).hexdigest()
    assert digest == "cb2198952eaa5bc7e43d950b9f2aa1966528063c7295c7262133e7fa0d3d564c"


def test_constructor_keywords():
    hog = opencv.HOGDescriptor(*GEOMETRY[:3], _cellSize=np.array([4, 4]), _nbins=np.int64(6), _signedGradient=True)
    assert (hog.cellSize, hog.nbins, hog.signedGradient, hog.gammaCorrection) == ((4, 4), 6, True, False)
    for arguments, keywords in [(GEOMETRY[:4], {}), (GEOMETRY, {"nlevels": 3}), (GEOMETRY, {"_nbins": 3})]:
        with pytest.raises(TypeError, match="_nbins"):
            opencv.HOGDescriptor(*arguments, **keywords)


@pytest.mark.parametrize("form", [tuple, np.array, lambda v: np.array([v]), lambda v: np.array([v], np.float32).T])
def test_forms_of_a_detector(form):
    hog = opencv.HOGDescriptor(*GEOMETRY)
    values = list(range(hog.getDescriptorSize()))
    hog.setSVMDetector(form(values))
    hog.svmDetector[:] = 0  # A copy.
    assert_array_equal(hog.svmDetector, np.float32(values), strict=True)


@pytest.mark.parametrize("empty", [None, (), np.zeros(0, np.float32)])
def test_no_detector_finds_nothing(people, empty):
    hog = people[0]
    hog.setSVMDetector(empty)
    assert hog.svmDetector == ()
    assert hog.detect(IMAGE, -99) == hog.detectMultiScale(IMAGE, -99) == ((), ())


def test_both_names_of_the_group_threshold(people):
    hog = people[0]
    raw = hog.detectMultiScale(IMAGE, -99, finalThreshold=0)[0]
    assert len(raw) > len(hog.detectMultiScale(IMAGE, -99)[0])
    assert_array_equal(raw, hog.detectMultiScale(IMAGE, -99, groupThreshold=0)[0])
    with pytest.raises(TypeError, match="finalThreshold"):
        hog.detectMultiScale(IMAGE, groupThreshold=1, finalThreshold=1)


def test_a_score_equal_to_the_threshold_is_a_hit(people):
    hog = people[0]
    best = hog.detect(IMAGE, -np.inf)[1].max()
    assert hog.detect(IMAGE, best)[1].tolist() == [best]
    assert hog.detect(IMAGE, np.nextafter(best, 9)) == hog.detect(IMAGE, np.inf) == ((), ())


@pytest.mark.parametrize(
    "view",
    [IMAGE[::-1, ::-1, ::-1], IMAGE[3:135, 5:75, :1], np.asfortranarray(IMAGE), np.broadcast_to(IMAGE[0], IMAGE.shape)],
)
def test_a_view_acts_as_its_copy(people, view):
    ours, theirs = people
    assert_array_equal(ours.compute(view), ours.compute(cv2.UMat(view.copy())))
    assert abs(ours.compute(view) - theirs.compute(view.copy())).max() < 1e-5


@pytest.mark.parametrize(
    "form", [list, np.int32, np.int64, np.uint16, lambda v: np.int32(v)[:, None], np.asfortranarray]
)
def test_forms_of_boxes(form):
    boxes, counts = opencv.groupRectangles(form([(0, 2, 30, 40), (2, 4, 30, 42)]), np.int8(1))
    assert (boxes.tolist(), counts.tolist()) == ([[1, 3, 30, 41]], [2])


def test_gradient_arrays_are_filled_if_they_fit(people):
    hog = people[0]
    wanted = hog.computeGradient(IMAGE, None, np.zeros(3))
    for step in (1, 2):
        given = [np.zeros((140, 80 * step, 2), array.dtype)[:, ::step] for array in wanted]
        for returned, mine, right in zip(hog.computeGradient(IMAGE, *given), given, wanted, strict=True):
            assert returned is mine
            assert_array_equal(mine, right)


def test_thread_count(monkeypatch):
    monkeypatch.setenv("PEDCORE_THREADS", "5")
    for given, wanted in [(3, 3), (0, 1), (-1, 5)]:
        opencv.setNumThreads(given)
        assert opencv.getNumThreads() == wanted
    opencv.setNumThreads(3)
    assert cv2.getNumThreads() == 3


@pytest.mark.parametrize(
    ("kind", "named", "call"),
    [
        (TypeError, "imread", lambda hog: hog.compute(None)),
        (TypeError, "img.dtype", lambda hog: hog.detect(IMAGE / 255)),
        (ValueError, "img.shape", lambda hog: hog.compute(IMAGE[:0])),
        (ValueError, "img.shape", lambda hog: hog.detectMultiScale(np.zeros((200, 200, 4), np.uint8))),
        (TypeError, "winStride", lambda hog: hog.compute(IMAGE, (8.0, 8.0))),
        (TypeError, "winStride", lambda hog: hog.compute(IMAGE, 8)),
        (TypeError, "padding", lambda hog: hog.compute(IMAGE, padding=(2**40, 0))),
        (ValueError, "padding", lambda hog: hog.compute(IMAGE, padding=(2**30, 0))),
        (TypeError, r"locations\[1\]", lambda hog: hog.compute(IMAGE, locations=[(0, 0), (1, 2, 3)])),
        (ValueError, "hitThreshold", lambda hog: hog.detect(IMAGE, np.nan)),
        (TypeError, "hitThreshold", lambda hog: hog.detectMultiScale(IMAGE, (8, 8))),
        (ValueError, "paddingTL", lambda hog: hog.computeGradient(IMAGE, None, None, (-80, 0))),
        (ValueError, "svmdetector", lambda hog: hog.setSVMDetector(np.full(3780, 1e300))),
        (ValueError, "svmdetector", lambda hog: hog.setSVMDetector(np.zeros((2, 1890)))),
        (TypeError, "svmdetector", lambda hog: hog.setSVMDetector(hog.getDefaultPeopleDetector)),
        (TypeError, "rectList", lambda _: opencv.groupRectangles(np.ones((2, 4)), 1)),
        (TypeError, "rectList", lambda _: opencv.groupRectangles(np.full((2, 4), 2**40), 1)),
        (TypeError, "groupThreshold", lambda _: opencv.groupRectangles([], 1.0)),
        (ValueError, "eps", lambda _: opencv.groupRectangles([], 1, -0.2)),
        (TypeError, "nthreads", lambda _: opencv.setNumThreads(1.5)),
        (TypeError, "filename", lambda _: opencv.HOGDescriptor((64, 128))),
    ],
)
def test_bad_arguments_are_named(people, kind, named, call):
    with pytest.raises(kind, match=named) as caught:
        call(people[0])
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), cv2.error)
