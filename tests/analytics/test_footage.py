"""Tracking, counts and events on real cameras. They report; nothing is tuned on PETS."""

import numpy as np
import pytest

import pedcore
from pedcore.analytics.counting import Count, Counter
from pedcore.analytics.shapes import shapes_of
from pedcore.analytics.visits import VisitDetector, VisitEnded
from pedcore.media.images import as_picture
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
                tracks.append(event.tracks.people)
            elif isinstance(event, Count):
                rows.append(event)
        runs[every] = tracks, *rows
    return runs


def test_ids_on_pets(pets, data_dir):
    assert idf1(read_truth(data_dir / "pets/gt.txt", 10), pets[1][0]) >= 0.88


@pytest.mark.slow
def test_ids_on_pets_without_confirmation_or_the_motion_filter(data_dir):
    tracks = [found for _, found in pedcore.Detector().stream(data_dir / "pets/S2L1.avi", track=True)]
    assert idf1(read_truth(data_dir / "pets/gt.txt", 10), tracks) >= 0.88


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


@pytest.mark.slow
@pytest.mark.parametrize(("first", "last"), [(0, 176), (41, 80), (57, 80)])
def test_at_night_the_walkers_are_seen_in_any_cut_and_the_tree_never(data_dir, first, last):
    """The tree is on the left. People are in the middle, from 52 to 74 s."""
    [task] = tasks_of(data_dir / "clips/night.mp4", thin=True)
    pipeline, visits = Pipeline(pedcore.Detector(filter="motion"), analytics=[VisitDetector(2)]), []
    for event in pipeline.run([task._replace(start=30 * first)]):
        if isinstance(event, VisitEnded):
            visits.append(event.visit)
        elif isinstance(event, FrameResult) and event.frame.time > last:
            pipeline.stop()
    assert sum(visit.end - visit.start for visit in visits) > (74 - max(first, 52)) / 2
    for visit in visits:
        assert 51 < visit.start < visit.end < 76
        assert visit.found.xywh[:, 0].min() > 480


@pytest.mark.slow
@pytest.mark.parametrize(("frames", "shrink"), [(200, 1), (400, 1), (200, 2)])
def test_someone_who_fades_in_is_not_late_under_the_motion_filter(photo, frames, shrink):
    scene, figure = photo[336:, 420:740], photo[360:530:shrink, 322:402:shrink]

    def fade():
        for share in np.linspace(0, 1.1, frames).clip(0, 1):
            image = scene.copy()
            place = image[40:, 100:][: figure.shape[0], : figure.shape[1]]
            place[:] = (share * figure + (1 - share) * place).round()
            image[:8, :8] = 255 * (round(share * frames) % 2)  # A clock's digits change at once all the while.
            yield image

    [reused], [fresh] = (list(pedcore.events(fade(), fps=10, filter=filter)) for filter in ("motion", None))
    assert reused.start == pytest.approx(fresh.start, abs=2)


@pytest.mark.slow
def test_whoever_is_detected_in_a_photo_gives_a_visit_by_keeping_still(data_dir):
    photos = [as_picture(path) for path in sorted((data_dir / "coco").rglob("*.jpg"))[::20]]
    detected = [len(pedcore.detect(photo)) > 0 for photo in photos]
    assert [len(list(pedcore.events([photo] * 10, fps=10))) for photo in photos] == detected
    assert sum(detected) > 25
