"""A recorder's folder as one recording, by the wall clock."""

import csv
import glob
import io
import itertools
import os
import sys
import time
from datetime import datetime, timedelta, timezone
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import pedcore
from footage import serve, write_video
from pedcore.cli import main

OPTIONS = {"min_height": 100, "threads": 1}
SHAPES = {"lines": [(128, 0, 128, 208)], "zones": [(97, 0, 60, 208), (0, 0, 256, 208)]}
EMPTY = np.full((208, 256, 3), 90, np.uint8)
STRIPE = np.where(np.arange(256)[:, None] < 20, 255, EMPTY).astype(np.uint8)
NINE = datetime(2027, 1, 4, 9)


@pytest.fixture(scope="module")
def walk(photo):
    """Two seconds in which she goes from left to right."""
    frames = [EMPTY.copy() for _ in range(20)]
    for step, frame in enumerate(frames):
        frame[20:190, 20 + 7 * step :][:, :80] = photo[360:530, 322:402]
    return frames


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, frames, created=None):
    """Without loss, so that the pieces of a recording hold the very same pictures."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tags = {"creation_time": created} if created else {}
    write_video(path, frames, "ffv1", adjust=lambda stream: stream.container.metadata.update(tags))


def cli(line, status=0):
    result = CliRunner().invoke(main, f"{line} --min-height 100 --threads 1".split(), catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def spans(source, **options):
    return [(Path(v.source).name, v.start, v.end) for v in pedcore.events(source, **OPTIONS, **options)]


def hours(source, **options):
    rows = pedcore.count(source, per=3600, **OPTIONS, **options)
    return [(row.clock and f"{row.clock:%d %H:%M}", row.start, row.end) for row in rows]


@pytest.mark.parametrize("seed", range(4))
def test_a_recording_that_is_cut_anywhere_gives_the_counts_and_visits_of_the_whole(photo, seed):
    """Odd seeds name the pieces by their time, to the second, and give them in any order."""
    random, dated = np.random.default_rng(seed), seed % 2
    wide = np.full((208, 592, 3), 90, np.uint8)
    wide[20:190, 256:336] = photo[360:530, 322:402]
    through = [wide[:, left : left + 256].copy() for left in range(336, -1, -12)]
    frames = [EMPTY] * 5 + through + [EMPTY] * 3 + through[::-1] + [EMPTY] * 25 + through[:20]
    cuts = [0, *sorted(random.choice(range(1, len(frames)), 7, replace=False).tolist()), len(frames)]
    if dated:  # No two may have the same second.
        cuts = [*{round(cut / 10): cut for cut in cuts[-2::-1]}.values()][::-1] + cuts[-1:]
    whole, starts = f"{NINE:%Y%m%d_%H%M%S}.mkv" if dated else "whole.mkv", {}
    save(whole, frames)
    for start, end in itertools.pairwise(cuts):
        stamp = f"{NINE + timedelta(seconds=round(start / 10)):%Y%m%d_%H%M%S}_" * dated
        starts[name := f"pieces/{stamp}{start}.mkv"] = start / 10
        save(name, frames[start:end])
    pieces = random.permutation(list(starts)).tolist() if dated else "pieces"
    options = OPTIONS | {"filter": None}
    wanted = list(pedcore.count(whole, per=2, **SHAPES, **options))
    assert list(pedcore.count(pieces, per=2, **SHAPES, **options)) == wanted
    assert sum(row.in_ + row.out for row in wanted[::3]) == 3
    visits = [
        (round(starts[v.source] + v.start, 3), v.end - v.start, v.clock) for v in pedcore.events(pieces, **options)
    ]
    assert visits == [(v.start, pytest.approx(v.end - v.start), v.clock) for v in pedcore.events(whole, **options)]
    assert len(visits) == 2


def test_clips_that_do_not_follow_each_other_keep_their_visits_apart(walk):
    for name in ("plain/1", "plain/2", "dated/20270104_090000", "dated/20270104_090010"):
        save(f"{name}.mkv", walk)
    assert spans("plain") == [("1.mkv", 0, 1.9), ("2.mkv", 0, 1.9)]
    assert [span[1:] for span in spans("dated")] == [(0, 1.9)] * 2
    for folder in ("plain", "dated"):
        assert next(pedcore.count(folder, lines=SHAPES["lines"], **OPTIONS))[3:5] == (2, 0)


def test_frames_that_are_passed_over_still_take_their_time():
    for number in range(3):
        save(f"in/{number}.mkv", [EMPTY] * 11)
    assert [row.start for row in pedcore.count("in", per=0.1, every=10, **OPTIONS)][-1] == 3.2


def test_periods_are_whole_hours_and_those_with_no_frames_have_no_row():
    for name in ("b/20270104_095959", "a/2027-01-05/14/59.58"):
        save(f"{name}.mkv", [EMPTY] * 20)
    expected = [("04 09:00", 0, 1), ("04 10:00", 1, 3601), ("05 14:00", 100801, 104401)]
    assert hours(["a", "b"]) == expected
    rows = cli("count a b --per 3600")
    assert [row["clock"] for row in rows[:2]] == [NINE.replace(hour=h).astimezone().isoformat() for h in (9, 10)]


def test_start_comes_before_the_path_and_that_before_the_container():
    for name in ("tagged", "20270104_090000"):
        save(f"{name}.mkv", [EMPTY] * 2, created="2026-06-01T12:30:00Z")
    assert next(pedcore.count("tagged.mkv")).clock == datetime(2026, 6, 1, 12, 30, tzinfo=timezone.utc)
    assert hours("20270104_090000.mkv") == [("04 09:00", 0, 0.2)]
    [row] = cli("count 20270104_090000.mkv --start 2025-02-03T04:05:06-08:00")
    assert row["clock"] == "2025-02-03T04:05:00-08:00"


def test_files_with_no_time_have_a_clock_only_after_a_start(walk):
    for name in ("1", "2", "dated/20270104_090000"):
        save(f"{name}.mkv", walk)
    assert [row["clock"] for row in cli("events 1.mkv 2.mkv")] == ["", ""]
    clocks = [row["clock"] for row in cli("events 1.mkv 2.mkv --start 2027-01-04T09:00Z")]
    assert clocks == ["2027-01-04T09:00:00.000+00:00", "2027-01-04T09:00:02.000+00:00"]
    assert hours(["1.mkv", "dated"]) == [("04 09:00", 0, 2), (None, 2, 4)]
    assert hours(iter([EMPTY] * 2), fps=1, start=NINE - timedelta(seconds=1)) == [
        ("04 08:00", 0, 1),
        ("04 09:00", 1, 2),
    ]


def test_a_recording_at_an_address_did_not_happen_now(walk):
    data = write_video(Path("walk.avi"), walk).read_bytes()

    def respond(handler):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(data)

    with serve(respond) as address:
        assert [visit.clock for visit in pedcore.events(f"{address}.avi", **OPTIONS)] == [None]
        assert hours(f"{address}.avi") == [(None, 0, 2)]
        assert hours(f"{address}.avi", start=NINE) == [("04 09:00", 0, 2)]


def test_files_that_overlap_go_end_to_end_but_another_cameras_visits_keep_their_time(walk, caplog):
    for name in ("a/20270104_090000", "a/20270104_090001", "b/20270104_090001"):
        save(f"{name}.mkv", walk + [EMPTY] * 20)
    assert hours("a") == [("04 09:00", 0, 8)]
    assert "starts 3 s before" in caplog.text
    assert [visit.clock.second for visit in pedcore.events(["a", "b"], **OPTIONS)] == [0, 4, 1]


@pytest.fixture
def in_berlin():
    if sys.platform == "win32":
        pytest.skip("sets the time zone")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def test_a_paths_time_is_local_also_when_the_clocks_go_forward(in_berlin):
    save("in/20270328_015959.mkv", [EMPTY] * 10)
    save("in/20270328_030000.mkv", [EMPTY] * 10)
    rows = [(row["clock"], row["end"]) for row in cli("count in --per 3600")]
    assert rows == [("2027-03-28T01:00:00+01:00", "1"), ("2027-03-28T03:00:00+02:00", "2")]


@pytest.mark.parametrize("form", ["{}", "{}_{}", "{1}_{0}"], ids=["time", "number last", "number first"])
def test_a_recorder_that_runs_through_the_repeated_hour_has_both_passes(in_berlin, caplog, form):
    """Its files last 20 minutes, or 19 if they have no number to tell them apart."""
    minutes, first = 19 if form == "{}" else 20, datetime(2027, 10, 31, 1, 20).timestamp()
    starts = [datetime.fromtimestamp(first + 60 * minutes * number) for number in range(10)]
    names = [Path(form.format(f"{start:%Y%m%d_%H%M%S}", number) + ".avi") for number, start in enumerate(starts)]
    for number, name in enumerate(names):
        write_video(name, [np.roll(STRIPE, 20 * number, axis=1)] * minutes, rate=Fraction(1, 60))
    for source in (".", (name for name in names)):
        rows = list(pedcore.count(source, per=3600, **OPTIONS))
        assert [f"{row.clock:%H%z}" for row in rows] == ["01+0200", "02+0200", "02+0100", "03+0100"]
        assert [row.end for row in rows] == [2400, 6000, 9600, 600 * minutes]
    assert not caplog.text


@pytest.mark.parametrize("told_by", ["container", "last change"])
def test_a_clip_in_the_repeated_hour_is_placed_by_its_own_dates(in_berlin, walk, told_by):
    for name, utc in {"20271031_021000.mkv": "01:10", "20271031_024000.mkv": "00:40"}.items():
        save(name, walk, created=f"2027-10-31T{utc}:00Z" if told_by == "container" else None)
        if told_by == "last change":
            os.utime(name, (datetime.fromisoformat(f"2027-10-31T{utc}:02+00:00").timestamp(),) * 2)
    assert [f"{visit.clock:%H:%M%z}" for visit in pedcore.events(".", **OPTIONS)] == ["02:40+0200", "02:10+0100"]


@pytest.mark.parametrize("suffix", [".mkv", ".bmp"])
def test_a_listing_of_a_folder_is_taken_as_the_folder(walk, suffix):
    for number in np.random.default_rng(0).permutation(20):
        if suffix == ".bmp":
            Image.fromarray(walk[number]).save(f"{number}.bmp")
        elif number % 3 == 0:
            save(f"{number}.mkv", walk[number : number + 3])
    rows, visits = list(pedcore.count(".", **SHAPES, **OPTIONS)), spans(".")
    assert rows[0].in_ == len(visits) == 1
    for listing in (lambda: Path().glob("*"), Path().iterdir, lambda: glob.iglob("*"), lambda: set(os.listdir())):  # noqa: PTH207, PTH208
        assert list(pedcore.count(listing(), **SHAPES, **OPTIONS)) == rows
        assert spans(listing()) == visits


def test_another_iterator_is_not_read_ahead_and_may_not_go_back_in_time(walk):
    def recorder():
        for second in (10, 20, 0):
            save(name := f"20270104_0900{second:02}.mkv", walk + [EMPTY] * 30)
            yield name

    visits = pedcore.events(recorder(), **OPTIONS)
    assert (next(visits).clock.second, len(list(Path().iterdir()))) == (10, 1)
    with pytest.raises(ValueError, match=r"090000\.mkv began before.*as a list"):
        list(visits)


def test_photos_that_are_named_by_their_times_have_them(walk):
    for step, frame in enumerate(walk[::2]):
        Image.fromarray(frame).save(f"{NINE + timedelta(seconds=step):%Y%m%d_%H%M%S}.bmp")
    assert hours(".") == [("04 09:00", 0, 10)]
    assert hours(".", fps=2) == [("04 09:00", 0, 5)]
    assert hours(".", start="2027-01-04 11:00") == [("04 11:00", 0, 10)]


@pytest.mark.parametrize("mask", [False, True])
def test_the_region_and_the_people_follow_a_change_of_resolution(walk, mask):
    """The region is her way in the first file's pixels, and would be above her in the second's."""
    roi = np.pad(np.ones((50, 256), bool), ((80, 78), (0, 0))) if mask else (0, 80, 256, 50)
    save("in/1.mkv", walk[:6])
    save("in/2.mkv", [frame.repeat(2, 0).repeat(2, 1) for frame in walk[6:]])
    line, _, view = pedcore.count("in", roi=roi, **SHAPES, **OPTIONS)
    assert (line[3:5], view[3:7]) == ((1, 0), (1, 0, 1, 1))


@pytest.fixture
def growing(walk):
    """A video that doubles in size on the way."""
    parts = walk[:6], [frame.repeat(2, 0).repeat(2, 1) for frame in walk[6:]]
    Path("a.ts").write_bytes(b"".join(write_video(Path("part.ts"), part, "libx264").read_bytes() for part in parts))
    return "a.ts"


@pytest.mark.parametrize("threads", [1, 3])
def test_a_stream_follows_a_change_of_resolution_within_a_video_only(walk, growing, threads):
    Image.fromarray(walk[0].repeat(2, 0).repeat(2, 1)).save("large.bmp")
    detector = pedcore.Detector(roi=(0, 80, 256, 50), min_height=100, threads=threads)
    ids = [found.ids.tolist() for _, found in detector.stream([growing, "part.ts", "large.bmp"], track=True)]
    assert len(ids[2]) == 1
    assert ids[2:] == [ids[2]] * 18 + [[]] * 15


def test_a_video_that_is_resumed_after_a_change_of_resolution_keeps_its_region(growing, monkeypatch):
    calls, detect = itertools.count(), pedcore.Detector.prepare

    def interrupted(*arguments):
        if next(calls) == 10:
            raise KeyboardInterrupt
        return detect(*arguments)

    monkeypatch.setattr(pedcore.Detector, "prepare", interrupted)
    cli(line := f"detect {growing} --roi 0,80,256,50 -o out.csv", status=130)
    cli(f"{line} --resume")
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [int(row["frame"]) for row in rows if row["score"]] == list(range(20))


def test_a_time_lapse_gets_a_warning_until_it_has_its_rate(walk, caplog):
    save("walk.mkv", walk + walk[::-1])
    write_video("lapse.avi", (walk[::6] + walk[::-6]) * 4, rate=25)
    list(pedcore.count("walk.mkv", **OPTIONS))
    list(pedcore.count("lapse.avi", fps=1.6, **OPTIONS))
    assert not caplog.text
    list(pedcore.count("lapse.avi", **OPTIONS))
    assert caplog.text.count("--fps") == 1


@pytest.mark.parametrize("command", ["count --per 1 --zone 97,0,60,208", "events"])
@pytest.mark.parametrize("frames_done", [3, 9, 12])
def test_a_resumed_run_gives_the_same_rows(walk, monkeypatch, command, frames_done):
    save("in/1.mkv", walk[:9])
    save("in/2.mkv", [frame.repeat(2, 0).repeat(2, 1) for frame in walk[9:]])
    line = f"{command} in --roi 0,80,256,50 --start 2027-01-04T09:00 -o"
    cli(f"{line} whole.csv")
    calls, detect = itertools.count(), pedcore.Detector.prepare

    def interrupted(*arguments):
        if next(calls) == frames_done:
            raise KeyboardInterrupt
        return detect(*arguments)

    monkeypatch.setattr(pedcore.Detector, "prepare", interrupted)
    cli(f"{line} resumed.csv", status=130)
    cli(f"{line} resumed.csv --resume")
    assert Path("resumed.csv").read_text() == Path("whole.csv").read_text()
