"""The coarse-to-fine search, beside the levels that it is made of."""

import dataclasses
import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pedcore
from pedcore.boxes import overlaps
from pedcore.filters import Custom
from pedcore.models.search import SearchSettings

MODEL = pedcore.load_model()


def with_settings(**changes):
    return dataclasses.replace(MODEL, settings=dataclasses.replace(MODEL.settings, **changes))


def refined(picture, **changes):
    """The share of the fine level that is computed."""
    scan = pedcore.Detector(with_settings(**changes)).prepare(picture)
    plan = scan.grid.search.plan(scan.grid.size)
    return MODEL.network.find(scan.image, scan.grid.size, plan, None, None, -6, 1)[4]


def crowd_of(photo, width, height):
    """A 1080p picture tiled with one walker, and how many it holds."""
    tile = cv2.resize(photo[362:522, 312:402], (width, height), interpolation=cv2.INTER_AREA)
    return np.tile(tile, (1080 // height, 1920 // width, 1)), (1080 // height) * (1920 // width)


@pytest.fixture(scope="module")
def far(photo):
    """The street with people of about 30 pixels, on a lawn of 640x480."""
    picture = np.tile(photo[-60:, :160], (8, 4, 1))
    picture[100:330, 150:457] = cv2.resize(photo, (307, 230), interpolation=cv2.INTER_AREA)
    return picture


def test_the_fine_level_finds_people_too_small_for_the_coarse_one(far):
    found, whole = pedcore.detect(far), pedcore.detect(far, min_height=32)
    assert len(pedcore.detect(far, with_settings(zooms=(0.5,)))) <= 3
    assert len(whole) == 6
    assert (overlaps(whole.xywh, found.xywh).max(axis=1) > 0.7).all()


def test_a_fine_level_that_covers_everything_equals_a_search_at_its_zoom(far):
    everywhere = with_settings(context=4096, small=4096)
    found, whole = pedcore.detect(far, everywhere), pedcore.detect(far, min_height=40 / 1.25, max_height=150)
    np.testing.assert_allclose(found.xywh, whole.xywh)
    np.testing.assert_array_equal(found.scores, whole.scores)


def test_a_third_level_looks_closer_still(far):
    farther = np.pad(cv2.resize(far, (400, 300), interpolation=cv2.INTER_AREA), [(90, 90), (120, 120), (0, 0)], "edge")
    found = pedcore.detect(farther, with_settings(zooms=(0.6, 1.2, 2.4)))
    in_two = pedcore.detect(farther, with_settings(zooms=(0.6, 1.2)))
    assert len(found) == len(in_two) == 6
    assert found.scores.mean() > in_two.scores.mean() + 0.05


def test_the_budget_bounds_the_fine_level(photo):
    shares = [refined(photo, budget=budget, likely_logit=20, proposal_logit=-20) for budget in (0, 0.1, 0.3)]
    assert shares[0] == 0
    assert 0.08 < shares[1] < 0.2
    assert 0.25 < shares[2] < 0.45


def test_the_parts_of_large_people_get_fewer_closer_looks(data_dir, far):
    photos = sorted((data_dir / "coco/images").iterdir())[:30]
    assert sum(map(refined, photos)) < sum(refined(path, part_penalty=0) for path in photos)
    assert refined(far, part_penalty=20) == refined(far, part_penalty=0) > 0


def test_a_proposal_pays_for_its_area_unless_it_is_small(photo, far):
    assert refined(photo, area_penalty=20) < refined(photo, area_penalty=0)
    assert len(pedcore.detect(far, with_settings(area_penalty=20))) == 6


TOO_SMALL = pytest.mark.xfail(strict=True, reason="0 of 600: min_height=40 finds them, in 2.6 times the time")


@pytest.mark.parametrize("pitch", [pytest.param((48, 72), marks=TOO_SMALL), (64, 108), (80, 135)])
def test_a_dense_crowd_is_counted(photo, pitch):
    picture, people = crowd_of(photo, *pitch)
    assert 0.9 * people <= len(pedcore.detect(picture)) <= people


@pytest.mark.parametrize("height", [56, 90])
def test_a_crowd_of_small_people_on_a_plain_ground_is_counted(photo, height):
    person = cv2.resize(photo[365:520, 325:390], (height * 65 // 155, height), interpolation=cv2.INTER_AREA)
    picture, random = np.full((1080, 1920, 3), 150, np.uint8), np.random.default_rng(0)
    places = list(itertools.product(range(0, 990, height * 11 // 10), range(0, 1860, height * 8 // 10)))
    for y, x in places + random.integers(height // 9, size=(len(places), 2)):
        picture[y : y + height, x : x + person.shape[1]] = person
    assert 0.9 * len(places) <= len(pedcore.detect(picture)) <= len(places)


def test_a_crowd_gate_that_is_wrong_adds_no_confidence(far):
    gates = [gate if gate.guides else gate._replace(bias=2**29) for gate in MODEL.gates]
    half = far[:, 400:]  # One person, where the bonus needs several.
    found = pedcore.detect(half, dataclasses.replace(MODEL, gates=gates), threshold=0.1)
    plain = pedcore.detect(half, dataclasses.replace(with_settings(crowd_bonus=0), gates=gates), threshold=0.1)
    assert len(found)
    np.testing.assert_array_equal(found.scores, plain.scores)


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from([0.02, 0.3, 0.9]))
def test_only_kept_anchors_report(far, seed, share):
    scan = pedcore.Detector().prepare(far)
    mask = np.random.default_rng(seed).random(len(scan.grid)) < share
    found = MODEL.find(scan, mask, -6)
    assert mask[found.anchors].all()
    assert share < 0.3 or found.scores.max() > 0


def test_a_filter_keeps_the_fine_level_out_of_what_it_discards(far):
    left = Custom(lambda level: np.broadcast_to((level.x + 12) * level.scale < 320, level.shape))
    everyone = pedcore.detect(far)
    expected = everyone[everyone.xywh[:, 0] < 300]
    found = pedcore.detect(far, filter=left)
    assert 0 < len(found) == len(expected) < len(everyone)


def test_a_filter_that_discards_the_finest_head_keeps_what_the_others_find(photo):
    large = Custom(lambda level: np.full(level.shape, level.scale > 2.5))
    lawn = np.tile(photo[-60:, :160], (8, 4, 1))
    lawn[100:292, 200:308] = cv2.resize(photo[362:522, 312:402], (108, 192))
    in_one_level = pedcore.detect(lawn, with_settings(zooms=(0.5,)), filter=large)
    found = pedcore.detect(lawn, filter=large)
    assert len(found) == 1
    np.testing.assert_array_equal(found.xywh, in_one_level.xywh)


def test_the_threshold_changes_no_box(far):
    found, faint = pedcore.detect(far, clustering=None), pedcore.detect(far, clustering=None, threshold=0.001)
    np.testing.assert_array_equal(found.xywh, faint[faint.scores >= 0.5].xywh)


def test_settings_travel_with_the_file(far, tmp_path):
    model = dataclasses.replace(
        with_settings(zooms=(0.7, 1.5), context=np.float32(50)), clusterings={"nms": {"overlap": 0.3}}
    )
    model.save(tmp_path / "own.npz")
    loaded = pedcore.load_model(tmp_path / "own.npz")
    assert loaded.settings == model.settings != MODEL.settings
    assert pedcore.Detector(loaded).clustering.overlap == 0.3


@pytest.mark.parametrize(
    "wrong",
    [{"zooms": ()}, {"zooms": (1, 0.5)}, {"zooms": (1, 99)}, {"shrink": 1}, {"handover": 900}, {"context": np.nan}],
    ids=str,
)
def test_unsound_settings_are_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong)).removesuffix("s")):
        SearchSettings(**wrong)


def test_a_moving_crowd_on_a_fixed_camera_stays_counted(photo):
    """One level at the nominal zoom would be faster, and would lose most of them."""
    picture, _ = crowd_of(photo, 56, 98)
    watch = pedcore.Detector(filter="motion").for_stream()
    counts = [len(watch(np.roll(picture[:490, :952], 4 * step, 1))) for step in range(12)]
    assert min(counts) >= 0.75 * 5 * 17
