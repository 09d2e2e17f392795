"""``pedcore detect``, ``demo`` and ``info``."""

import csv
import inspect
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import click
import cv2
import numpy as np
import pytest
from PIL import Image

import pedcore
from footage import Camera, serve, walker, write_video
from pedcore import _progress
from pedcore.cli import main, options
from pedcore.io.formats import FORMATS
from pedcore.media.images.files import read_image


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def boxes(table, name):
    return np.array(
        [[float(row[key]) for key in ("x", "y", "width", "height")] for row in table if row["image"] == name]
    )


def frame_count(path):
    capture = cv2.VideoCapture(path)
    return sum(1 for _ in iter(capture.grab, False))


def test_demo_finds_the_people_and_saves_them(cli, photo):
    found = pedcore.detect(photo)
    assert len(found) >= 3
    assert f"Found {len(found)} people" in cli("demo").stdout
    assert np.array_equal(read_image("pedcore-demo.png"), found.draw(photo))
    Path("mine.png").write_text("mine")
    assert "--overwrite" in cli("demo -o mine.png", status=1).stderr
    assert Path("mine.png").read_text() == "mine"


@pytest.mark.parametrize("line", ["demo -o", "train . -o", "eval . --plot"])
def test_a_new_folder_is_no_name_for_a_file(cli, line):
    assert "is a folder" in cli(line, "new.png/", status=2).stderr
    assert not list(Path().iterdir())


def test_the_options_are_the_detectors():
    assert set(options._OPTIONS) == set(inspect.signature(pedcore.Detector).parameters)


def test_a_password_is_not_expanded_on_windows(monkeypatch):
    given = {}
    monkeypatch.setattr(click.Group, "main", lambda _, **options: given.update(options))
    main()
    assert given == {"windows_expand_args": False}


def test_info(cli):
    text = cli("info").stdout
    assert f"pedcore {pedcore.__version__}\ninstruction set: {pedcore.instruction_set()}\n" in text


def test_csv_equals_the_library_and_has_a_row_for_no_one(cli, photos):
    result = cli("detect in")
    table = rows(result.stdout)
    assert result.stdout.startswith("image,x,y,width,height,score\n")
    assert result.stdout.endswith("in/empty.png,,,,,\n")
    assert [row["image"] for row in table] == photos
    for name in photos[:-1]:
        assert boxes(table, name) == pytest.approx(pedcore.detect(name).xywh, abs=0.006)
    assert "4 detections in 5 photos" in result.stderr
    assert cli("detect in -q").stderr == ""


@pytest.mark.parametrize(
    ("line", "keywords"),
    [
        ("--threshold 0.01 --clustering none", {"threshold": 0.01, "clustering": None}),
        ("--min-height 100 --max-height 200 --scale 1.2", {"min_height": 100, "max_height": 200, "scale": 1.2}),
        ("--model opencv-hog --stride 4 --threads 1", {"model": "opencv-hog", "stride": 4}),
        ("--filter entropy --filter random", {"filter": ["entropy", "random"]}),
        ("--roi 300,300,200,200", {"roi": (300, 300, 200, 200)}),
        ("--roi 300,300;500,300;500,500;300,500", {"roi": (300, 300, 200, 200)}),
        ("--roi mask.png", {"roi": (300, 300, 200, 200)}),
    ],
)
def test_options_reach_the_detector(cli, photo_path, line, keywords):
    Image.fromarray(np.pad(np.ones((200, 200), np.uint8), ((300, 76), (300, 268)))).save("mask.png")
    table = rows(cli(f"detect {line}", str(photo_path)).stdout)
    assert boxes(table, str(photo_path)) == pytest.approx(pedcore.detect(photo_path, **keywords).xywh, abs=0.006)


def test_video_counts(cli, clip):
    text = cli("detect clip.avi --every 5 --format counts").stdout
    assert text == "image,count,frame,time\nclip.avi,1,0,0.0\nclip.avi,1,5,0.5\nclip.avi,1,10,1.0\n"


def test_each_format_has_the_ids_of_the_library(cli, photo):
    write_video(Path("street.avi"), [np.roll(photo, 3 * step, axis=1) for step in range(4)])
    expected = [id for _, found in pedcore.Detector().stream("street.avi", track=True) for id in found.ids.tolist()]
    assert 3 <= len(set(expected)) < len(expected) / 2
    text = {
        format: cli(f"detect street.avi --track --format {format}").stdout for format in FORMATS if format != "yolo"
    }
    assert text["csv"].startswith("image,x,y,width,height,score,frame,time,id\n")
    assert [int(row["id"]) for row in rows(text["csv"]) if row["x"]] == expected
    assert [box["id"] for line in text["jsonl"].splitlines() for box in json.loads(line)["detections"]] == expected
    assert [box["track_id"] for box in json.loads(text["coco"])] == expected
    assert [int(line.split(",")[1]) for line in text["mot"].splitlines()] == expected
    assert sum(int(row["count"]) for row in rows(text["counts"])) == len(expected)


def test_bad_files_are_named_and_the_rest_are_done(cli, photos, clip):
    Path("in/3.jpg").write_bytes(Path("in/2.jpg").read_bytes()[:3000])
    Path("in/4.avi").write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    Path("in/5.jpg").touch()
    for clutter in (".DS_Store", "Thumbs.db", "._2.jpg"):
        Path("in", clutter).write_text("x")
    result = cli("detect in gone.jpg --format counts -q", status=1)
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [
        "in/3.jpg",
        "in/4.avi",
        "in/5.jpg",
        "gone.jpg",
    ]
    names = [row["image"] for row in rows(result.stdout)]
    assert [name for name in names if name != "in/4.avi"] == photos
    assert 4 < names.count("in/4.avi") < 12


def test_namesakes_stay_apart(cli, photos):
    Image.fromarray(walker(20)).save("in/2.png")
    assert len({item["image_id"] for item in json.loads(cli("detect in --format coco").stdout)}) == 5
    cli("detect in --format yolo -o labels --draw drawn")
    labels = {path.relative_to("labels").as_posix(): path.read_text() for path in Path("labels").rglob("*.txt")}
    assert labels.keys() == {"2.jpg.txt", "2.png.txt", "10.txt", "a/2.txt", "b/2.txt", "empty.txt"}
    assert len(set(labels.values())) == 6
    assert {f"in/{path.relative_to('drawn')}" for path in Path("drawn").rglob("*.*")} == {*photos, "in/2.png"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
@pytest.mark.parametrize("name", ["人 фото 🙂.jpg", 'a,"b".jpg', os.fsdecode(b"caf\xe9.jpg")])
def test_any_name_comes_back(cli, photos, name):
    Path("in/2.jpg").rename(name)
    cli("detect -o out.csv --draw drawn", name)
    assert rows(Path("out.csv").read_bytes().decode(errors="surrogateescape"))[0]["image"] == name
    assert Path("drawn", name).exists()


def test_drawing(cli, photos, clip):
    cli("detect in/2.jpg --draw one.png")
    assert np.array_equal(read_image("one.png"), pedcore.detect("in/2.jpg").draw(read_image("in/2.jpg")))
    cli("detect clip.avi --every 2 --draw out.avi")
    assert frame_count("out.avi") == 6
    frame, found = next(pedcore.Detector().stream("clip.avi"))
    drawn = cv2.VideoCapture("out.avi").read()[1][..., ::-1].astype(int)
    expected = found.draw(frame.image)
    inked = (expected != frame.image).any(axis=2)
    assert np.abs(drawn - expected)[inked].mean() < np.abs(drawn - frame.image)[inked].mean()
    Image.new("RGB", (77, 101)).save("in/odd.png")
    cli("detect in --draw photos.mp4")
    assert frame_count("photos.mp4") == 6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in -o old.csv", "--overwrite"),
        ("in/2.jpg --draw in/10.jpg", "--overwrite"),
        ("in/2.jpg --draw in/10.jpg -o new.csv --resume", "--overwrite"),
        ("in --format yolo -o in", "--overwrite"),
        ("in -o old.csv --resume", "holds other results"),
        ("in --draw in --overwrite", "is an input"),
        ("in --draw in/a --overwrite", "is an input"),
        ("in -o link.csv --overwrite", "is an input"),
        ("clip.avi --draw ./clip.avi --overwrite", "is an input"),
        ("in -o in/2.jpg --overwrite", "use --draw"),
        ("in --draw one.png", "one photo only"),
        ("in clip.avi --format mot", "one video"),
        ("in --format yolo", "needs --output"),
        ("in --resume", "needs --output"),
        ("in -o in", "must be a file"),
        ("in -o new/", "must be a file"),
        ("in -o new.csv/", "must be a file"),
        ("in --blur in --overwrite", "is an input"),
        ("in/2.jpg --blur link.jpg --overwrite", "is an input"),
        ("clip.avi --blur clip.avi --overwrite", "is an input"),
        ("in --blur=", "is empty"),
        ("in --blur new --blur-threshold nan", "from 0 to 1"),
        ("in --blur new --draw new", "another name"),
        ("in -o old.csv --overwrite --threshold 7", "threshold"),
        ("in -o old.csv --overwrite --model cascade --scale 1.00001", "limit of 1000 levels"),
        ("in clip.avi -o new/out.csv --draw drawn --model cascade --scale 1.00001", "limit of 1000 levels"),
        ("in --format yolo -o new --model cascade --scale 1.00001", "limit of 1000 levels"),
        ("in -o old.csv --overwrite --draw clip.avi/drawn", "Not a directory"),
        ("in -o new.csv --draw new.csv", "another name"),
        ("in -o old.csv --overwrite --scheduler typo://127.0.0.1:0", "typo"),
        ("gone.jpg -o old.csv --overwrite", "gone.jpg"),
        ("in -o new.xlsx", "no .xlsx file; end the name in .csv"),
        ("in -o new.csv.gz --format counts", "no .gz file"),
        ("in -o new.json --format jsonl", "no .json file; end the name in .jsonl"),
        ("in -o new.csv --format coco", "no .csv file; end the name in .json"),
        ("in -o new.csv --format yolo", "name a folder"),
    ],
)
def test_refusals_change_nothing(cli, photos, clip, line, message):
    def everything():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    Path("old.csv").write_text("image,x\nprecious\n")
    Path("in/10.txt").write_text("precious")
    Path("link.csv").hardlink_to("in/2.jpg")
    Path("link.jpg").symlink_to("in/2.jpg")
    before = everything()
    errors = cli(f"detect {line}", status=1).stderr
    assert message in errors
    assert errors.count("Error:") == 1
    assert everything() == before


def test_a_run_without_one_result_keeps_the_earlier_output_and_its_log(cli, photos):
    cli("detect in gone.jpg -o out.csv", status=1)
    before = {path: path.read_bytes() for path in Path().glob("out.*")}
    Image.new("L", (50, 50), 255).save("mask.png")
    assert "5 of 5 files failed" in cli("detect in -o out.csv --overwrite --roi mask.png", status=1).stderr
    assert len(before) == 2
    assert {path: path.read_bytes() for path in Path().glob("out.*")} == before


@pytest.mark.parametrize("format", ["csv", "counts"])
def test_tsv_has_tabs(cli, photos, clip, format):
    Path("in/2.jpg").rename("in/a, b.jpg")
    line = f"detect in clip.avi --every 2 --format {format}"
    cli(line, "-o", "out.TSV")
    table = list(csv.DictReader(io.StringIO(Path("out.TSV").read_text()), delimiter="\t"))
    assert table == rows(cli(line).stdout)


def test_overwrite_replaces_a_longer_file(cli, photos):
    cli("detect in -o out.csv")
    cli("detect in/2.jpg -o out.csv --overwrite")
    assert Path("out.csv").read_text() == cli("detect in/2.jpg").stdout
    assert sorted(path.name for path in Path().iterdir()) == ["in", "out.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_camera_with_playable_videos_and_valid_json(number):
    with serve(Camera()) as address:
        options = ["--format", "coco", "-o", "out.json", "--draw", "drawn.mp4", "--blur", "blurred.mp4"]
        command = [sys.executable, "-m", "pedcore", "detect", address, *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            while process.poll() is None and not Path("out.json").exists():
                time.sleep(0.01)
            process.send_signal(number)
            _, errors = process.communicate(timeout=20)
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert json.loads(Path("out.json").read_text()) == []
    assert frame_count("drawn.mp4") == frame_count("blurred.mp4") >= 1


def test_one_photo_loads_only_what_it_needs(photos):
    command = [sys.executable, "-X", "importtime", "-m", "pedcore", "detect", "in/2.jpg"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert {"numpy", "pedcore.io.records"} <= loaded
    assert loaded.isdisjoint({"cv2", "sklearn", "scipy", "matplotlib", "tqdm", "yaml", "distributed", "lightgbm"})
    assert loaded.isdisjoint({"csv", "glob", "pedcore.io.results", "av", "pedcore.pipeline.cache", "pedcore.analytics"})


def test_progress_shows_a_rate_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", -1)
    assert list(_progress.progress(range(5))) == [0, 1, 2, 3, 4]
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert list(_progress.progress(range(5), unit="frame")) == [0, 1, 2, 3, 4]
    assert re.search(r"/5 .*frame/s", capsys.readouterr().err)


@pytest.mark.parametrize(
    "line",
    [
        "detect in/2.jpg --roi in/empty.png --overwrite --draw",
        "eval labels.csv --detections found.csv --plot",
        "eval labels.csv --detections found.csv --mistakes",
    ],
)
def test_a_mask_or_a_labelled_photo_is_never_replaced(cli, photos, line):
    Path("labels.csv").write_text("image,x,y,width,height\nin/empty.png,5,5,40,100\n")
    Path("found.csv").touch()
    before = Path("in/empty.png").read_bytes()
    assert "is an input" in cli(line, "in/empty.png", status=1).stderr
    assert Path("in/empty.png").read_bytes() == before


def test_every_is_described_for_any_command(cli):
    assert "Use every Nth image" in cli("train --help").stdout
