import dataclasses
import logging

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pedcore
from network.reference import run
from pedcore.boxes import overlaps

MODEL = pedcore.load_model()


def assert_same_hits(hits, expected):
    assert len(expected.anchors)
    for ours, theirs in zip(hits[:3], expected[:3], strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.fixture(scope="module")
def walker(photo):
    """One person, 142 pixels tall, at (51, 22)."""
    return photo[350:540, 280:440]


def test_hits_are_the_decoded_cells_of_the_reference(walker):
    maps, boxes, logits = run(MODEL, walker), [], []
    for stride in (8, 16, 32, 64):
        cells = maps[f"out{stride}"].astype(float)
        centres = (np.dstack(np.indices(cells.shape[:2])[::-1]) + 0.5 + cells[..., 1:3]) * stride
        sides = 4 * stride * np.exp(np.minimum(cells[..., 3:], 4))
        boxes += [np.dstack([centres - sides / 2, sides]).reshape(-1, 4)]
        logits += [cells[..., 0].ravel()]
    boxes, logits = np.concatenate(boxes), np.concatenate(logits)
    scan = pedcore.Detector(min_height=40).prepare(walker)
    hits = dataclasses.replace(MODEL, gates=()).find(scan, None, -6)
    assert len(scan.grid) == len(logits)
    np.testing.assert_array_equal(hits.anchors, np.flatnonzero(logits >= -6))
    np.testing.assert_allclose(hits.xywh, boxes[hits.anchors], atol=1e-4)
    np.testing.assert_array_equal(hits.scores, logits[hits.anchors])
    assert (overlaps(hits.xywh, scan.grid.boxes(hits.anchors)).diagonal()[hits.scores > 0] > 0.1).all()


def test_gates_lose_only_faint_hits(photo):
    scan = pedcore.Detector(min_height=45).prepare(photo)
    hits, everything = MODEL.find(scan, None, -3), dataclasses.replace(MODEL, gates=()).find(scan, None, -3)
    assert_same_hits(hits, everything)
    blind = dataclasses.replace(MODEL, gates=[gate._replace(bias=-(10**7)) for gate in MODEL.gates])
    assert not len(blind.find(scan, None, -3).anchors)


@pytest.mark.parametrize("min_height", [45, None])
def test_results_do_not_depend_on_the_instruction_set_or_the_threads(photo, instruction_set, min_height):
    part = photo[130:540, 200:520]
    found = pedcore.detect(part, min_height=min_height, threads=3)
    pedcore._core.cap_instruction_set(pedcore._core.instruction_sets()[-1])
    expected = pedcore.detect(part[..., ::-1], min_height=min_height, threads=1)
    assert len(expected) == 4
    np.testing.assert_array_equal(found.xywh, expected.xywh)
    np.testing.assert_array_equal(found.scores, expected.scores)


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([0.002, 0.1, 0.9]), st.sampled_from([1, 4]))
def test_at_one_zoom_a_mask_only_takes_detections_away(walker, seed, share, enlarged):
    image = cv2.resize(walker, None, fx=enlarged, fy=enlarged)
    scan = pedcore.Detector(min_height=40).prepare(image)
    everything = MODEL.find(scan, None, -6)
    mask = np.random.default_rng(seed).random(len(scan.grid)) < share
    mask[everything.anchors[seed % len(everything.anchors)]] = True
    assert_same_hits(MODEL.find(scan, mask, -6), everything.where(mask[everything.anchors]))


def test_a_picture_that_is_searched_in_bands_has_the_hits_of_one_that_is_not(photo):
    tall = np.tile(photo[:512, :704], (8, 1, 1))  # The network is the same every 64 pixels, and sees under 600 away.
    detector = pedcore.Detector(min_height=40, max_height=200, clustering=None)
    banded, whole = detector(tall), detector(tall[:2048])
    banded, whole = (found[found.xyxy[:, 3] < 1300] for found in (banded, whole))
    assert len(whole) > 50
    np.testing.assert_array_equal(banded.scores, whole.scores)
    np.testing.assert_allclose(banded.xywh, whole.xywh, atol=1e-9)


@pytest.mark.parametrize(("enlarged", "min_height"), [(1, None), (4, None), (3, 40), (6, 40), (12, 48), (20, None)])
def test_a_person_who_fills_the_picture_gets_one_box_that_fits(walker, enlarged, min_height):
    found = pedcore.detect(cv2.resize(walker, None, fx=enlarged, fy=enlarged), min_height=min_height)
    assert len(found) == 1
    assert overlaps(found.xywh / enlarged, np.array([[51.0, 22, 53, 142]])) > 0.75


def test_boxes_well_outside_the_stated_heights_are_left_out(photo):
    assert len(pedcore.detect(photo)) == 6
    assert pedcore.detect(photo, min_height=140).xywh[:, 3].tolist() == [pytest.approx(142, abs=10)]
    assert len(pedcore.detect(photo, max_height=90)) == 5


@pytest.mark.parametrize("form", ["box", "polygon", "mask"])
def test_a_region_keeps_just_the_people_centred_in_it(photo, form):
    everyone = pedcore.detect(photo)
    for index, (x, y) in enumerate((everyone.xywh[:, :2] + everyone.xywh[:, 2:] / 2).astype(int)):
        mask = np.zeros(photo.shape[:2], bool)
        mask[y - 4 : y + 5, x - 4 : x + 5] = True
        roi = {"box": (x - 4, y - 4, 9, 9), "polygon": [(x - 12, y + 5), (x, y - 9), (x + 12, y + 5)], "mask": mask}[
            form
        ]
        found = pedcore.detect(photo, roi=roi)
        assert len(found) == 1
        assert overlaps(found.xywh, everyone.xywh[[index]]) > 0.8
    assert not len(pedcore.detect(photo, roi=(x + 8, y - 50, 30, 100)))


@pytest.mark.parametrize("min_height", [None, 40])
@pytest.mark.parametrize("enlarged", [1, 2, 4])
def test_a_small_region_does_not_cut_a_large_person(photo, walker, enlarged, min_height):
    picture, person = np.tile(photo[-60:, :96], (14, 11, 1)), cv2.resize(walker, None, fx=enlarged, fy=enlarged)
    picture[40 : 40 + len(person), 200 : 200 + person.shape[1]] = person
    [box] = pedcore.detect(picture, min_height=min_height).xywh
    x, y = box[:2] + box[2:] / 2
    found = pedcore.detect(picture, min_height=min_height, roi=(x - 15, y - 15, 30, 30))
    assert len(found) == 1
    assert overlaps(found.xywh, box[None]) > 0.85
    # Cut to the region and its margin, the upper body would be centred in it.
    assert not len(pedcore.detect(picture, min_height=min_height, roi=(box[0], box[1], box[2], 0.35 * box[3])))


def test_options_of_windows_are_said_to_have_no_effect(photo, caplog):
    with caplog.at_level(logging.WARNING, "pedcore"):
        pedcore.models.network._warn_unused.cache_clear()
        found = pedcore.detect(photo, scale=1.3, stride=16)
    assert "scale has no effect" in caplog.text
    assert "stride has no effect" in caplog.text
    np.testing.assert_array_equal(found.xywh, pedcore.detect(photo).xywh)


@pytest.mark.parametrize("shape", [(1, 100_000), (9000, 9000)])
def test_a_search_past_the_limit_is_refused(shape):
    with pytest.raises(ValueError, match=r"past the limit.*larger min_height"):
        pedcore.detect(np.broadcast_to(np.uint8(0), shape), min_height=5)


def test_a_thin_picture_is_not_enlarged_past_the_limit():
    assert not len(pedcore.detect(np.zeros((2, 40_000), np.uint8)))


def test_a_low_max_height_raises_the_zoom(photo):
    street = np.tile(photo[:300], (8, 5, 1))  # Five people of 65 to 88 pixels in each tile.
    assert len(pedcore.detect(street, max_height=90)) >= 195 > len(pedcore.detect(street))
