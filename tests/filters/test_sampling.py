import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import pedcore
from filters.definitions import scan_of
from pedcore import _core
from pedcore._sliding import Layout
from pedcore.filters import Random, sample_size


@pytest.fixture(scope="module")
def scan(photo):
    return scan_of(photo)


def test_sample_size_known_answers():
    assert sample_size(15_000, 50, 0.95) == 898
    assert sample_size(1000, 50, 0.95) == 59
    assert [sample_size(*case) for case in [(0, 5, 0.9), (3, 5, 0.9), (10, 1, 0.999), (10, 1, 1)]] == [0, 1, 10, 10]


@given(st.integers(1000, 10**6), st.integers(10, 500), st.floats(0.01, 0.999))
def test_sample_size_is_the_least_that_gives_the_confidence(windows, good, confidence):
    count, bad_share = sample_size(windows, good, confidence), 1 - good / windows
    assert bad_share**count <= (1 - confidence) * (1 + 1e-9)
    assert bad_share ** (count - 1) > (1 - confidence) * (1 - 1e-9)


@pytest.mark.parametrize("discard", [0, 0.25, 0.3, 0.5, 0.86, 1])
def test_exact_keeps_the_share_rounded_up(scan, discard):
    kept = Random(discard=discard, exact=True).keep(scan).sum()
    assert kept == math.ceil(round((1 - discard) * len(scan.grid), 6))


def test_exact_settles_ties_between_draws_as_its_scores_do(photo):
    scan = scan_of(photo, Layout(stride=4))
    draws = np.sort(_core.random_filter(len(scan.grid), 0, 1))
    ties = np.flatnonzero(np.diff(draws) == 0)[:5]
    assert len(ties) == 5
    for rank in ties:
        filter = Random(discard=(rank + 1.5) / len(draws), exact=True)
        np.testing.assert_array_equal(filter.keep(scan), filter.scores(scan) >= np.float32(filter.threshold))
        assert filter.keep(scan).sum() == len(draws) - rank - 1


def test_confidence_keeps_the_bound_and_finds_a_person_that_often(scan):
    masks = np.array([Random(confidence=0.8, seed=seed).keep(scan) for seed in range(300)])
    assert set(masks.sum(axis=1)) == {sample_size(len(scan.grid), 50, 0.8)}
    assert masks[:, 1000:1050].any(axis=1).mean() == pytest.approx(0.8, abs=0.06)


def test_draws_are_even_and_independent():
    first, second = (_core.random_filter(1_200_000, seed, 2) for seed in (0, 1))
    assert np.abs(np.histogram(first, 20, (0, 1))[0] / 60_000 - 1).max() < 0.02
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.005
    for lag in (1, 2, 16, 73, 2048):
        assert abs(np.corrcoef(first[lag:], first[:-lag])[0, 1]) < 0.005


@pytest.mark.parametrize("exact", [False, True])
def test_the_seed_alone_picks_the_windows(instruction_set, photo, scan, exact):
    filter = Random(discard=0.7, seed=5, exact=exact)
    mask = filter.keep(scan)
    assert mask.mean() == pytest.approx(0.3, abs=0.01)
    np.testing.assert_array_equal(mask, filter.scores(scan_of(photo[::-1], threads=2)) >= np.float32(0.7))
    others = np.array([Random(discard=0.7, seed=seed, exact=exact).keep(scan) for seed in range(6, 106)])
    assert (mask != others).mean() == pytest.approx(2 * 0.3 * 0.7, abs=0.03)


def blocks_of(scan, values, side):
    """Return every square of neighbouring windows, one to a row."""
    levels = [level for level in scan.grid.pyramid.levels if min(level.grid) >= side]
    planes = [values[level.first :][: level.windows].reshape(level.grid[::-1]) for level in levels]
    return np.concatenate([sliding_window_view(plane, (side, side)).reshape(-1, side**2) for plane in planes])


@given(discard=st.floats(0, 1, width=32), seed=st.integers(0, 2**64 - 1))
def test_every_block_of_windows_keeps_its_share(scan, discard, seed):
    mask = Random(discard=discard, seed=seed).keep(scan)
    for side in (2, 4):
        kept, share = blocks_of(scan, mask, side).sum(axis=1), (1 - discard) * side**2
        assert math.floor(share) <= kept.min() <= kept.max() <= math.ceil(share)


def test_half_of_the_windows_is_a_chessboard(scan):
    assert set(map(tuple, blocks_of(scan, Random().keep(scan), 2).tolist())) == {(0, 1, 1, 0), (1, 0, 0, 1)}


def test_every_window_has_the_same_chance(photo):
    scan = scan_of(photo[:200, :150])
    chances = np.mean([Random(discard=0.6, seed=seed).keep(scan) for seed in range(2000)], axis=0)
    np.testing.assert_allclose(chances, 0.4, atol=0.05)


def test_the_highest_draw_stays_under_one(scan, monkeypatch):
    monkeypatch.setattr(_core, "random_filter", lambda count, *_: np.full(count, 1 - 2**-24, np.float32))
    assert not Random(discard=1).keep(scan).any()


@pytest.mark.parametrize("layout", [Layout(), Layout((32, 64), (6.16, 8, 19.68, 48), (8, 8), stride=4)])
def test_regression_moves_windows_onto_people(data_dir, layout):
    def on_target(scan, mask, people):
        boxes = scan.grid.boxes(np.flatnonzero(mask))[:, None]
        distance = np.abs(boxes[..., :2] + boxes[..., 2:] / 2 - people[:, :2] - people[:, 2:] / 2).max(axis=2)
        return ((distance < people[:, 3] / 12) & (np.abs(np.log(boxes[..., 3] / people[:, 3])) < 0.1)).sum()

    counts = np.zeros(2)
    for sample in pedcore.load_dataset(data_dir / "inria/Test")[::12]:
        scan = scan_of(sample.image, layout, 128)
        plain, moved = (Random(discard=0.9, regression=option).keep(scan) for option in (False, True))
        assert moved.sum() <= plain.sum()
        counts += [on_target(scan, mask, sample.boxes) for mask in (plain, moved)]
    assert counts[1] > 2 * counts[0] > 0


@pytest.mark.parametrize("shape", [(1, 1), (101, 77), (128, 64)])
def test_tiny_images(shape):
    for filter in (Random(0, regression=True), Random(0, exact=True), Random(confidence=0.9)):
        assert len(pedcore.windows(np.zeros(shape, np.uint8), filter=filter)) == (shape == (128, 64))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 0.9, "discard": 0.5}, "without threshold or discard"),
        ({"confidence": 95}, "confidence is 95"),
        ({"seed": -1}, "seed is -1"),
        ({"threshold": 2}, "threshold is 2"),
        ({"good_windows": 0}, "good_windows is 0"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Random(**options)
