import dataclasses
import itertools

import cv2
import numpy as np
import pytest

import pedcore
from pedcore.boxes import overlaps

DETECTOR = pedcore.Detector(min_height=60, threshold=0.3)


@pytest.fixture(scope="module")
def shot(photo):
    """shot(x) is a lawn with sensor noise, and with a person at x."""
    random = np.random.default_rng(0)

    def make(x=None, noise=3):
        scene = photo[-241:, :323].astype(float)
        if x is not None:
            scene[60:220, x : x + 70] = photo[362:522, 322:392]
        return (scene + random.normal(0, noise, scene.shape)).clip(0, 255).astype(np.uint8)

    return make


def watched_shares(frames, detector=DETECTOR):
    """Check that each frame has the people of a fresh search, and return the share of the work done on each."""
    watch, shares = detector.replace(filter="motion").for_stream(), []
    for frame in frames:
        found, expected = watch(frame), detector(frame)
        assert len(found) == len(expected)
        assert (overlaps(expected.xywh, found.xywh).max(axis=1, initial=0) > 0.85).all()
        shares.append(found.stats.kept / found.stats.windows)
    return shares


@pytest.mark.parametrize(("threads", "min_height"), [(1, 40), (3, 40), (1, None), (3, None)])
def test_with_no_tolerance_every_change_gives_the_hits_of_a_fresh_search(photo, instruction_set, threads, min_height):
    model, random = pedcore.load_model(), np.random.default_rng(0)
    watching = dataclasses.replace(model, settings=dataclasses.replace(model.settings, tolerance=0)).for_fixed_camera()
    detector, frame = pedcore.Detector(min_height=min_height, threads=threads), photo[130:341, 300:603].copy()
    for step in range(6):
        x, y = 4 * random.integers(0, 70), 4 * random.integers(0, 50)
        frame[y : y + 24, x : x + 24] = 255 * (step % 2)
        scan = detector.prepare(frame)
        mask = random.random(len(scan.grid)) < 0.3 if step % 3 == 1 else None
        hits, expected = watching.find(scan, mask, -6), model.find(scan, mask, -6)
        np.testing.assert_array_equal(hits.anchors, expected.anchors)
        np.testing.assert_array_equal(hits.xywh, expected.xywh)
        assert len(hits.anchors)
        assert step == 0 or hits.fresh_share < 0.7


def test_a_frame_like_the_last_still_obeys_its_own_mask_and_floor(photo):
    watching, scan = pedcore.load_model().for_fixed_camera(), pedcore.Detector().prepare(photo)
    counts = [len(watching.find(scan, None, floor).anchors) for floor in (-6, -6, 0)]
    assert counts[0] == counts[1] > counts[2] > 0
    assert not len(watching.find(scan, np.zeros(len(scan.grid), bool), 0).anchors)


def nine_walkers(photo):
    lawn, walker = np.tile(photo[-60:, :160], (8, 4, 1)), photo[362:522:2, 322:392:2]
    for step in range(24):
        frame = lawn.copy()
        for x, y in itertools.product((20, 220, 420), (30, 200, 370)):
            frame[y : y + 80, x + 6 * step : x + 6 * step + 35] = walker
        yield frame


@pytest.mark.parametrize(("size", "speed"), [((640, 480), 640), ((640, 480), 32), ((600, 440), 640)], ids=str)
def test_a_dense_crowd_that_arrives_among_walkers_is_counted(photo, size, speed):
    """The walkers leave the camera to the faster search, which sees none of this crowd."""
    tile = cv2.resize(photo[362:522, 312:402], (28, 48), interpolation=cv2.INTER_AREA)
    crowd, watch = np.tile(tile, (10, 23, 1))[: size[1], : size[0]], pedcore.Detector(filter="motion").for_stream()
    for frame in nine_walkers(photo):
        watch(frame)
    frame = frame[: size[1], : size[0]].copy()
    for edge in range(speed, 641, speed):
        frame[:, :edge] = crowd[:, -edge:]
        found = watch(frame)
    assert len(found) >= 0.8 * len(pedcore.detect(frame)) > 80


def test_many_small_walkers_are_left_to_the_faster_search_and_none_is_lost(photo):
    watching, detector = pedcore.load_model().for_fixed_camera(), pedcore.Detector()
    for frame in nine_walkers(photo):
        scan = detector.prepare(frame)
        found = detector.conclude(scan.grid, watching.find(scan, None, detector.floor))
        assert len(found) == 9
    at_one_zoom, in_levels = pedcore.detect(frame, min_height=40), detector(frame)
    apart = [np.abs(np.sort(found.scores) - np.sort(other.scores)).mean() for other in (at_one_zoom, in_levels)]
    assert apart[0] < apart[1]


def test_noise_costs_nothing_and_a_walker_leaves_no_ghost(shot):
    shares = watched_shares(
        [shot()] * 2 + [shot() for _ in range(3)] + [shot(x) for x in range(0, 250, 25)] + [shot(), shot()]
    )
    assert shares[0] > 0.7
    assert max(shares[1:5]) == 0
    assert shares[-1] < 0.05


def test_a_slow_drift_is_not_missed(shot):
    empty, there = shot(noise=0).astype(float), shot(100, noise=0)
    watch = DETECTOR.replace(filter="motion").for_stream()
    counts = [len(watch((empty + (there - empty) * share).astype(np.uint8))) for share in np.linspace(0, 1, 150)]
    assert (counts[0], counts[-1]) == (0, 1)


def test_a_light_a_moving_camera_and_another_size_lose_nobody(shot, photo):
    panned = [photo[330:560, 200 + 3 * step : 500 + 3 * step] for step in range(4)]
    shares = watched_shares([shot(100) // 4, shot(100), *panned, photo[:1, :1], photo, photo[..., 1], photo[:-1]])
    assert min(shares) > 0.4


def test_a_person_who_comes_close_calls_for_the_second_pass(shot):
    empty, near = np.zeros((640, 480, 3), np.uint8), shot(100)[60:220, 70:190].repeat(4, 0).repeat(4, 1)
    watched_shares([empty, near, near, empty, near], pedcore.Detector())
    assert len(pedcore.detect(near)) == 1


@pytest.mark.parametrize(("gain", "shift"), [(0.08, 1), (0.25, 2), (1, 2)])
def test_a_lasting_shift_of_exposure_does_not_pass_for_noise(shot, gain, shift):
    frames = [np.uint8(shot(x, noise=0) * gain + shift * (x > 0)) for x in range(0, 200, 12)]
    shares = watched_shares(frames, DETECTOR.replace(threshold=0.5))
    assert len(DETECTOR(frames[-1])) == 1
    assert min(shares) < 0.7
