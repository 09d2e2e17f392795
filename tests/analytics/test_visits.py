import numpy as np
import pytest

from pedcore import Detections, Frame, Tracker
from pedcore.analytics.visits import VisitDetector, VisitEnded
from pedcore.tracking.confirmation import Confirmer

YARD = np.kron(np.random.default_rng(0).integers(60, 160, (48, 64), np.uint8), np.ones((10, 10), np.uint8))


def watch(scene, seconds, gap=2, fps=10, image=lambda _: YARD):
    """`scene(time)` lists rows of x, y, width, height and score. Returns each visit, and when it was given."""
    tracker, confirmer, detector, visits = Tracker(), Confirmer(0.5), VisitDetector(gap), []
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
    tracker, confirmer, detector = Tracker(), Confirmer(0.5), VisitDetector(2)
    for index, time in enumerate([0, 0.1, 3, 3.1, 3.2]):
        found = tracker.update(Detections([[50, 100, 40, 100]] * (3 <= time < 3.2)), time)
        assert detector.update(confirmer.update(Frame(index, time, "clip", YARD), found, (640, 480))) == []
    assert detector.finish() == []


def tree(time):
    """A box that wobbles, grows, comes and goes."""
    rng = np.random.default_rng(round(time * 100))
    box = np.array([400, 200, 50, 120]) + rng.normal(0, 3, 4) + np.array([0, -60, 40, 60]) * (time % 7 < 1)
    return [[*box, rng.uniform(0.2, 0.75)]] if time % 11 < 8 else []


def test_a_thing_that_never_moved_and_was_never_sure_is_no_event():
    assert spans(tree, 60) == []
    assert spans(lambda time: tree(time) + walker(time, 10, 13, 0.8), 30) == [(10, 13, 1)]


def test_a_track_that_stays_behind_on_a_known_thing_does_not_hold_the_visit_open():
    def scene(time):
        return walker(time, 12, 17, 0.9) + [[350, 100, 40, 100, 0.6]] * (time < 6 or time > 17)

    assert spans(scene, 40) == [(12, 16.8, 1)]


def test_someone_who_was_taken_for_a_thing_is_seen_once_they_are_sure():
    [(start, end, _)] = spans(lambda time: walker(0, 0, 0, 0.9 if 10 <= time < 12 else 0.6), 20)
    assert (start, end) == (pytest.approx(11, abs=0.2), 19.9)


def test_someone_who_walks_in_and_stands_still_is_one():
    assert spans(lambda time: walker(min(time, 2), 0, 2, 0.6 if time < 9 else 0.3), 60) == [(0, 59.9, 1)]


@pytest.mark.parametrize(("cause", "events"), [("someone", 1), ("light", 0), ("wind", 0), ("camera", 0)])
def test_a_doubtful_box_that_stays_put_is_someone_only_if_nothing_was_there(cause, events):
    def image(time):
        pixels = YARD.copy()
        if cause == "wind":
            pixels[100:200, 50:90] = np.roll(YARD, round(100 * time), axis=1)[100:200, 50:90]
        elif time >= 12:
            pixels[110:200, 60:80] = 220 if cause == "someone" else pixels[110:200, 60:80]
            return {"light": pixels + 80, "camera": np.roll(pixels, 30, axis=1)}.get(cause, pixels)
        return pixels

    assert spans(lambda time: walker(0, 0, 0, 0.6) * (time >= 12), 16, image=image) == [(12.1, 15.9, 1)] * events


def test_someone_who_is_sure_need_not_move():
    assert spans(lambda _: walker(0, 0, 0, 0.95), 5) == [(0, 4.9, 1)]


def test_frames_far_apart():
    assert spans(lambda time: walker(0, 0, 0, 0.95) * (3 <= time <= 9), 20, fps=1 / 3) == [(3, 9, 1)]


def test_the_snapshot_is_the_best_frame_even_if_its_buffer_is_filled_again():
    buffer = np.zeros((480, 640), np.uint8)

    def image(time):
        buffer[:] = round(10 * time)
        return buffer

    [(visit, _)] = watch(lambda time: walker(time, 0, 4, 0.9 - abs(time - 2.5) / 10), 5, image=image)
    assert (visit.frame.time, visit.snapshot()[0, 0, 0]) == (2.5, 25)
