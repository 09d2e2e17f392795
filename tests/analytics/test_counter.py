import itertools
import math

import numpy as np
import pytest
from matplotlib.path import Path

from pedcore import Detections, Frame
from pedcore.analytics.counting import Count, Counter, Crossing, Footage
from pedcore.analytics.shapes import Zone, shapes_of
from pedcore.outputs.figures import plot_counts
from pedcore.tracking.confirmation import Confirmer
from tracking.crowds import crowd

SIZE = 640, 480
BLANK = np.zeros((48, 64), np.uint8)
MIDDLE = 320, 0, 320, 480


def boxes_at(feet, height=100):
    """{id: (x, y)} as tracked people."""
    return Detections([[x - 20, y - height, 40, height] for x, y in feet.values()], ids=list(feet))


def events(frames, lines=(), zones=(), per=1000, fps=10, times=None):
    counter, confirmer = Counter(shapes_of(lines, zones), per), Confirmer(0.5)
    for index, found in enumerate(frames):
        found = boxes_at(found) if isinstance(found, dict) else found
        yield from counter.update(
            confirmer.update(Frame(index, times[index] if times else index / fps, "clip", BLANK), found, SIZE)
        )
    yield from counter.finish()


def counts(*arguments, **options):
    return [event for event in events(*arguments, **options) if isinstance(event, Count)]


def walk(*points, steps=20):
    return [{1: tuple(point)} for a, b in itertools.pairwise(points) for point in np.linspace(a, b, steps)]


def crossings(frames, line=MIDDLE):
    [row] = counts(frames, [line])
    assert row.mean is row.peak is None
    return row.in_, row.out


def test_in_is_from_the_right_to_the_left_of_someone_who_goes_along_the_line():
    rightwards, downwards = walk((200, 300), (400, 300)), walk((300, 150), (300, 350))
    assert crossings(rightwards) == (1, 0)
    assert crossings(rightwards, (320, 480, 320, 0)) == (0, 1)
    assert crossings(downwards, (0, 250, 640, 250)) == (0, 1)


def test_feet_must_pass_between_the_ends():
    assert crossings(walk((200, 300), (400, 300)), (320, 0, 320, 280)) == (0, 0)
    assert crossings(walk((200, 300), (400, 300), (400, 200), (200, 200)), (320, 0, 320, 280)) == (0, 1)


@pytest.mark.parametrize(("then", "expected"), [(450, (1, 0)), (200, (0, 0))])
def test_someone_who_lingers_on_the_line_counts_once(then, expected):
    swaying = [{1: (320 + 12 * math.sin(step / 3), 300)} for step in range(300)]
    assert crossings(walk((200, 300), (320, 300)) + swaying + walk((320, 300), (then, 300))) == expected


def test_a_thing_that_never_left_the_line_never_crossed_it():
    assert crossings([{1: (317 + step % 2 * 6, 300)} for step in range(50)]) == (0, 0)


def test_someone_who_vanishes_just_past_the_line_crossed_it():
    assert crossings(walk((200, 300), (324, 300)) + [{}] * 80) == (1, 0)


def test_legs_that_are_hidden_for_a_moment_cross_nothing():
    frames = [Detections([[100 + 5 * step, 200, 40, 55 if 10 < step < 20 else 100]], ids=[1]) for step in range(30)]
    assert crossings(frames, (0, 270, 640, 270)) == (0, 0)


def test_a_zone_by_period():
    """At 100 pixels a second, the feet are inside from 1.5 to 4.5 s."""
    rows = counts([{1: (5 + 10 * step, 300)} for step in range(55)], zones={"hall": (150, 200, 300, 200)}, per=2)
    assert rows == [
        (0, 2, "hall", 1, 0, 0.25, 1, None, None),
        (2, 4, "hall", 0, 0, 1, 1, None, None),
        (4, 5.5, "hall", 0, 1, pytest.approx(1 / 3), 1, 3, None),
    ]


def test_an_exit_belongs_to_the_period_in_which_the_person_was_last_seen():
    rows = counts([{}] * 10 + [{1: (99, 300)}] * 15 + [{}] * 95, per=1)
    assert [row[2:7] for row in rows[:4]] == [
        ("zone1", *row) for row in [(0, 0, 0, 0), (1, 0, 1, 1), (0, 1, 0.5, 1), (0, 0, 0, 0)]
    ]
    assert [(row.start, row.end) for row in rows] == [(second, second + 1) for second in range(12)]


def test_a_short_miss_is_bridged_and_a_flicker_is_no_entry():
    here = [{1: (99, 300)}]
    assert counts(here * 10 + [{}] * 5 + here * 10)[0][3:7] == (1, 0, 1, 1)
    assert counts([{}] * 5 + here * 2 + [{}] * 13)[0][3:5] == (0, 0)


def test_a_doubtful_box_counts_only_if_it_moves_and_then_from_its_first_stride():
    """It has gone half its width by frame 25 of 60, and is confirmed later."""

    def frames(speed):
        return [Detections([[50 + speed * max(step - 20, 0), 99, 40, 100]], [0.3], ids=[1]) for step in range(60)]

    assert counts(frames(0))[0][3:7] == (0, 0, 0, 0)
    assert counts(frames(5))[0][3:7] == (1, 0, pytest.approx(35 / 60), 1)


def test_one_frame_is_enough_to_count_its_people():
    assert counts([{1: (99, 300), 2: (200, 300)}])[0][3:7] == (2, 0, 2, 2)


@pytest.mark.parametrize(("x", "expected"), [(20, (2, 1)), (300, (1, 0))])
def test_someone_who_comes_back_had_left_only_if_they_vanished_at_the_edge(x, expected):
    here = [{1: (x, 300)}] * 10
    assert counts(here + [{}] * 20 + here)[0][3:5] == expected


def test_feet_below_the_picture_are_in_a_zone_that_reaches_its_edge():
    rows = counts(walk((100, 480), (500, 480)), zones=[(0, 0, 319, 479), (320, 0, 319, 479)])
    assert [(row.name, row.in_, row.out) for row in rows] == [("zone1", 1, 1), ("zone2", 1, 0)]


def test_a_strip_narrower_than_the_margin_is_entered():
    assert counts(walk((250, 300), (390, 300), steps=70), zones=[(310, 100, 20, 300)])[0][3:5] == (1, 1)


@pytest.mark.parametrize("width", [2, 20, 60])
@pytest.mark.parametrize("fps", [1, 2, 5, 25])
def test_whoever_passes_through_a_zone_has_entered_and_left_it(width, fps):
    """There and back at 100 pixels a second."""
    frames = [{1: (503 - 100 * abs(step / fps - 4), 300)} for step in range(8 * fps + 1)]
    [row] = counts(frames, zones=[(310, 100, width, 300)], fps=fps)
    assert (row.in_, row.out, row.dwell) == (2, 2, pytest.approx(width / 100, abs=1 / fps))


def test_a_box_that_jumps_over_a_zone_and_back_or_a_way_round_it_is_no_entry():
    here, there, strip = [{1: (290, 300)}], [{1: (345, 300)}], [(310, 250, 10, 100)]
    assert counts(here * 10 + there + here * 10, zones=strip)[0][3:5] == (0, 0)
    assert counts(walk((290, 300), (290, 400), (345, 400), (345, 300)), zones=strip)[0][3:5] == (0, 0)


def test_someone_who_sways_on_a_narrow_zone_enters_once():
    swaying = [{1: (320 + 12 * math.sin(step / 3), 300)} for step in range(200)]
    frames = walk((200, 300), (320, 300)) + swaying + walk((320, 300), (450, 300))
    assert counts(frames, zones=[(316, 100, 8, 300)])[0][3:5] == (1, 1)


def seen_of(x, y, height):
    """The box of someone with their feet there, cut by the picture. A detector needs half of them."""
    whole = np.array([x - 0.2 * height, y - height, x + 0.2 * height, y])
    left, top, right, bottom = whole.clip(0, SIZE * 2)
    enough = (right - left) * (bottom - top) >= 0.2 * height**2
    return Detections([[left, top, right - left, bottom - top]], ids=[1]) if enough else {}


@pytest.mark.parametrize("height", [100, 400])
@pytest.mark.parametrize("inset", [4, 15, 40])
@pytest.mark.parametrize("edge", ["left", "top", "right", "bottom"])
def test_a_line_or_strip_near_an_edge_counts_those_who_come_and_go_there(edge, inset, height):
    outside, line, strip = {
        "left": ((-200, 430), (inset, 0, inset, 480), (inset, 0, 6, 480)),
        "right": ((840, 430), (640 - inset, 0, 640 - inset, 480), (634 - inset, 0, 6, 480)),
        "top": ((320, -100), (0, inset, 640, inset), (0, inset, 640, 6)),
        "bottom": ((320, 900), (0, 480 - inset, 640, 480 - inset), (0, 474 - inset, 640, 6)),
    }[edge]
    inside = 320, 430 if edge in ("left", "right") else 350
    way = np.linspace(outside, inside, 3600 // height + 20)
    frames = [seen_of(x, y, height) for x, y in [*way, *way[::-1]]] + [{}] * 60
    assert [row[3:5] for row in counts(frames, [line], [strip])] == [(1, 1), (2, 2)]


def test_someone_who_is_lost_beside_an_edge_that_they_walk_along_crosses_nothing():
    assert crossings([{}] * 5 + walk((618, 150), (618, 400)) + [{}] * 60, (630, 0, 630, 480)) == (0, 0)


def test_someone_near_the_camera_who_steps_out_of_the_floor_in_view_and_back_crosses_twice():
    frames = [seen_of(320, y, 400) for y in [*range(380, 520, 5), *range(520, 380, -5)]]
    assert crossings(frames, (0, 455, 640, 455)) == (1, 1)


def test_dwell_is_the_mean_stay_of_those_who_left():
    frames = [{id: (100 * id, 300) for id, end in ((1, 20), (2, 50), (3, 999)) if step < end} for step in range(150)]
    stays = [event.stay for event in events(frames) if isinstance(event, Crossing) and event.direction == "out"]
    assert (stays, [row.dwell for row in counts(frames, per=10)]) == ([2, 5], [3.5, None])


@pytest.mark.parametrize(("then", "entries"), [(99, 1), (400, 2)])
def test_time_with_no_frames_has_no_rows_and_no_occupancy(then, entries):
    """After an hour, someone stands in the same place or in another. They leave two seconds later."""
    frames = [{1: (99, 300)}] * 20 + [{1: (then, 300)}] * 20 + [{}] * 60
    times = [step / 10 + 3598 * (step >= 20) for step in range(100)]
    rows = counts(frames, [MIDDLE], [(0, 0, *SIZE)], per=900, times=times)
    assert [(row.start, row.mean) for row in rows[1::2]] == [(0, 1), (3600, 0.25)]
    assert [sum(row.in_ for row in rows[side::2]) for side in (0, 1)] == [0, entries]
    assert rows[-1].dwell == 4 / entries
    assert sum(e.end - e.start for e in events(frames, times=times) if isinstance(e, Footage)) == pytest.approx(10)


def test_the_frames_of_a_time_lapse_last_until_the_next():
    rows = counts([{1: (99, 300)}] * 3 + [{}] * 3, per=60, fps=1 / 20)
    assert [(row.start, row.end, row.mean) for row in rows] == [(0, 60, 1), (60, 120, 0)]


def test_each_crossing_is_an_event_of_its_own():
    """At 100 pixels a second, the feet are past the line from 1.2 s, and back from 3.9 s."""
    frames = [{7: (455 - 10 * abs(step - 25), 300)} for step in range(50)]
    *crossed, row = (event for event in events(frames, {"door": MIDDLE}) if not isinstance(event, Footage))
    assert crossed == [Crossing("door", "in", 1.2, 7), Crossing("door", "out", 3.9, 7)]
    assert (row.in_, row.out) == (1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_crowd_is_counted_as_plain_arithmetic_counts_it(seed):
    frames = crowd(seed, camera_height=7, depths=(10, 20), fps=5, seconds=30)
    feet = [dict(zip(t.ids.tolist(), t.xywh[:, :2] + t.xywh[:, 2:] * (0.5, 1), strict=True)) for t in frames]
    corners = [(100, 250), (500, 230), (560, 420), (300, 330), (80, 400)]
    rows = counts([Detections(t.xywh, ids=t.ids) for t in frames], [MIDDLE], [corners], per=10, fps=5)
    steps = [int(b[id][0] > 320) - int(a[id][0] > 320) for a, b in itertools.pairwise(feet) for id in a.keys() & b]
    assert sum(row.in_ - row.out for row in rows[::2]) == pytest.approx(sum(steps), abs=1)
    assert sum(row.in_ + row.out for row in rows[::2]) == pytest.approx(np.count_nonzero(steps), abs=4)
    inside = np.reshape([Path(corners).contains_points(list(frame.values())).sum() for frame in feet], (3, -1))
    assert [row.mean for row in rows[1::2]] == pytest.approx(inside.mean(axis=1), abs=0.02)
    assert [row.peak for row in rows[1::2]] == inside.max(axis=1).tolist()


def test_a_plot_of_many_periods_is_a_line_that_breaks_where_the_camera_was_down():
    rows = [Count(start, start + 1, "line1", start % 3, 0, None, None) for start in (*range(60), *range(90, 150))]
    [axes] = plot_counts(rows, shapes_of([MIDDLE], [])).axes
    assert axes.lines[0].get_xydata()[118:123].ravel() == pytest.approx(
        [59, 2, 60, 2, math.nan, math.nan, 90, 0, 91, 0], nan_ok=True
    )


def test_a_polygon_may_repeat_its_first_corner():
    assert Zone("z", [(0, 0), (10, 0), (10, 10), (0, 10), (0, 0)]).distance((3, 5)) == 3


@pytest.mark.parametrize(
    ("lines", "zones", "message"),
    [
        ([(700, 0, 700, 480)], [], "outside the picture.*640x480"),
        ([(0, 0, 0, 480)], [], "along its edge"),
        ([(600, -90, 730, 40)], [], "outside the picture"),
        ([], [(700, 0, 50, 50)], "outside the picture"),
        ([(5, 5, 5, 5)], [], "starts where it ends"),
        ([(0.5, 0, 0.5, 1)], [], "shares of the picture"),
        ([(5, 5, math.nan, 5)], [], "holds nan"),
        ([(1, 2, 3)], [], "pairs of x and y"),
        ([], [(9, 9, -5, 5)], "sizes over 0"),
        ([], [[(0, 0), (9, 0), (0, 9), (9, 9)]], "sides that cross"),
        ([], [[(0, 0), (5, 5), (9, 9)]], "on one line"),
        ({"a": MIDDLE}, {"a": (5, 5, 9, 9)}, "named 'a'"),
    ],
)
def test_a_wrong_place_is_refused(lines, zones, message):
    with pytest.raises(ValueError, match=message):
        counts([{}], lines, zones)


def test_a_place_that_reaches_past_the_picture_counts_with_a_warning(caplog):
    rows = counts(walk((200, 300), (400, 300)), [(320, -50, 320, 999)], [(-9, -9, 999, 999)])
    assert [row.in_ for row in rows] == [1, 1]
    assert caplog.text.count("reaches outside") == 2
