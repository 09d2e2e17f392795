import dataclasses
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pedcore
from pedcore import Dataset
from pedcore._sliding import Layout
from pedcore.io.sample import Sample
from pedcore.training.photos import PixelCache, hold_out
from pedcore.training.validation import fit_logistic
from pedcore.training.windows.augmentation import augment
from pedcore.training.windows.calibration import _calibration_rows
from pedcore.training.windows.discriminants import HogSvm
from pedcore.training.windows.geometry import fit_layout
from pedcore.training.windows.kind import Plan, WindowJob
from pedcore.training.windows.negatives import Reservoir, is_background, random_negatives, spread_out, top_up
from pedcore.training.windows.positives import cut_positives


def job_of(samples, cache=None, **plan):
    return WindowJob(Plan(**plan), samples, 96, cache or PixelCache())


def boxes_of(image, pyramid, numbers):
    """Describes a window by its object's box."""
    return pyramid.boxes(np.arange(pyramid.windows) if numbers is None else numbers, image.size, Layout().box)


@pytest.mark.parametrize(("aspect", "window"), [(0.33, (64, 128)), (0.5, (64, 128)), (1, (88, 96)), (2, (112, 72))])
def test_known_windows(aspect, window):
    assert fit_layout(Layout(), np.array([[0, 0, 50 * aspect, 50]])).window == window


@given(st.floats(0.09, 0.3) | st.floats(0.56, 11.9))
def test_the_window_holds_a_box_of_the_labels_shape(aspect):
    layout = fit_layout(Layout(), np.array([[0, 0, 9 * aspect, 9], [0, 0, 70 * aspect, 70], [0, 0, 1, 99]]))
    x, y, width, height = layout.box
    assert width / height == pytest.approx(aspect)
    assert (2 * x + width, 2 * y + height) == pytest.approx(layout.window)
    assert layout.window[0] % 8 == layout.window[1] % 8 == 0
    assert min(x, y) >= 8


def test_a_positive_is_what_the_scan_sees(photo):
    image = photo[:480, :640]
    windows = pedcore.windows(image, min_height=192, scale=1)[37]
    job = job_of([Sample("a", image, windows.object_xywh)], copies=0)
    exact, mirrored = cut_positives(job, HogSvm(job).describe)
    np.testing.assert_allclose(exact, next(windows.hog())[0], atol=1e-6)
    flipped = pedcore.windows(image[:, ::-1], min_height=192, scale=1)
    x, y, width, _ = windows.xywh[0]
    twin = flipped[np.abs(flipped.xywh[:, :2] - (640 - x - width, y)).sum(axis=1) < 1e-6]
    np.testing.assert_allclose(mirrored, next(twin.hog())[0], atol=1e-6)


def test_a_varied_copy_is_cut_at_the_same_place(photo, monkeypatch):
    monkeypatch.setattr("pedcore.training.windows.positives.augment", lambda pixels, *_: pixels)
    samples = [Sample("a", photo[..., 1], [[300, 200, 60, 140], [0, 0, 50, 110]])]
    job = job_of(samples, copies=1, least_positives=0, shift=0, zoom=0, varied_copies=1)
    rows = cut_positives(job, HogSvm(job).describe)
    np.testing.assert_allclose(rows[2:4], rows[:2], atol=1e-5)


def test_jitter_stays_within_the_plan_and_positives_within_their_limit(photo):
    sample = Sample("a", photo, [[photo.shape[1] / 2 - 41, 100, 82, 192]])
    boxes = cut_positives(job_of([sample], least_positives=60, varied_copies=0), boxes_of)
    assert len(boxes) == 60
    assert 2 < np.abs(boxes[:, 1] + boxes[:, 3] / 2 - 196).max() <= 5.1  # 2 pixels of a half-size level, and rounding
    assert 0.02 < np.abs(boxes[:, 3] / 192 - 1).max() < 0.045
    assert len(cut_positives(job_of([sample] * 50, most_positives=20), boxes_of)) == 20


def test_background_rules():
    person, crowd = [100, 0, 40, 100], [300, 0, 300, 200]
    boxes = np.array([[x, 0, 40, 100] for x in (100, 120, 125, 270, 285, 400)], float)
    clear = is_background(boxes, np.array([person], float), np.array([crowd], float), 0.3, 0.25)
    assert clear.tolist() == [False, False, True, True, False, False]


def test_negatives_keep_clear_of_people_and_in_the_study_of_their_photos(photo):
    crowded = Sample("a", photo[:300, :400], [[20, 20, 82, 200]], [[200, 0, 200, 300]])
    boxes = random_negatives(job_of([crowded], varied_photos=0), boxes_of)
    assert len(boxes) > 50
    assert (boxes[:, 0] + boxes[:, 2] / 2 < 201).all()
    assert not pedcore.evaluation.match_boxes(boxes, np.ones(len(boxes)), crowded.boxes, iou=0.31).max()
    job = job_of([crowded, Sample("b", photo[:200, :200])], near_misses=False, varied_photos=0)
    sizes = random_negatives(job, lambda image, _, numbers: np.tile(image.size, (len(numbers), 1)))
    assert (sizes == 200).all()


def test_neighbours_count_once():
    boxes = np.array([[0, 0, 40, 100], [1, 1, 40, 100], [80, 0, 40, 100], [0, 0, 80, 200]], float)
    assert spread_out(boxes).tolist() == [0, 2, 3]


@given(st.lists(st.lists(st.integers(0, 50), min_size=1, max_size=12), min_size=1), st.integers(1, 10))
def test_the_reservoir_keeps_the_highest(batches, capacity):
    reservoir = Reservoir(capacity)
    for batch in batches:
        keys = np.sort(batch)[::-1].astype(float)
        keys = keys[: reservoir.admits(keys)][::-1]
        reservoir.add(keys, 2 * keys[:, None])
    assert reservoir.rows()[:, 0].tolist() == (2 * np.sort(np.concatenate(batches))[::-1][:capacity]).tolist()


def test_new_negatives_all_stay():
    rows = top_up(np.full((3, 1), -1), np.arange(10)[:, None], 7, np.random.default_rng(0))[:, 0]
    assert rows[:3].tolist() == [-1] * 3
    assert len(rows) == 7
    assert len(set(rows[3:]) & set(range(10))) == 4


def test_memory_does_not_grow_with_the_photos(photo_path):
    def peak(count):
        samples = [Sample(str(i), photo_path) for i in range(count)]
        job = job_of(samples, PixelCache(3 * 2**20), first_negatives=200, varied_photos=0)
        tracemalloc.start()
        try:
            assert len(random_negatives(job, HogSvm(job).describe)) == 200
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(60) < 1.1 * peak(5)


@given(st.integers(2, 80), st.integers(0, 20), st.booleans())
def test_both_parts_of_the_split_have_people(peopled, empty, video):
    boxes = [[[0, 0, 4, 9]]] * peopled + [None] * empty
    data = Dataset([Sample(str(i), None, found, frame=i if video else None) for i, found in enumerate(boxes)])
    learning, held = hold_out(data, np.random.default_rng(0))
    assert learning.people >= held.people >= 1
    assert sorted([*learning, *held], key=lambda sample: int(sample.name)) == list(data)
    if video:
        assert [sample.frame for sample in held] == list(range(peopled - len(held), peopled))


@given(st.integers(0, 999), st.booleans())
def test_augmentation_keeps_the_scene(photo, seed, grey):
    pixels = photo[340:468, 290:354, 1] if grey else photo[340:468, 290:354]
    varied = augment(pixels, np.random.default_rng(seed))
    assert (varied.dtype, varied.shape[:2]) == (np.uint8, (128, 64))
    before, after = (np.atleast_3d(image).mean(axis=2).ravel() for image in (pixels, varied))
    assert 0.85 < np.corrcoef(before, after)[0, 1] < 1


def test_calibration_recovers_a_known_curve():
    random = np.random.default_rng(0)
    raw = random.normal(40, 2, 20000)
    slope, offset = fit_logistic(raw, random.random(len(raw)) < 1 / (1 + np.exp(-1.5 * (raw - 41))))
    assert (slope, -offset / slope) == (pytest.approx(1.5, rel=0.05), pytest.approx(41, abs=0.05))


def test_calibration_weighs_its_detections():
    raw = np.random.default_rng(0).normal(size=20000)
    right = np.random.default_rng(1).random(len(raw)) < 1 / (1 + np.exp(-2 * raw))
    assert fit_logistic(raw, right, np.where(right, 0.5, 1)) == pytest.approx((2, np.log(0.5)), abs=0.08)


@pytest.mark.parametrize(
    ("credit", "expected"), [(0, [(True, 1), (False, 1)]), (0.5, [(True, 1), (True, 0.5), (False, 1)])]
)
def test_only_a_detection_that_fits_an_ignore_region_gets_credit(credit, expected):
    person, unlabelled, crowd = [0, 0, 41, 100], [100, 0, 41, 100], [200, 0, 300, 300]
    sample = Sample(
        "a", np.zeros((400, 700), np.uint8), np.array([person], float), np.array([unlabelled, crowd], float)
    )
    found = pedcore.Detections([person, unlabelled, [300, 50, 41, 100], [600, 0, 41, 100]], [0.9, 0.8, 0.7, 0.6])
    _, right, weights = _calibration_rows(pedcore.load_model(), Dataset([sample]), [found], credit)
    assert list(zip(right, weights, strict=True)) == expected


@pytest.mark.parametrize("right", [[0, 0, 1, 1], [1, 1, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0]])
def test_calibration_always_rises(right):
    model = pedcore.load_model("hog-svm")
    model = dataclasses.replace(model, calibration=fit_logistic(np.arange(4.0), np.array(right, bool)))
    chances = model.probability(np.arange(4))
    assert (np.diff(chances) > 0).all()
    assert chances.mean() == pytest.approx({0: 1 / 6, 2: 0.5, 4: 5 / 6}[sum(right)], abs=0.01)
