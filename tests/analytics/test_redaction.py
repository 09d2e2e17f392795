"""What blurring covers in a video, for made-up walkers whose true boxes are known."""

import numpy as np
import pytest

from pedcore import Detections
from pedcore.analytics.redaction import AHEAD, RedactionMask


def covers(times, boxes):
    """Drive a `RedactionMask` as a video does, and yield each frame's boxes."""
    cover, asked = RedactionMask(0.1), 0
    for time, found in zip(times, boxes, strict=True):
        cover.add(time, Detections(found, [0.3] * len(found)))
        while time - times[asked] > AHEAD:
            yield cover.at(times[asked])
            asked += 1
    yield from map(cover.at, times[asked:])


def head_is_inside(person, found):
    x, y, width, height = person
    corner, far = (x + width / 4, y + 1), (x + 3 * width / 4, y + height / 5)
    return bool(((found.xyxy[:, :2] <= corner).all(axis=1) & (found.xyxy[:, 2:] >= far).all(axis=1)).any())


@pytest.mark.parametrize("rate", [30, 10, 5])
@pytest.mark.parametrize("seed", range(8))
def test_a_walker_is_covered_before_through_a_gap_and_after(rate, seed):
    rng = np.random.default_rng(seed)
    times, speed, gap = np.arange(9 * rate) / rate, rng.uniform(-90, 90), rng.uniform(0.3, 1.5)
    truth = [(900 + speed * time, 100, 40, 100) for time in times]
    seen = (times >= 2) & (times <= 7) & ~((times > 4) & (times < 4 + gap))
    boxes = [[box + rng.normal(0, 0.3, 4)] * int(shown) for box, shown in zip(truth, seen, strict=True)]
    for time, person, found in zip(times, truth, covers(times, boxes), strict=True):
        if 1.55 < time < 7.45:
            assert head_is_inside(person, found), time
        elif not 1.4 < time < 7.6:
            assert not len(found), time
        assert (found.xywh[:, 2:] < (130, 130)).all()


def test_one_box_without_the_head_does_not_show_it():
    times, person = np.arange(30) / 30, (50, 50, 40, 100)
    boxes = [[(50, 85, 40, 65) if frame == 15 else person] for frame in range(30)]
    assert all(head_is_inside(person, found) for found in covers(times, boxes))


def test_a_box_reaches_its_neighbours_however_far_apart_the_frames_are():
    person = (50, 50, 40, 100)
    found = covers([0, 5, 10, 15, 20], [[], [], [person], [], []])
    assert [head_is_inside(person, boxes) for boxes in found] == [False, True, True, True, False]


def test_the_past_is_forgotten():
    cover, rng = RedactionMask(0.1), np.random.default_rng(0)
    for frame in range(600):
        cover.add(frame / 10, Detections([(5, 5, 40, 100), (*rng.uniform(0, 9000, 2), 40, 100)]))
        cover.at(frame / 10 - AHEAD)
    assert sum(map(len, cover._tracks.values())) < 100
