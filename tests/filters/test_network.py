"""The still-image filters on the network's cells."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pedcore
from pedcore.evaluation import ideal_recall
from pedcore.filters import Custom, Entropy, Magnitude, Random, Saliency

MAP_FILTERS = [
    *(kind(exact=exact) for kind in (Entropy, Magnitude, Saliency) for exact in (False, True)),
    *(Saliency(rule=rule) for rule in ("area", "mean", "sum")),
]
each_filter = pytest.mark.parametrize("filter", MAP_FILTERS, ids=repr)


@pytest.fixture(scope="module")
def held_out(data_dir):
    """Some of the everyday photos that no threshold was fitted on."""
    data = pedcore.load_dataset(data_dir / "coco/people.json", images=data_dir / "coco/images")
    data = data[sorted(range(len(data)), key=lambda index: data[index].name)[1::4]]
    detector = pedcore.Detector(threshold=0.001)
    return data, detector, [detector.prepare(sample.image) for sample in data]


@each_filter
@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 200), st.integers(1, 200), st.floats(0, 1))
def test_keep_is_the_scores_at_any_threshold(photo, filter, width, height, share):
    scan = pedcore.Detector().prepare(photo[200 : 200 + height, 230 : 230 + width])
    scores = filter.scores(scan)
    tied = np.quantile(scores, share, method="lower")
    settings = {name: value for name, value in vars(filter).items() if name in ("exact", "rule")}
    others = [type(filter)(float(at), **settings) for at in (tied, np.nextafter(tied, np.inf), -1, 1e9)]
    for other in (filter, filter.with_discard(share), *others):
        np.testing.assert_array_equal(other.keep(scan), scores >= np.float32(other.threshold))


@each_filter
def test_discard_drops_that_share_of_the_cells(held_out, filter):
    scores = np.concatenate([filter.scores(scan) for scan in held_out[2][::2]])
    for discard in (0.9,) if vars(filter).get("rule") == "sum" else (0.2, 0.5, 0.8):
        assert np.mean(scores < filter.with_discard(discard).threshold) == pytest.approx(discard, abs=0.05)


def test_each_default_drops_a_fifth_of_the_cells_and_costs_little(held_out):
    data, detector, scans = held_out

    def precision(masks):
        found = [
            detector.conclude(scan.grid, detector.model.find(scan, mask, detector.floor))
            for scan, mask in zip(scans, masks, strict=True)
        ]
        return pedcore.evaluate(data, found, aspect=None, progress=False).average_precision

    whole = precision([np.ones(len(scan.grid), bool) for scan in scans])
    for filter, least in ((Saliency(), 0.4), (Entropy(), 0.25), (Magnitude(), 0.2), (Random(), 0.45)):
        masks = [filter.keep(scan) for scan in scans]
        assert 1 - np.concatenate(masks).mean() >= least, filter
        assert precision(masks) >= whole - 0.015, filter


@pytest.mark.parametrize("kind", [Entropy, Magnitude, Random, Saliency])
def test_a_name_its_object_and_its_threshold_mean_the_same(photo, kind):
    forms = kind.__name__.lower(), kind(), kind(kind().threshold), kind(discard=kind().discard)
    boxes = [pedcore.Detector(filter=form).candidates(photo).xywh for form in forms]
    assert 0 < len(boxes[0]) < pedcore.Detector().candidates(photo).total
    assert all(np.array_equal(boxes[0], other) for other in boxes[1:])


def test_a_sample_by_confidence_finds_the_people(photo):
    counts = [len(pedcore.detect(photo, filter=Random(confidence=0.95, seed=seed))) for seed in range(5)]
    assert np.mean(counts) >= 0.8 * len(pedcore.detect(photo))


@pytest.mark.parametrize("size", [(768, 576), (333, 251), (2304, 1728)], ids=str)
def test_a_custom_filter_sees_the_picture_under_each_cell(size):
    picture = cv2.resize(np.array([[0, 255]], np.uint8), size, interpolation=cv2.INTER_NEAREST)
    detector = pedcore.Detector(filter=Custom(lambda level: level.means(level.grey), threshold=255))
    kept, everything = (each.candidates(picture).xywh for each in (detector, pedcore.Detector()))
    assert (kept[:, 0] > size[0] / 2 - kept[:, 2] / 24).all()
    assert len(kept) >= np.count_nonzero(everything[:, 0] > size[0] / 2 + everything[:, 2] / 12) > 100


def test_ideal_recall_counts_people_of_any_shape_under_kept_cells():
    lying, standing, filling = [20, 400, 260, 50], [500, 100, 30, 90], [330, 0, 310, 480]
    data = pedcore.Dataset.from_lists([np.zeros((480, 640), np.uint8)], [[lying, standing, filling]])
    left = Custom(lambda level: np.broadcast_to((level.x + 12) * level.scale < 300, level.shape))
    assert ideal_recall(data, pedcore.Detector()).recall == 1
    assert ideal_recall(data, pedcore.Detector(filter=left)).recall == pytest.approx(1 / 3)
