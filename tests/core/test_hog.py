"""HOG, linear scoring and the scan loop."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pedcore import _core, features


def test_a_crop_equals_opencv(photo, instruction_set):
    crop = np.ascontiguousarray(photo[210:338, 455:519, 1])
    np.testing.assert_allclose(features.hog(crop), cv2.HOGDescriptor().compute(crop), atol=1e-5)


def test_a_step_edge_fills_its_bins_and_a_quarter_turn_moves_it():
    edge = np.zeros((16, 16), np.uint8)
    edge[8:] = 200
    assert np.flatnonzero(features.hog(edge).reshape(4, 9).sum(axis=0) > 1e-4).tolist() == [4]  # 90 degrees
    assert np.flatnonzero(features.hog(edge.T).reshape(4, 9).sum(axis=0) > 1e-4).tolist() == [0, 8]  # 10 and 170


def test_the_order_of_the_channels_changes_nothing():
    crop = np.random.default_rng(0).integers(3, size=(32, 32, 3), dtype=np.uint8) * 100  # Full of ties.
    for order in itertools.permutations(range(3)):
        np.testing.assert_array_equal(features.hog(crop[..., list(order)]), features.hog(crop))


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_a_batch_equals_its_crops(photo, threads):
    crops = [photo[y : y + 128, x : x + 64] for y in range(0, 400, 50) for x in range(0, 700, 70)]
    np.testing.assert_array_equal(features.hog_batch(crops, threads=threads), [features.hog(crop) for crop in crops])
    assert features.hog_batch(np.zeros((0, 128, 64), np.uint8)).shape == (0, 3780)


def test_a_list_of_crops_may_mix_their_forms(photo):
    crop = photo[200:328, 480:544]
    crops = [crop, crop.astype(np.uint16) * 257, crop / 255, Image.fromarray(crop).quantize()]
    np.testing.assert_array_equal(features.hog_batch(crops), [features.hog(crop) for crop in crops])


def test_crops_of_the_wrong_size_are_named():
    with pytest.raises(ValueError, match=r"77x101.*multiples of 8"):
        features.hog(np.zeros((101, 77), np.uint8))
    with pytest.raises(ValueError, match="differ in shape"):
        features.hog_batch([np.zeros((16, 16), np.uint8), np.zeros((24, 16), np.uint8)])


def test_the_picture_has_bars_along_the_edge_where_the_edge_is():
    crop = np.zeros((48, 32), np.uint8)
    crop[12:] = 200
    picture = features.hog_picture(features.hog(crop), (32, 48), cell=11)
    assert picture.shape == (66, 44)
    np.testing.assert_array_equal(features.hog_picture([*features.hog(crop), -3], (32, 48), cell=11), picture)
    assert picture.sum(axis=1).argmax() == 16
    assert picture[16].min() > 100
    assert not picture[44:].any()


@given(seed=st.integers(0, 999), share=st.floats(0.001, 0.9), spiky=st.booleans())
def test_the_first_pass_in_bytes_loses_no_hit(photo, instruction_set, seed, share, spiky):
    rng = np.random.default_rng(seed)
    hog = _core.Hog((24, 32))
    weights = rng.standard_cauchy(hog.length) if spiky else rng.choice([-1.0, 1.0], hog.length)
    stripes = np.tile(rng.integers(2, size=(90, 1), dtype=np.uint8) * 255, (1, 100))  # Blocks with a few large values.
    image = _core.Image(np.hstack([photo[200:290, 400:600, 0], stripes]))
    pyramid = _core.Pyramid(hog.window, [image.size], (4, 8), (4, 0))
    scorer = _core.LinearScorer(hog, weights, 0.5)
    _, scores, _ = _core.scan(image, pyramid, scorer, None, -np.inf, 1)
    expected = hog.describe(image, pyramid, None, 1) @ weights + 0.5
    np.testing.assert_allclose(scores, expected, atol=1e-5 * abs(weights).max())
    threshold = np.sort(scores)[int(len(scores) * (1 - share))]
    numbers, _, _ = _core.scan(image, pyramid, scorer, None, threshold, 1)
    np.testing.assert_array_equal(numbers, np.flatnonzero(scores >= threshold))


@given(seed=st.integers(0, 999), threads=st.sampled_from([1, 2, 7]), stride=st.sampled_from([4, 8, 12]))
def test_a_mask_and_threads_change_no_score(photo, seed, threads, stride):
    rng = np.random.default_rng(seed)
    hog, image = _core.Hog(), _core.Image(photo[..., 1])
    scorer = _core.LinearScorer(hog, rng.normal(size=hog.length), 0)
    pyramid = _core.Pyramid(hog.window, [(500, 420), (60, 100), (200, 150)], (stride, stride), (8, 8))
    boxes = pyramid.boxes(np.arange(pyramid.windows), image.size, (0, 0, 1, 1))[:, None, :2]
    mask = (abs(boxes - rng.uniform(0, 600, (4, 2))).max(axis=2) < rng.uniform(5, 90, 4)).any(axis=1)
    _, scores, _ = _core.scan(image, pyramid, scorer, None, -np.inf, 1)
    numbers, masked_scores, _ = _core.scan(image, pyramid, scorer, mask, -np.inf, threads)
    np.testing.assert_array_equal(numbers, np.flatnonzero(mask))
    np.testing.assert_array_equal(masked_scores, scores[mask])


def test_more_bins_than_the_limit_are_refused():
    assert _core.Hog((16, 16), bins=1024).length == 4096
    for bins in (0, 1025, 200_000):
        with pytest.raises(ValueError, match=f"{bins} bins; pass from 1 to 1024"):
            _core.Hog((16, 16), bins=bins)
