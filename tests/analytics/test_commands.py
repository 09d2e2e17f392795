"""`pedcore count` and `pedcore events`, and the calls under them, on a woman who crosses a small view."""

import csv
import io
import itertools
import json
import shutil
import signal
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import pedcore
from footage import serve, write_video
from pedcore.analytics.counting import Counter
from pedcore.analytics.visits import VisitDetector
from pedcore.cli import main
from pedcore.media.images.files import read_image
from pedcore.pipeline import fixed_camera_options

FAST = "--min-height 100"
LINE = "128,0,128,208"


@pytest.fixture(scope="module")
def frames(photo):
    """At 10 a second: she goes to the right from 0.5 to 2.4 s, and comes back from 5 to 6.9 s."""
    empty = np.full((208, 256, 3), 90, np.uint8)
    walk = [empty.copy() for _ in range(20)]
    for step, frame in enumerate(walk):
        frame[20:190, 20 + 7 * step :][:, :80] = photo[360:530, 322:402]
    return [empty] * 5 + walk + [empty] * 25 + walk[::-1] + [empty] * 10


@pytest.fixture(scope="module")
def recording(frames, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("door") / "door.avi", frames)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, recording):
    monkeypatch.chdir(tmp_path)
    shutil.copy(recording, "door.avi")


def cli(line, *more, status=0):
    result = CliRunner().invoke(main, [*f"{line} {FAST}".split(), *more], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def test_count_writes_a_row_for_each_place_and_period():
    text = cli(f"count door.avi --line {LINE} --zone middle=97,0,60,208 --per 4").stdout
    assert text.splitlines() == [
        "start,end,name,in,out,mean,peak,dwell,clock",
        "0,4,line1,1,0,,,,",
        "0,4,middle,1,1,0.225,1,0.9,",
        "4,8,line1,0,1,,,,",
        "4,8,middle,1,1,0.225,1,0.9,",
    ]


def test_the_call_counts_videos_and_arrays(frames):
    assert list(pedcore.count("door.avi", min_height=100)) == [(0, 8, "zone1", 1, 1, 0.5, 1, 6.5, None)]
    [row] = pedcore.count(frames[:30], lines={"door": [(128, 0), (128, 208)]}, min_height=100)
    assert row == (0, 1, "door", 1, 0, None, None, None, None)


def test_fps_gives_arrays_photos_and_time_lapses_their_real_rate(frames):
    def spans(source, **options):
        return [(visit.start, visit.end) for visit in pedcore.events(source, min_height=100, **options)]

    assert spans(frames, fps=10) == spans("door.avi") == [(0.5, 2.4), (5, 6.9)]
    assert spans("door.avi", fps=5) == [(1, 4.8), (10, 13.8)]
    Path("stills").mkdir()
    for index, frame in enumerate(frames[:30]):
        Image.fromarray(frame).save(f"stills/{index}.bmp")
    assert cli(f"count stills --fps 2 --line {LINE}").stdout.splitlines()[1:] == ["0,15,line1,1,0,,,,"]
    assert [frame.time for frame, _ in pedcore.Detector().stream("stills", 10, fps=4)] == [0, 2.5, 5]
    for source in ("stills", frames):
        with pytest.raises(ValueError, match="fps"):
            pedcore.count(source, fps=0)


def test_the_call_and_the_command_give_the_same_rows():
    rows = list(pedcore.count("door.avi", zones=[(97, 0, 60, 208)], per=1, min_height=100))
    _, *written = csv.reader(io.StringIO(cli("count door.avi --zone 97,0,60,208 --per 1").stdout))
    assert [[float(cell) if cell else None for cell in row[:2] + row[3:]] for row in written] == [
        [*row[:2], *row[3:]] for row in rows
    ]
    assert isinstance(rows[0], pedcore.Count)
    assert isinstance(next(pedcore.events("door.avi", min_height=100)), pedcore.Visit)


def test_recordings_follow_each_other_and_a_bad_one_is_named():
    Path("in").mkdir()
    shutil.copy("door.avi", "in/1.avi")
    Path("in/2.avi").write_bytes(b"RIFF")
    shutil.copy("door.avi", "in/3.avi")
    counted = cli(f"count in --line {LINE}", status=1)
    assert (counted.stdout.splitlines()[1:], "2.avi" in counted.stderr) == (["0,16,line1,2,2,,,,"], True)
    listed = cli("events in", status=1)
    assert [line[:12] for line in listed.stdout.splitlines()[1:]] == [
        f"in/{n}.avi,{t}" for n in "13" for t in ("0.5", "5,6")
    ]
    for rows, number in ((pedcore.count("in", min_height=100), 1), (pedcore.events("in", min_height=100), 4)):
        assert len(list(itertools.islice(rows, number))) == number
        with pytest.raises(OSError, match=r"2\.avi"):
            next(rows)


@pytest.mark.parametrize(("then", "visits"), [(15, [(0.5, 22.4)]), (50, [(0.5, 1.4), (21.5, 23.4)])])
def test_someone_who_stands_through_a_pause_in_the_frames_has_stayed(frames, then, visits):
    """For 20 s no frame is written. Then she goes on from where she stood, or someone comes in at the side."""
    write_video("paused.mkv", frames[:15] + frames[then : then + 25], ticks=[*range(15), *range(215, 240)])
    assert [(visit.start, visit.end) for visit in pedcore.events("paused.mkv", min_height=100)] == visits
    rows = list(csv.DictReader(io.StringIO(cli("count paused.mkv --per 5").stdout)))
    assert [row["start"] for row in rows] == ["0", "20"]
    assert sum(int(row["in"]) for row in rows) == len(visits)


def test_the_longest_names_have_snapshots_of_their_own():
    names = [f"{'門' * 82}{number}.avi" for number in (1, 2)]
    for name in names:
        shutil.copy("door.avi", name)
    _, *rows = csv.reader(io.StringIO(cli("events --snapshots seen --every 2 --gap 1", *names).stdout))
    assert len(rows) == 4
    assert sorted(Path(row[5]) for row in rows) == sorted(Path("seen").iterdir())
    assert "exists" in cli("events --snapshots seen", *names, status=1).stderr


def test_names_stay_text():
    Path("door.avi").rename("=1+1.avi")
    [_, count] = csv.reader(
        io.StringIO(cli("count =1+1.avi", "--line", f'=SUM(1),"$\\x$"={LINE}', "--plot", "p.svg").stdout)
    )
    assert count[2] == '\'=SUM(1),"$\\x$"'
    [_, visit, _] = csv.reader(io.StringIO(cli("events =1+1.avi --snapshots @here").stdout))
    assert (visit[0], visit[5]) == ("'=1+1.avi", "'@here/=1+1.avi-000000.500.jpg")


def test_drawings_and_the_plot():
    cli(f"count door.avi --line Tür={LINE} --draw first.png --plot plot.png")
    assert min(read_image("first.png").shape[:2]) > 500 < read_image("plot.png").shape[1]
    cli(f"count door.avi --line {LINE} --draw drawn.mp4")
    drawn = [frame.image for frame, _ in pedcore.Detector(min_height=200).stream("drawn.mp4")]
    assert len(drawn) == 80
    assert drawn[0][190, 128, 0] > 180 > drawn[0][190, 128, 2], "the line is yellow"
    totals = [frame[4:30, :200].astype(int) for frame in (drawn[0], drawn[2], drawn[40])]
    assert np.abs(totals[1] - totals[0]).max() < 60 < np.abs(totals[2] - totals[0]).max()


@pytest.mark.parametrize(
    ("arguments", "message", "status"),
    [
        ("count --line 300,0,300,208", "outside the picture", 1),
        ("count --line 1,2,3", "X1,Y1,X2,Y2", 2),
        ("count --zone a=1,2,3,4 --zone a=5,6,7,8", "named 'a'", 2),
        ("count --per 0", "per is 0", 1),
        ("count --plot plot.txt", ".png", 1),
        ("events --gap -1", "gap is -1", 1),
        ("events --snapshots door.avi/in", "Not a directory", 1),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(arguments, message, status):
    assert message in cli(f"{arguments} door.avi -o out.csv", status=status).stderr
    assert list(Path().iterdir()) == [Path("door.avi")]


@pytest.mark.parametrize(
    "command", ["count -o a.csv", "count --plot a.png", "count --draw a.png", "events --snapshots a"]
)
def test_an_output_is_replaced_only_if_asked(command):
    cli(f"{command} door.avi --every 3")
    assert "exists" in cli(f"{command} door.avi --every 3", status=1).stderr
    cli(f"{command} door.avi --every 3 --overwrite")


@pytest.mark.parametrize("option", ["--plot", "--draw"])
def test_resuming_a_finished_count_replaces_no_picture(option):
    cli("count door.avi --every 3 -o a.csv")
    Path("mine.png").write_text("mine")
    assert "kept mine.png" in cli(f"count door.avi --every 3 -o a.csv --resume {option} mine.png").stderr
    assert Path("mine.png").read_text() == "mine"


def test_events_gives_each_visit_with_its_snapshot():
    header, *rows = csv.reader(io.StringIO(cli("events door.avi --snapshots seen").stdout))
    assert header == ["source", "start", "end", "people", "score", "snapshot", "clock"]
    assert [row[:4] for row in rows] == [["door.avi", "0.5", "2.4", "1"], ["door.avi", "5", "6.9", "1"]]
    assert [len(pedcore.detect(row[5])) for row in rows] == [1, 1]
    cli("events door.avi --gap 3 -o joined.jsonl")
    joined = json.loads(Path("joined.jsonl").read_text())
    assert (list(joined), joined["start"], joined["end"], joined["snapshot"]) == (header, 0.5, 6.9, None)
    assert cli("events door.avi --roi 0,0,256,20").stdout.splitlines() == [",".join(header)]


def test_the_motion_filter_is_the_default_where_it_loses_nothing():
    assert fixed_camera_options({}) == {"filter": "motion"}
    assert fixed_camera_options({"model": "cascade"}) == {"model": "cascade"}
    assert fixed_camera_options({"filter": None}) == {"filter": None}
    assert cli("count door.avi --filter none").stdout == cli("count door.avi").stdout


@pytest.mark.parametrize(("command", "kind"), [("count --per 1", Counter), ("events --snapshots seen", VisitDetector)])
def test_an_interrupted_run_keeps_its_rows_and_resumes_to_the_same_end(command, kind, monkeypatch):
    def outputs():
        return Path("out.csv").read_text(), [read_image(path).tobytes() for path in sorted(Path().glob("seen/*"))]

    def interrupting(self, tracked, update=kind.update):
        if tracked.frame.index == 57:
            signal.raise_signal(signal.SIGTERM)
        return update(self, tracked)

    with monkeypatch.context() as patch:
        patch.setattr(kind, "update", interrupting)
        cli(f"{command} door.avi -o out.csv", status=130)
    assert outputs()[0].splitlines()[-1].startswith(("5,5.8,zone1,0,0,1,1", "door.avi,5,5.7,1"))
    cli(f"{command} door.avi -o out.csv --resume")
    resumed = outputs()
    cli(f"{command} door.avi -o out.csv --overwrite")
    assert resumed == outputs()


def test_a_live_visit_is_told_of_as_it_starts_and_when_it_is_over(frames):
    def camera(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
        handler.end_headers()
        for frame in itertools.cycle(frames[25:50] + frames[5:25]):
            Image.fromarray(frame).save(jpeg := io.BytesIO(), "JPEG")
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
            handler.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
            time.sleep(0.04)

    with serve(camera) as address:
        command = f"-m pedcore events {address} --format jsonl --gap 0.3 --snapshots seen -q {FAST}"
        with subprocess.Popen([sys.executable, *command.split()], stdout=subprocess.PIPE) as process:
            try:
                begun, over = (json.loads(process.stdout.readline()) for _ in range(2))
            finally:
                process.terminate()
                process.communicate()
    assert (begun["end"], begun["start"], begun["clock"]) == (None, over["start"], over["clock"])
    assert over["end"] > over["start"]
    assert abs(datetime.fromisoformat(over["clock"]).timestamp() - time.time()) < 30
    assert Path(over["snapshot"]).is_file()
    assert process.returncode == 130
