import numpy as np
import pytest
from PIL import Image

from pedcore import Detections, Tracker
from pedcore.media.images.picture import ArrayPicture
from tracking.crowds import Truth, crowd, detected, idf1, painted


def person(x, y=100):
    return [x, y, 40, 100]


def ids_of(frames, times=None, images=None, **options):
    """Track frames of boxes or of Detections, and return each frame's ids from left to right."""
    tracker, rows = Tracker(**options), []
    for index, boxes in enumerate(frames):
        found = boxes if isinstance(boxes, Detections) else Detections(boxes)
        found = tracker.update(found, times and times[index], images and images[index])
        rows.append(found.ids[found.xywh[:, 0].argsort()].tolist())
    return rows


def test_people_who_pass_each_other_keep_their_ids():
    rows = ids_of([[person(4 * step), person(301 - 4 * step)] for step in range(75)])
    assert rows == [[1, 2]] * 38 + [[2, 1]] * 37


def test_a_faint_box_continues_a_track_but_starts_none():
    scores = [0.9] * 5 + [0.2] * 30 + [0.05, 0.9]
    frames = [Detections([person(3 * step), person(400)], [score, 0.3]) for step, score in enumerate(scores)]
    assert ids_of(frames) == [[1]] * 35 + [[], [1]]


@pytest.mark.parametrize(("score", "speed", "reported"), [(0.6, 0, []), (0.6, 2, [1]), (0.9, 0, [1])])
def test_faint_boxes_are_not_reported_for_a_thing_that_never_moved_and_was_never_sure(score, speed, reported):
    scores = [score] * 40 + [0.3, score]
    frames = [Detections([person(speed * step)], [score]) for step, score in enumerate(scores)]
    assert ids_of(frames)[-2:] == [reported, [1]]


def test_tentative_tracks_start_from_faint_boxes_and_keep_their_ids():
    scores = [0.2] * 5 + [0.9] * 2 + [0.2]
    frames = [Detections([person(3 * step), person(400)], [score, 0.15]) for step, score in enumerate(scores)]
    assert ids_of(frames, tentative=True) == [[1, 2]] * 8


@pytest.mark.parametrize("pixels", [60, 150, 200])
def test_a_sprinter_keeps_one_id(pixels):
    assert ids_of([[person(pixels * step)] for step in range(5)], [step / 10 for step in range(5)]) == [[1]] * 5


def test_a_doubtful_box_is_reported_from_its_second_sighting():
    doubtful = Detections([person(50)], [0.6])
    assert ids_of([[], doubtful, doubtful]) == [[], [], [1]]
    assert ids_of([doubtful]) == [[1]], "on the first frame"
    assert ids_of([[], doubtful], [0, 1]) == [[], [1]], "between frames that are far apart"


@pytest.mark.parametrize(("hidden", "id"), [(1.5, 1), (5.5, 2)])
def test_someone_who_is_hidden_is_looked_for_further_on(hidden, id):
    times = [step / 10 for step in range(90)]
    assert ids_of([[] if 2 < time < 2 + hidden else [person(60 * time)] for time in times], times)[-1] == [id]


def test_motion_goes_by_time_and_not_by_frames():
    """In the gap, the first of two people in single file comes to where a count of frames expects the second."""
    times = [step / 30 for step in (*range(30), *range(54, 60))]
    assert ids_of([[person(100 * time), person(100 * time + 80)] for time in times], times) == [[1, 2]] * 36


@pytest.mark.parametrize("rate", [2, 5, 120])
def test_a_walker_keeps_one_id_at_any_rate(rate):
    times = [1e9 + step / rate for step in range(4 * rate)]
    assert ids_of([[person(90 * (time - 1e9))] for time in times], times) == [[1]] * len(times)


@pytest.mark.parametrize(
    ("x", "colour", "id"), [(103, (200, 30, 30), 1), (103, (30, 30, 200), 2), (160, (200, 30, 30), 2), (103, None, 2)]
)
def test_after_a_long_pause_only_the_same_look_in_the_same_place_keeps_its_id(x, colour, id):
    images = [np.full((480, 640, 3), (200, 30, 30), np.uint8)] * 3
    images.append(colour and np.full((480, 640, 3), colour, np.uint8))
    assert ids_of([[person(100)]] * 3 + [[person(x)]], [0, 0.1, 0.2, 60], images) == [[1], [1], [1], [id]]


def test_a_clock_that_stops_or_goes_back_loses_no_one():
    assert ids_of([[person(3 * step)] for step in range(5)], [7, 7.04, 7.04, 0, 0.04]) == [[1]] * 5


class PlanesOnly(ArrayPicture):
    def planes(self, least, threads=1):
        return ArrayPicture(self._pixels).planes((320, 240))

    def pixels(self):
        raise AssertionError("the whole picture was converted")


@pytest.mark.parametrize("form", [np.asarray, Image.fromarray, PlanesOnly, lambda a: a[..., ::-1], lambda a: a[..., 1]])
def test_colour_tells_that_two_people_met_and_turned_back(form):
    places = [*range(100, 300, 5), *[300] * 10, *range(300, 100, -5)]
    truths = [Truth(0, np.array([1, 2]), np.array([person(x), person(601 - x)], float)) for x in places]
    frames = [truth.xywh if truth.xywh[0, 0] < 285 else [] for truth in truths]
    images = [form(painted(truth)) for truth in truths]
    times = [step / 15 for step in range(len(places))]
    assert ids_of(frames, times, images)[-1] == [1, 2]
    assert ids_of(frames, times)[-1] != [1, 2], "motion alone was enough"


def test_a_crowded_street_at_eye_level():
    frames = crowd(101, arrivals=1, fps=12, seconds=15)

    def score(paint):
        tracker, boxes = Tracker(), detected(frames)
        return idf1(frames, [tracker.update(found, t.time, paint(t)) for t, found in zip(frames, boxes, strict=True)])

    assert 0.6 < score(lambda _: None) < score(painted) - 0.03


@pytest.mark.parametrize("scale", [1 / 1024, 16])
def test_the_unit_of_the_boxes_does_not_matter(scale):
    frames = list(detected(crowd(5, arrivals=0.5, fps=10, seconds=4)))
    assert ids_of(Detections(found.xywh * scale, found.scores) for found in frames) == ids_of(frames)


@pytest.mark.parametrize(("threshold", "score"), [(50, 80), (-1, -0.5), (0, 0), (1, 1)])
def test_scores_may_have_any_range(threshold, score):
    assert ids_of([Detections([person(9)], [score])] * 3, threshold=threshold) == [[1]] * 3


def test_any_boxes_come_back_unchanged_with_distinct_ids():
    rng, tracker, image = np.random.default_rng(0), Tracker(), np.zeros((9, 7, 3), np.uint8)
    for time in np.cumsum(rng.choice([0, 1e-9, 0.03, 2, 1e6], 400)):
        boxes = rng.choice([0, 1e-300, 1, 5, 50, 1e9, 1e300], (rng.integers(8), 4)) * (rng.choice([-1, 1]), 1, 1, 1)
        found = Detections(boxes, rng.random(len(boxes)))
        tracked = tracker.update(found, time, image)
        assert len(set(tracked.ids)) == len(tracked) >= (found.scores > 0.75).sum()
        assert all(box in found.xywh.tolist() for box in tracked.xywh.tolist())
        assert found.ids is None
    after = [tracker.update(Detections([person(3 * step)]), time + 9 + step / 30).ids[0] for step in range(9)]
    assert len(set(after)) == 1, "the tracker was spoiled"


def test_bad_input_is_named():
    with pytest.raises(TypeError, match="Detections"):
        Tracker().update([person(0)])
    with pytest.raises(ValueError, match="time is nan"):
        Tracker().update(Detections([]), float("nan"))
    with pytest.raises(ValueError, match="at most 2000"):
        Tracker().update(Detections([person(0)] * 2001))
