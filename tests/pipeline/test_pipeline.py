"""A stream as an object: its events, its ticks and its stop."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import pedcore
from footage import Camera, serve, walker, write_video
from pedcore.analytics.counting import Count, Counter, Crossing, Footage
from pedcore.analytics.visits import VisitDetector, VisitEnded, VisitStarted
from pedcore.media.frame import Tick
from pedcore.media.sources import Source
from pedcore.media.wall_clock import WallClock
from pedcore.pipeline import FrameResult, Pipeline, SourceBack, SourceEnded, SourceLost, Task, tasks_of


def watching():
    return Pipeline(pedcore.Detector(threads=1), analytics=[VisitDetector(2), Counter([], 10)])


def camera(*parts):
    return [Task(Source("live", "", "door"), given=(item for part in parts for item in part), began=WallClock(0))]


def walk(start):
    """One second of someone in view."""
    return (pedcore.Frame(step, start + step / 10, "door", walker(step)) for step in range(10))


def test_a_silent_camera_closes_its_visit_and_its_period():
    ticks = (Tick(time, "timed out" if time >= 6 else None) for time in range(1, 30))
    now, timeline = 0, []
    for event in watching().run(camera(walk(0), ticks, walk(30))):
        if isinstance(event, Tick | FrameResult):
            now = event.time if isinstance(event, Tick) else event.frame.time
        elif not isinstance(event, Footage):
            timeline.append((int(now), type(event), event))
    assert [entry[:2] for entry in timeline if entry[0] < 30] == [
        (0, VisitStarted),
        (0, Crossing),
        (3, VisitEnded),
        (5, SourceLost),
        (15, Crossing),
        (15, Count),
        (29, SourceBack),
    ]
    visits = [event.visit for _, kind, event in timeline if kind is VisitEnded]
    assert [(int(visit.start), visit.end) for visit in visits] == [(0, 0.9), (30, 30.9)]
    assert [event[:5] for _, kind, event in timeline if kind is Count] == [
        (0, 1, "zone1", 1, 1),
        (30, 31, "zone1", 1, 0),
    ]


def test_ticks_between_the_frames_of_a_slow_camera_end_no_visit():
    items = [[pedcore.Frame(step, 3 * step, "door", walker()), Tick(3 * step + 2.5, None)] for step in range(5)]
    visits = [event.visit for event in watching().run(camera(*items)) if isinstance(event, VisitEnded)]
    assert [(visit.start, visit.end) for visit in visits] == [(0, 12)]


def test_two_streams_run_on_two_threads_and_a_third_stops_one(tmp_path):
    def rows(pipeline, source, started):
        for event in pipeline.run(tasks_of(source)):
            if isinstance(event, FrameResult):
                started.set()
            elif isinstance(event, Count | SourceEnded):
                yield event

    video, started = write_video(tmp_path / "a.avi", map(walker, range(30))), threading.Event()
    with serve(Camera()) as address, ThreadPoolExecutor(2) as pool:
        endless = watching()
        try:
            live = pool.submit(list, rows(endless, address, started))
            assert started.wait(20)
            recorded = pool.submit(list, rows(watching(), video, started)).result(20)
            assert not live.done()
        finally:
            endless.stop()
        assert {type(event) for event in live.result(20)} == {Count}
    assert recorded == list(rows(watching(), video, started))
    assert not any(thread.name.startswith("pedcore") for thread in threading.enumerate())


def test_a_visit_in_arrays_names_no_source_and_no_files_have_no_visit():
    assert [visit.source for visit in pedcore.events(map(walker, range(10)), fps=10)] == [""]
    assert list(pedcore.events([])) == list(pedcore.count([])) == []


def test_ctrl_c_gives_the_visit_that_was_going_on():
    def frames():
        yield from map(walker, range(10))
        raise KeyboardInterrupt

    visits = pedcore.events(frames(), fps=10)
    assert next(visits).end == 0.9
    with pytest.raises(KeyboardInterrupt):
        next(visits)
