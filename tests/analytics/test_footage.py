"""Tracking, counts and events on real cameras. They report; nothing is tuned on PETS."""

import numpy as np
import pytest

import pedcore
from pedcore.analytics.counting import Count, Counter
from pedcore.analytics.shapes import shapes_of
from pedcore.pipeline import FrameResult, Pipeline, tasks_of
from tracking.crowds import idf1, read_truth

LINE, CROSSINGS = (384, 0, 384, 576), (14, 18)


@pytest.fixture(scope="module")
def pets(data_dir):
    """The tracks and the two counts, of every frame and of every second one."""
    runs = {}
    for every in (1, 2):
        counter, tracks, rows = Counter(shapes_of([LINE], [(0, 0, 768, 576)]), 100), [], []
        pipeline = Pipeline(pedcore.Detector(filter="motion"), analytics=[counter])
        for event in pipeline.run(tasks_of(data_dir / "pets/S2L1.avi", every)):
            if isinstance(event, FrameResult):
                tracks.append(event.found)
            elif isinstance(event, Count):
                rows.append(event)
        runs[every] = tracks, *rows
    return runs


def test_ids_on_pets(pets, data_dir):
    assert idf1(read_truth(data_dir / "pets/gt.txt", 10), pets[1][0]) >= 0.83


@pytest.mark.parametrize(("every", "allowed"), [(1, 3), (2, 5)])
def test_crossings_on_pets(pets, every, allowed):
    _, line, _ = pets[every]
    assert np.abs(np.subtract((line.in_, line.out), CROSSINGS)).sum() <= allowed


def test_the_mean_count_on_pets(pets, data_dir):
    labelled = np.mean([len(truth.ids) for truth in read_truth(data_dir / "pets/gt.txt", 10)])
    assert pets[1][2].mean == pytest.approx(labelled, rel=0.1)


@pytest.mark.parametrize(
    ("clip", "every", "spans"),
    [
        ("visitors", 2, [(6, 20), (23, 45), (51, 70), (75, 87), (93, 120), (124, 136)]),
        ("yard", 1, [(4, 20)]),
    ],
)
def test_each_visit_is_one_event(data_dir, clip, every, spans):
    visits = list(pedcore.events(data_dir / f"clips/{clip}.mp4", every=every))
    assert np.array([(visit.start, visit.end) for visit in visits]) == pytest.approx(np.array(spans), abs=1.5)
    assert [visit.people for visit in visits] == [1] * len(spans)


def test_the_tree_is_no_event_and_the_walker_is(data_dir):
    """The tree is on the left, and scores highest before the walker is in the middle, from 52 to 72 s."""
    visit = next(pedcore.events(data_dir / "clips/night.mp4"))
    assert 52 < visit.start < visit.end < 72
    assert visit.found.xywh[:, 0].min() > 500
