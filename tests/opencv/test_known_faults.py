"""Inputs on which OpenCV 4.14 crashes, hangs or gives a wrong answer."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pedcore import opencv

IMAGE = np.random.default_rng(0).integers(0, 256, (150, 90), np.uint8)
USUAL = {"_winSize": (64, 128), "_blockSize": (16, 16), "_blockStride": (8, 8), "_cellSize": (8, 8), "_nbins": 9}


@pytest.mark.parametrize("size", [(1, 1), (32, 32), (200, 100), (60, 124), (77, 101), (63, 500)])
def test_an_image_smaller_than_the_window_has_no_windows(people, size):
    hog, image = people[0], np.zeros((*size[::-1], 3), np.uint8)
    assert hog.compute(image) == ()
    assert hog.detect(image, -99) == hog.detectMultiScale(image, -99, groupThreshold=0) == ((), ())
    assert_array_equal(hog.compute(image, locations=[(0, 0)]), np.zeros(3780))


def test_padding_can_make_room_for_a_window(people):
    corners, scores = people[0].detect(np.full((1, 1), 9, np.uint8), -99, (64, 64), (32, 64))
    assert (corners.tolist(), scores.tolist()) == ([[-32, -64]], [pytest.approx(-6.6657915)])


@pytest.mark.parametrize("stride", [(0, 8), (8, 0), (-8, -8)])
@pytest.mark.parametrize("method", ["compute", "detect", "detectMultiScale"])
def test_a_stride_must_be_positive(people, method, stride):
    with pytest.raises(ValueError, match="winStride"):
        getattr(people[0], method)(IMAGE, winStride=stride)


@pytest.mark.parametrize("scale", [0.99, 0, -2, np.nan, np.inf])
def test_a_scale_must_be_finite_and_at_least_1(people, scale):
    with pytest.raises(ValueError, match="scale"):
        people[0].detectMultiScale(IMAGE, scale=scale)


def test_a_scale_of_1_scans_one_level(people):
    boxes, _ = people[0].detectMultiScale(IMAGE, -99, scale=1, groupThreshold=0)
    assert_array_equal(boxes[:, :2], people[0].detect(IMAGE, -99)[0])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cellSize", (0, 8)),
        ("blockStride", (8, 0)),
        ("nbins", 0),
        ("cellSize", (8, 5)),
        ("blockStride", (7, 8)),
        ("blockSize", (80, 16)),
        ("nlevels", 0),
        ("nlevels", -1),
        ("nbins", 2**40),
        ("winSize", (10**6, 128)),
        ("L2HysThreshold", np.nan),
    ],
)
def test_the_constructor_checks_the_geometry(name, value):
    with pytest.raises(ValueError, match=name):
        opencv.HOGDescriptor(**USUAL | {f"_{name}": value})


def one_cell(image, bins, clip):
    """The descriptor of an 8x8 window with one cell, from the definition."""
    padded = np.pad(image.astype(float), 1, "reflect")
    dx, dy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    t = np.minimum(abs(dx), abs(dy)) / (np.maximum(abs(dx), abs(dy)) + 2**-52)
    angle = t * np.polyval([-0.04432655554792128, 0.1555786518463281, -0.3258083974640975, 0.9997878412794807], t * t)
    for mirrored, turn in [(abs(dy) > abs(dx), np.pi / 2), (dx < 0, np.pi), (dy < 0, 2 * np.pi)]:
        angle = np.where(mirrored, turn - angle, angle)
    below, share = np.divmod(angle * bins / np.pi - 0.5, 1)
    along = np.exp(-((np.arange(8) - 4) ** 2) / 8) * (1 - abs((np.arange(8) + 0.5) / 8 - 0.5))
    votes, histogram = np.hypot(dx, dy) * np.outer(along, along), np.zeros(bins)
    np.add.at(histogram, below.astype(int) % bins, votes * (1 - share))
    np.add.at(histogram, (below.astype(int) + 1) % bins, votes * share)
    clipped = np.minimum(histogram / (np.linalg.norm(histogram) + 0.1 * bins), clip)
    return clipped / (np.linalg.norm(clipped) + 0.001)


@pytest.mark.parametrize("bins", [1, 2, 3, 9, 129, 300])
def test_tiny_blocks_many_bins_and_each_objects_own_clip(instruction_set, bins):
    image = IMAGE[:8, :8] // 64  # Faint, so that the magnitude still shows after normalisation.
    hogs = {clip: opencv.HOGDescriptor(*[(8, 8)] * 4, bins, _L2HysThreshold=clip) for clip in (0.2, 0.05, 1)}
    for clip, hog in hogs.items():
        assert_allclose(hog.compute(image), one_cell(image, bins, clip), atol=2e-5)


def test_gradient_bins_go_past_127():
    bins = opencv.HOGDescriptor(*[(8, 8)] * 4, 256).computeGradient(IMAGE, None, None)[1]
    assert len(np.unique(bins)) == 256
    with pytest.raises(ValueError, match="nbins"):
        opencv.HOGDescriptor(*[(8, 8)] * 4, 257).computeGradient(IMAGE, None, None)


@pytest.mark.parametrize(("padding", "rounded"), [(1, 6), (6, 6), (7, 12)])
def test_padding_rounds_up_to_a_stride_that_is_no_power_of_two(padding, rounded):
    geometry = (24, 24), (12, 12), (6, 6), (6, 6), 9
    hog, image = opencv.HOGDescriptor(*geometry), IMAGE[:60, :48]
    hog.setSVMDetector(np.ones(hog.getDescriptorSize()))
    assert hog.detect(image, 0, (6, 6), (padding, padding))[0][0].tolist() == [-rounded, -rounded]
    # A border one stride wider gives OpenCV the same pixels, and an extra ring of windows.
    wider = np.pad(image, rounded + 6, "reflect")
    wanted = cv2.HOGDescriptor(*geometry).compute(wider, (6, 6)).reshape((len(wider) - 24) // 6 + 1, -1, 324)
    assert_allclose(hog.compute(image, (6, 6), (padding, padding)), wanted[1:-1, 1:-1].ravel(), atol=1e-5)


@pytest.mark.parametrize("options", [{"groupThreshold": 0}, {}, {"useMeanshiftGrouping": True, "groupThreshold": 0}])
def test_threads_change_nothing(people, photo, options):
    def search(_=None):
        return np.column_stack(people[0].detectMultiScale(photo, -0.7, **options))

    wanted = search()
    for count in (2, 7):
        opencv.setNumThreads(count)
        with ThreadPoolExecutor(3) as pool:
            for found in pool.map(search, range(3)):
                assert_array_equal(found, wanted)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_may_lower_the_thread_count(people, photo):
    opencv.setNumThreads(4)
    opencv.GaussianBlur(photo, (31, 31), 0)  # Starts OpenCV's own threads.
    wanted = people[0].detectMultiScale(photo)[0]

    def child():
        opencv.setNumThreads(1)
        assert_array_equal(people[0].detectMultiScale(photo)[0], wanted)

    for _ in range(3):
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join(30)
        process.kill()
        assert process.exitcode == 0


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda hog: pickle.loads(pickle.dumps(hog))])
def test_pickle_and_copy(clone):
    hog = opencv.HOGDescriptor((16, 16), (8, 8), (4, 4), (4, 4), 5, 2, 1.5, 0, 0.3, True, 7, True)
    assert clone(hog).svmDetector == ()
    hog.setSVMDetector(np.linspace(-1, 1, 181))
    twin = clone(hog)
    wanted = hog.detect(IMAGE, -99)[1]
    hog.setSVMDetector(None)
    assert repr(twin) == repr(hog)
    assert_array_equal(twin.detect(IMAGE, -99)[1], wanted)


def test_saving_where_it_cannot_raises(people, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        people[0].save(tmp_path / "absent" / "hog.yml")
    with pytest.raises(IsADirectoryError):
        people[0].save(tmp_path)


@pytest.mark.parametrize("load", [opencv.HOGDescriptor, opencv.HOGDescriptor().load])
def test_a_missing_file_raises(load, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.yml") as caught:
        load(str(tmp_path / "missing.yml"))
    assert isinstance(caught.value, cv2.error)


def test_a_wrong_detector_leaves_the_old_one(people):
    hog = people[0]
    with pytest.raises(ValueError, match="svmdetector has 5 values; pass 3780"):
        hog.setSVMDetector(np.ones(5))
    assert_array_equal(hog.svmDetector, hog.getDefaultPeopleDetector())
    hog.setSVMDetector([0.0] * 3780 + [2.5])
    assert set(hog.detect(IMAGE)[1]) == {2.5}


def test_loading_replaces_the_whole_state(people, tmp_path):
    opencv.HOGDescriptor(*[(8, 8)] * 4, 4).save(tmp_path / "bare.yml")
    assert people[0].load(tmp_path / "bare.yml") is True
    assert (people[0].winSize, people[0].svmDetector) == ((8, 8), ())


def test_many_boxes():
    corners = np.mgrid[:250, :200].reshape(2, -1).T * 100
    boxes = np.hstack([corners, np.full_like(corners, 40)])
    grouped, counts = opencv.groupRectangles(np.vstack([boxes - [2, 0, 0, 0], boxes + np.array([2, 0, 0, 0])]), 1)
    assert_array_equal(grouped, boxes)
    assert set(counts) == {2}


@pytest.mark.parametrize("x", [2**30, 2**31 - 1, -(2**31)])
def test_sums_do_not_overflow(x):
    assert opencv.groupRectangles([(x, 0, 64, 128)] * 3, 1)[0].tolist() == [[x, 0, 64, 128]]
