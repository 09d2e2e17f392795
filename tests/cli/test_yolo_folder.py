"""What ``--format yolo`` does to the files that its folder already holds."""

import json
import shutil
import zlib
from pathlib import Path

import pytest

from footage import walker, write_video

YOLO = "--format yolo -o labels -q"
BOX = "0 0.5 0.5 0.2 0.4\n"


def stems():
    return sorted(path.relative_to("labels").with_suffix("").as_posix() for path in Path("labels").rglob("*.txt"))


def test_the_labels_of_a_later_frame_are_not_replaced_unasked(cli, clip):
    labels = Path("labels/clip_000005.txt")
    labels.parent.mkdir()
    labels.write_text(BOX)
    assert "clip_000005.txt exists" in cli(f"detect clip.avi {YOLO}", status=1).stderr
    assert labels.read_text() == BOX


def test_overwrite_leaves_no_earlier_frame_of_the_same_video(cli, clip):
    shutil.copy(clip, "other.avi")
    cli(f"detect clip.avi {YOLO}")
    cli(f"detect other.avi --every 12 {YOLO}")
    assert cli(f"detect clip.avi --every 5 --overwrite {YOLO}").stderr == ""
    assert stems() == ["clip_000001", "clip_000006", "clip_000011", "other_000001"]


def test_overwrite_leaves_no_earlier_result_of_a_skipped_or_damaged_photo(cli, photos):
    cli(f"detect in {YOLO}")
    Path("in/a/2.jpg").write_text("damaged")
    cli(f"detect in --every 2 --overwrite {YOLO}", status=1)
    assert stems() == ["2", "empty"]


def test_resuming_leaves_no_frame_that_the_video_has_lost(cli, clip):
    line = f"detect clip.avi gone.jpg {YOLO}"
    cli(line, status=1)
    write_video(clip, map(walker, range(2)))
    cli(line, "--resume", status=1)
    assert stems() == ["clip_000001", "clip_000002"]


def test_files_that_a_user_made_or_edited_are_kept_and_named(cli, clip):
    cli(f"detect clip.avi --every 2 {YOLO}")
    mine = {"clip_000002": "", "clip_000003": BOX, "classes": "person\n"}
    for stem, text in mine.items():
        Path(f"labels/{stem}.txt").write_text(text)
    assert "kept 2 file(s)" in cli(f"detect clip.avi --every 12 --overwrite {YOLO}").stderr
    assert stems() == sorted(["clip_000001", *mine])
    assert {stem: Path(f"labels/{stem}.txt").read_text() for stem in mine} == mine


@pytest.mark.parametrize("absolute", [False, True])
def test_a_bad_list_deletes_nothing_outside_the_folder(cli, clip, absolute):
    cli(f"detect clip.avi --every 12 {YOLO}")
    Path("mine.txt").write_bytes(b"mine")
    line = ["clip.avi", str(Path("mine.txt").absolute()) if absolute else "../mine.txt", zlib.crc32(b"mine")]
    Path("labels/.pedcore-written").write_text(json.dumps(line) + '\n["clip.avi", "cl')
    cli(f"detect clip.avi --every 12 --overwrite {YOLO}")
    assert Path("mine.txt").exists()
