"""Names, lists and Python filters, and how the scan uses their masks."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pedcore
from filters import definitions as defined
from filters.definitions import scan_of
from pedcore import _core
from pedcore._sliding import Layout
from pedcore.filters import Custom, Magnitude, Random, Saliency, resolve_filter


def brightness(level):
    return level.means(level.grey)


def test_a_list_keeps_what_all_of_it_keeps(photo):
    scan, filters = scan_of(photo), ["saliency", Random(), Custom(brightness, 110)]
    expected = np.logical_and.reduce([resolve_filter(filter).keep(scan) for filter in filters])
    assert expected.any()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(resolve_filter(filters))).keep(scan), expected)
    assert resolve_filter(filters).name == "saliency+random+brightness"
    assert resolve_filter([]) is None


@pytest.mark.parametrize("model", ["opencv-hog", "default"])
@pytest.mark.parametrize("filter", ["entropy", "magnitude", "random", Saliency(discard=0.9)], ids=str)
def test_a_filter_only_removes_windows(photo, model, filter):
    detector = pedcore.Detector(model, filter=filter, min_height=64)
    scan = detector.prepare(photo)
    mask = detector.filter.keep(scan)
    whole, kept = (detector.model.find(scan, each, detector.floor) for each in (None, mask))
    assert len(kept.anchors)
    for actual, expected in zip(kept[:3], whole.where(mask[whole.anchors])[:3], strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("filter", "error", "message"),
    [
        ("salience", ValueError, "filter is 'salience'.*'saliency'"),
        (["saliency", 3], TypeError, "filter is 3"),
        (Magnitude, TypeError, r"Magnitude\(\)"),
        (brightness, TypeError, r"Custom\(function\)"),
    ],
)
def test_a_bad_filter_is_named(filter, error, message):
    with pytest.raises(error, match=message):
        resolve_filter(filter)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Saliency(exact="no"), TypeError, "exact is 'no'; pass True or False"),
        (lambda: Random(regression="no"), TypeError, "regression is 'no'"),
        (lambda: Random(seed=-1), ValueError, f"seed is -1; pass a number from 0 to {2**64 - 1}"),
        (lambda: Magnitude().with_discard(None), TypeError, "discard is None"),
    ],
)
def test_a_bad_setting_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize("name", pedcore.filters.NAMES)
def test_one_detector_cannot_change_the_filter_of_another(name):
    with pytest.raises(AttributeError, match="threshold is read-only"):
        pedcore.Detector(filter=name).filter.threshold = 1


def test_custom_sees_each_levels_windows(photo):
    part = photo[:200, :150]
    scan = scan_of(part, Layout(padding=(10, 20)))
    expected = defined.window_scores(part, scan, lambda grey: grey, np.mean)
    np.testing.assert_allclose(Custom(brightness).scores(scan), expected, rtol=1e-6)
    green = Custom(lambda level: level.means(level.image[..., 1])).scores(scan)
    assert green[0] == pytest.approx(part[:108, :54, 1].mean())


def test_custom_takes_flags_and_grey_images():
    left = Custom(lambda level: np.broadcast_to(level.x < level.image.shape[2], level.shape))
    kept = pedcore.windows(np.zeros((200, 200), np.uint8), filter=left)
    assert set(kept.xywh[:, 0]) == {0}


@pytest.mark.parametrize("discard", [0, 0.3, 0.9])
def test_custom_discards_the_lowest_of_each_image(photo, discard):
    scan = scan_of(photo)
    scores, mask = Custom(brightness).scores(scan), Custom(brightness).with_discard(discard).keep(scan)
    assert 1 - mask.mean() == pytest.approx(discard, abs=1e-3)
    assert scores[mask].min() > scores[~mask].max(initial=0)


@pytest.mark.parametrize(
    ("score", "error", "message"),
    [
        (lambda level: np.zeros(level.shape[::-1]), ValueError, "returned shape"),
        (lambda level: np.full(level.shape, np.nan), ValueError, "returned NaN"),
        (lambda level: None, TypeError, "returned dtype object"),
        (lambda level: level.means(level.image), ValueError, "values has shape"),
    ],
)
def test_a_custom_filters_mistakes_are_named(photo, score, error, message):
    with pytest.raises(error, match=message):
        pedcore.windows(photo, filter=Custom(score))


@given(st.integers(1, 400), st.integers(1, 400), st.sampled_from([1, 3, 4, 8, 40]), st.integers(0, 40))
def test_the_cover_holds_each_wanted_window_once(columns, rows, stride, blobs):
    pyramid = _core.Pyramid(
        (32, 64), [(32 + (columns - 1) * stride, 64 + (rows - 1) * stride)], (stride, stride), (0, 0)
    )
    random, mask, covered = (
        np.random.default_rng(blobs),
        np.zeros((rows, columns), bool),
        np.zeros((rows, columns), int),
    )
    for x, y, width, height in random.integers((0, 0, 1, 1), (columns, rows, 20, 20), (blobs, 4)):
        mask[y : y + height, x : x + width] = True
    for _, x, y, width, height in _core.cover_mask(pyramid, mask.ravel()):
        assert mask[y : y + height, x : x + width].any()
        assert (x + width <= columns) & (y + height <= rows)
        covered[y : y + height, x : x + width] += 1
    assert (covered[mask] == 1).all()
    assert covered.max() <= 1


def test_the_cover_splits_distant_windows_and_joins_near_ones():
    pyramid, mask = _core.Pyramid((64, 128), [(856, 920)], (8, 8), (0, 0)), np.zeros((100, 100), bool)
    mask[2:4, 2:4] = mask[2:4, 6:8] = mask[90:92, 80:82] = True
    assert sorted(_core.cover_mask(pyramid, mask.ravel())) == [[0, 2, 2, 6, 2], [0, 80, 90, 2, 2]]
