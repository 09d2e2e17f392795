"""Each method against a plain NumPy statement of it, and cases that can be reasoned out."""

import dataclasses
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pedcore
from pedcore import Detections
from pedcore.clustering import NMS, Clustering, MeanShift, Overlap

METHODS = [NMS(), Overlap(min_size=1), MeanShift()]


@st.composite
def scenes(draw, counts=(1, 2, 10, 60, 300)):
    """Boxes that jitter around a few objects of very different sizes."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    count, spread = draw(st.sampled_from(counts)), draw(st.sampled_from([10, 200, 3000]))
    objects = count // 6 + 1
    sizes = np.exp(rng.uniform(2, 5.5, (objects, 1))) * rng.uniform(0.5, 1, (objects, 2))
    boxes = rng.choice(np.hstack([rng.uniform(-spread, spread, (objects, 2)), sizes]), count)
    boxes += rng.uniform(-0.15, 0.15, (count, 4)) * np.tile(boxes[:, 2:], 2)
    return Detections(boxes, rng.uniform(0.01, 1, count), rng.integers(1, 4, count))


def assert_found(found, boxes, scores, votes, atol=1e-9):
    assert_array_equal(found.scores, scores)
    assert_array_equal(found.votes, votes)
    assert_allclose(found.xywh, np.reshape(boxes, (-1, 4)), rtol=0, atol=atol)


@settings(max_examples=150)
@given(scenes(), st.floats(0, 0.99), st.sampled_from(["smaller", "union"]), st.booleans(), st.floats(0, 0.99))
def test_nms_is_its_definition(found, overlap, measure, voting, agreement):
    corners, areas = found.xyxy, found.xywh[:, 2:].prod(axis=1)
    left = np.ones(len(found), bool)
    rows = []
    while left.any():
        best = left.argmax()
        sides = np.minimum(corners[best, 2:], corners[:, 2:]) - np.maximum(corners[best, :2], corners[:, :2])
        shared = sides.clip(0).prod(axis=1)
        iou = shared / (areas + areas[best] - shared)
        taken = left & ((iou if measure == "union" else shared / np.minimum(areas, areas[best])) > overlap)
        box = np.average(found.xywh, 0, found.scores * taken * (iou >= agreement)) if voting else found.xywh[best]
        rows.append((box, found.scores[best], found.votes[taken].sum()))
        left &= ~taken
    assert_found(NMS(overlap, measure, voting, agreement=agreement)(found), *zip(*rows, strict=True))


@given(scenes())
def test_nms_keeps_the_boxes_that_opencv_keeps(found):
    kept = cv2.dnn.NMSBoxes(found.xywh, found.scores, 0, 0.4)
    assert_array_equal(NMS(0.4, "union", voting=False)(found).xywh, found.xywh[kept])


def test_nms_by_hand():
    # The second box has an IoU of 2/3 with the first. The third lies inside it, with an IoU of 1/4.
    found = Detections([[0, 0, 10, 20], [2, 0, 10, 20], [0, 0, 5, 10], [50, 0, 10, 20]], [0.9, 0.3, 0.2, 0.1])
    assert_found(NMS()(found), [[0.5, 0, 10, 20], [50, 0, 10, 20]], [0.9, 0.1], [3, 1])
    assert NMS(measure="union")(found).votes.tolist() == [2, 1, 1]
    assert len(NMS(overlap=1)(found)) == 4


@settings(max_examples=150)
@given(scenes(), st.floats(0, 1), st.integers(1, 4))
def test_overlap_is_its_definition(found, eps, min_size):
    corners, sizes = found.xyxy, found.xywh[:, 2:]
    similar = abs(corners[:, None] - corners).max(axis=2) <= eps * np.minimum(sizes[:, None], sizes).sum(axis=2) / 2
    labels = np.arange(len(found))
    while (labels != (lowest := np.where(similar, labels, len(found)).min(axis=1))).any():
        labels = lowest
    groups = [found[labels == label] for label in np.unique(labels) if (labels == label).sum() >= min_size]

    means = np.reshape([group.xywh.mean(axis=0) for group in groups], (-1, 4))
    counts = np.array([len(group) for group in groups], int)
    start, size = means[:, :2], means[:, 2:]
    inside = ((start[:, None] >= start - eps * size) & ((start + size)[:, None] <= start + (1 + eps) * size)).all(
        axis=2
    )
    weaker = (counts > np.maximum(3, counts[:, None])) | (counts[:, None] < 3)
    kept = np.flatnonzero(~(inside & weaker & ~np.eye(len(groups), dtype=bool)).any(axis=1))
    scores, votes = [groups[i].scores[0] for i in kept], [groups[i].votes.sum() for i in kept]
    assert_found(Overlap(eps, min_size)(found), means[kept], scores, votes)


def test_overlap_by_hand():
    chain = [(10, 10, 50, 100), (21, 12, 50, 100), (33, 15, 52, 104)]  # The ends join only through the middle.
    pair, inside_chain = [(200, 20, 40, 80), (203, 21, 41, 82)], [(20, 30, 20, 40), (22, 31, 20, 40)]
    found = Detections([*chain, *pair, *inside_chain, (400, 0, 50, 100)], [1, 3, 2, 4, 5, 6, 7, 8])
    assert_found(Overlap(min_size=2)(found), [np.mean(pair, axis=0), np.mean(chain, axis=0)], [5, 3], [2, 3])
    assert Overlap()(found).votes.tolist() == [3]


@settings(max_examples=15)
@given(found=scenes(counts=(1, 2, 10, 60)), across=st.sampled_from([1 / 12, 0.3]), scale=st.sampled_from([1.1, 1.3]))
def test_mean_shift_is_its_definition(instruction_set, found, across, scale):
    def bandwidth(points):
        return np.exp(points[:, 2:] * [1, 1, 0]) * [across, 1 / 6, np.log(scale)]

    hits = np.hstack([found.xywh[:, :2] + found.xywh[:, 2:] / 2, np.log(found.xywh[:, 3:])])
    widths, ends, moving = bandwidth(hits), hits.copy(), np.ones(len(hits), bool)
    for step in range(101):
        old = ends[moving]
        kernels = np.exp(-(((hits - old[:, None]) / widths) ** 2).sum(axis=2) / 2)
        kernels *= found.scores / np.sqrt(widths.sum(axis=1))
        ends[moving] = kernels @ (hits / widths) / (kernels @ (1 / widths))
        moving[moving] = (step == 0) | ((((ends[moving] - old) / bandwidth(old)) ** 2).sum(axis=1) > 1e-5)
    left, rows = np.ones(len(hits), bool), []
    while left.any():
        first = left.argmax()
        taken = left & ((((ends - ends[first]) / bandwidth(ends[[first]])) ** 2).sum(axis=1) < 1)
        size = np.exp(ends[first, 2]) * (found.xywh[taken, 2:] / found.xywh[taken, 3:]).mean(axis=0)
        rows.append(([*ends[first, :2] - size / 2, *size], found.scores[first], found.votes[taken].sum()))
        left &= ~taken
    assert_found(MeanShift(across, scale=scale)(found), *zip(*rows, strict=True), atol=0.01)


def test_mean_shift_finds_the_middle_of_two_equal_boxes():
    found = Detections([[0, 0, 40, 96], [6, 0, 40, 96], [500, 0, 40, 96]])
    assert_found(MeanShift()(found), [[3, 0, 40, 96], [500, 0, 40, 96]], [1, 1], [2, 1], atol=0.01)


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_no_boxes(self, method):
        merged = method(Detections([]))
        assert (merged.xywh.shape, merged.scores.shape, merged.votes.shape) == ((0, 4), (0,), (0,))

    @pytest.mark.parametrize("score", [0.5, 0, -3, 1e300, 1e-300])
    @pytest.mark.parametrize("box", [(1, 2, 3, 4), (1, 2, 0, 0), (0.1, 0.2, 0.003, 0.01), (1e9, -1e9, 1e3, 1e6)])
    def test_a_lone_box_stays(self, method, box, score):
        assert_found(method(Detections([box], [score])), box, [score], [1], atol=1e-6)

    def test_equal_boxes_with_negative_scores_merge(self, method):
        assert_found(method(Detections([(1, 2, 30, 40)] * 50, -np.arange(1, 51))), (1, 2, 30, 40), [-1], [50])

    def test_the_input_is_untouched_and_the_method_pickles(self, method):
        found = Detections([[0, 0, 10, 20], [1, 0, 10, 20]], [0.9, 0.3])
        assert pickle.loads(pickle.dumps(method))(found).votes.tolist() == [2]
        assert_found(found, [[0, 0, 10, 20], [1, 0, 10, 20]], [0.9, 0.3], [1, 1])

    def test_bad_input_is_refused(self, method):
        with pytest.raises(TypeError, match="Detections"):
            method(np.zeros((2, 4)))
        spoilt = Detections([[0, 0, 1, 1]])
        spoilt.xywh[0, 0] = np.nan
        with pytest.raises(ValueError, match="finite"):
            method(spoilt)


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        (NMS, "overlap", 65),
        (NMS, "measure", "iou"),
        (NMS, "voting", "no"),
        (NMS, "agreement", -1),
        (NMS, "floor", 2),
        (Overlap, "eps", float("nan")),
        (Overlap, "min_size", 0),
        (Overlap, "min_size", 2.5),
        (MeanShift, "across", 0),
        (MeanShift, "scale", 1),
    ],
)
def test_bad_options_are_named(method, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        method(**{name: value})


def test_names():
    assert [pedcore.Detector("hog-svm", clustering=name).clustering for name in ("nms", "overlap", "meanshift")] == [
        NMS(),
        Overlap(),
        MeanShift(),
    ]
    assert pedcore.Detector(dataclasses.replace(pedcore.load_model("hog-svm"), voting=False)).clustering == NMS(
        voting=False
    )
    with pytest.raises(ValueError, match="'meanshift'"):
        pedcore.Detector(clustering="mean-shift")
    with pytest.raises(TypeError, match="clustering"):
        pedcore.Detector(clustering=NMS)


@pytest.mark.parametrize("name", ["nms", "overlap", "meanshift"])
def test_a_higher_threshold_only_removes_people(photo, name):
    low, high = (pedcore.detect(photo, model="opencv-hog", clustering=name, threshold=t) for t in (0.01, 0.6))
    assert 4 <= len(high) <= 9
    assert_array_equal(high.xywh, low.xywh[low.scores >= 0.6])
    assert ((low.scores > 0) & (low.scores < 1)).all()


def test_a_detector_takes_your_own_method(photo):
    class Best(Clustering):
        def __call__(self, found):
            return found[:1]

    assert len(pedcore.detect(photo, model="opencv-hog", clustering=Best())) == 1


@pytest.mark.parametrize("method", METHODS)
def test_boxes_that_were_scored_again_are_merged_by_their_new_scores(method):
    found = Detections([[0, 0, 40, 100], [2, 0, 40, 100], [300, 0, 40, 100]], [0.9, 0.8, 0.7])
    found.scores = np.array([0.1, 0.5, 0.6])
    merged = method(found)
    assert (merged.scores.tolist(), merged.votes.tolist()) == ([0.6, 0.5], [1, 2])


def test_overlap_can_weigh_boxes_and_keep_nested_clusters():
    boxes = [[0, 0, 100, 200], [4, 0, 100, 200], [30, 50, 20, 40]]
    found = pedcore.Detections(boxes, [0.9, 0.3, 0.2])
    assert Overlap(min_size=1)(found).xywh.tolist() == [[2, 0, 100, 200]]
    merged = Overlap(min_size=1, weighted=True, keep_nested=True)(found)
    np.testing.assert_allclose(merged.xywh, [[1, 0, 100, 200], boxes[2]])
