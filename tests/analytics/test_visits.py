import numpy as np
import pytest

from pedcore import Detections, Frame, Tracker
from pedcore.analytics.visits import VisitDetector, VisitEnded
from pedcore.tracking.confirmation import Confirmer

YARD = np.zeros((480, 640), np.uint8)


def watch(scene, seconds, gap=2, fps=10, image=lambda _: YARD, threshold=0.5):
    """`scene(time)` lists rows of x, y, width, height and score. Returns each visit, and when it was given."""
    tracker, confirmer = Tracker(threshold, tentative=True), Confirmer(threshold)
    detector, visits = VisitDetector(gap), []
    for index in range(round(seconds * fps)):
        time = index / fps
        rows = np.reshape(scene(time), (-1, 5))
        found = tracker.update(Detections(rows[:, :4], rows[:, 4]), time)
        events = detector.update(confirmer.update(Frame(index, time, "clip", image(time)), found, (640, 480)))
        visits += [(event.visit, time) for event in events if isinstance(event, VisitEnded)]
    return visits + [(event.visit, None) for event in detector.finish()]


def spans(*arguments, **options):
    return [(visit.start, visit.end, visit.people) for visit, _ in watch(*arguments, **options)]


def walker(time, start, end, score=0.7, y=100):
    return [[50 + 60 * (time - start), y, 40, 100, score]] if start <= time <= end else []


def test_a_visit_is_given_when_its_gap_is_over():
    [(visit, given)] = watch(lambda time: walker(time, 1, 4, 0.95), 10)
    assert (visit.source, visit.start, visit.end, visit.people, visit.score, given) == ("clip", 1, 4, 1, 0.95, 6)


@pytest.mark.parametrize(
    ("gap", "expected"), [(2, [(0, 8, 1)]), (1, [(0, 3, 1), (4.8, 8, 1)]), (0, [(0, 3, 1), (4.8, 8, 1)])]
)
def test_the_gap_parts_visits(gap, expected):
    assert spans(lambda time: walker(time, 0, 3, 0.95) + walker(time, 4.8, 8, 0.95, 300), 9, gap) == expected


def test_people_is_the_most_at_once():
    assert spans(lambda time: walker(time, 0, 3) + walker(time, 1, 5, y=300) + walker(time, 4, 7), 8) == [(0, 7, 2)]


@pytest.mark.parametrize("fps", [5, 30])
def test_a_flicker_is_no_event(fps):
    assert spans(lambda time: walker(time, 1, 1.15, 0.99), 3, fps=fps) == []


def test_a_flicker_that_ends_a_pause_in_the_frames_is_no_event():
    tracker, confirmer, detector = Tracker(tentative=True), Confirmer(0.5), VisitDetector(2)
    for index, time in enumerate([0, 0.1, 3, 3.1, 3.2]):
        found = tracker.update(Detections([[50, 100, 40, 100]] * (3 <= time < 3.2)), time)
        assert detector.update(confirmer.update(Frame(index, time, "clip", YARD), found, (640, 480))) == []
    assert detector.finish() == []


@pytest.mark.parametrize("seed", range(40))
def test_a_runner_is_one_visit_at_any_speed_in_any_direction(seed):
    rng = np.random.default_rng(seed)
    fps, score, angle = int(rng.choice([5, 10, 30])), rng.uniform(0.55, 0.95), rng.uniform(0, 2 * np.pi)
    velocity = rng.uniform(300, 2000) * np.array([np.cos(angle), np.sin(angle)])  # Up to 20 heights a second.

    def scene(time):
        box = np.array([*(300 + velocity * (time - 1)), 40, 100]) + rng.normal(0, 2, 4)
        return [[*box, score]] * (1 <= time < 1.49)

    [(start, _, people)] = spans(scene, 3, fps=fps)
    assert (start, people) == (1, 1)


def test_flickers_in_different_places_are_no_runner():
    rng = np.random.default_rng(0)
    assert spans(lambda _: [[*rng.uniform((0, 0, 20, 50), (600, 400, 80, 200)), 0.7]] * (rng.random() < 0.3), 60) == []


@pytest.mark.parametrize("fps", [2, 10, 30])
@pytest.mark.parametrize(
    ("score", "seconds", "events"), [(0.4, 2, 1), (0.25, 1, 0), (0.25, 4, 1), (0.12, 4, 0), (0.05, 9, 0)]
)
def test_weak_boxes_that_walk_add_up(fps, score, seconds, events):
    assert spans(lambda time: walker(time, 1, 1 + seconds, score), 12, fps=fps) == [(1, 1 + seconds, 1)] * events


def test_weak_boxes_that_come_nearer_add_up():
    def scene(time):
        height = 100 * 1.08**time
        return [[300 - height / 8, 100, height / 4, height, 0.35]]

    assert spans(scene, 8) == [(0, 7.9, 1)]


def test_a_high_threshold_stays_strict():
    assert spans(lambda time: walker(time, 0, 4, 0.6), 5, threshold=0.9) == []


def test_a_weak_box_on_part_of_someone_is_nobody_else():
    assert spans(lambda time: walker(time, 0, 6, 0.9) + walker(time, 0, 6, 0.45, y=140), 7) == [(0, 6, 1)]


def tree(time):
    """A box that wobbles, grows, hops, comes and goes, and now and then reaches the threshold."""
    rng = np.random.default_rng(round(time * 100))
    box = np.array([400, 200, 50, 120]) + rng.normal(0, 3, 4) + np.array([0, -60, 40, 60]) * (time % 7 < 1)
    box[0] += 30 * (time % 17 > 12)
    return [[*box, rng.uniform(0.1, 0.7)]] if time % 11 < 8 else []


def test_a_thing_that_stays_put_and_is_mostly_under_the_threshold_is_no_event():
    assert spans(tree, 300) == []
    assert spans(lambda time: tree(time) + walker(time, 10, 13, 0.8), 30) == [(10, 13, 1)]


def standing(score):
    return walker(0, 0, 0, score)


def test_a_track_that_stays_behind_on_a_known_thing_does_not_hold_the_visit_open():
    def scene(time):
        return walker(time, 12, 17, 0.9) + [[350, 100, 40, 100, 0.4]] * (time < 8 or time > 17)

    assert spans(scene, 40) == [(12, 17, 1)]


def test_nor_does_one_on_an_unknown_thing_for_ever():
    [(start, end, _)] = spans(lambda time: walker(min(time, 2), 0, 2, 0.9 if time < 2 else 0.2), 300)
    assert (start, end) == (0, pytest.approx(122, abs=0.5))


@pytest.mark.parametrize("score", [0.6, 0.9])
def test_someone_who_was_taken_for_a_thing_is_seen_from_when_they_reach_the_threshold(score):
    [(start, end, _)] = spans(lambda time: standing(score if time >= 10 else 0.3), 20)
    assert (start, end) == (pytest.approx(10, abs=0.15), 19.9)


def test_someone_who_walks_in_and_stands_still_is_one():
    assert spans(lambda time: walker(min(time, 2), 0, 2, 0.3 if 9 < time < 60 else 0.6), 200) == [(0, 199.9, 1)]


@pytest.mark.parametrize(("fps", "frames"), [(30, 24), (10, 8), (1, 2)])
def test_someone_who_is_barely_detected_and_keeps_still_is_one(fps, frames):
    assert spans(lambda _: standing(0.51), frames / fps, fps=fps) == [(0, (frames - 1) / fps, 1)]


def test_a_coat_on_a_hook_is_one_short_visit_and_hides_no_others():
    visits = spans(lambda time: standing(0.65) * (not 200 < time < 210) + walker(time, 150, 153, y=300), 400)
    assert visits == [(0, pytest.approx(122, abs=1), 1), (150, 153, 1)]


def test_someone_who_is_sure_need_not_move():
    assert spans(lambda _: standing(0.95), 200) == [(0, 199.9, 1)]


def test_frames_far_apart():
    assert spans(lambda time: walker(0, 0, 0, 0.95) * (3 <= time <= 9), 20, fps=1 / 3) == [(3, 9, 1)]


def test_the_snapshot_is_the_best_frame_even_if_its_buffer_is_filled_again():
    buffer = np.zeros((480, 640), np.uint8)

    def image(time):
        buffer[:] = round(10 * time)
        return buffer

    [(visit, _)] = watch(lambda time: walker(time, 0, 4, 0.9 - abs(time - 2.5) / 10), 5, image=image)
    assert (visit.frame.time, visit.snapshot()[0, 0, 0]) == (2.5, 25)
