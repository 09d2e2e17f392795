"""However a run is broken off, resuming gives the files of an unbroken one."""

import itertools
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

import pedcore
from footage import walker, write_video

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and locks")
COMMAND = [sys.executable, "-m", "pedcore"]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def searches(monkeypatch):
    """Counts the pictures searched, and presses Ctrl-C at number `stop_at`."""

    class Searches:
        count, stop_at = 0, None

    prepare = pedcore.Detector.prepare

    def counted(self, image):
        Searches.count += 1
        if Searches.count == Searches.stop_at:
            raise KeyboardInterrupt
        return prepare(self, image)

    monkeypatch.setattr(pedcore.Detector, "prepare", counted)
    monkeypatch.setenv("PEDCORE_THREADS", "1")
    return Searches


@pytest.mark.parametrize("stop_at", [1, 4, 9, 17])
@pytest.mark.parametrize("format", ["csv", "coco", "yolo"])
def test_ctrl_c(cli, photos, clip, searches, format, stop_at):
    line = f"detect in clip.avi --format {format} -o {{0}}/out --draw {{0}}/drawn"
    cli(line.format("whole"))
    searches.count, searches.stop_at = 0, stop_at
    cli(line.format("broken"), status=130)
    cli(line.format("broken"), "--resume")
    assert contents("broken") == contents("whole")
    assert searches.count == 5 + 12 + 1, "only the interrupted picture is searched twice"


@pytest.mark.parametrize("stop_at", [3, 9, 20])
def test_ids_and_blurring_are_those_of_an_unbroken_run(cli, photos, clip, searches, stop_at):
    write_video(Path("jumps.avi"), [walker(step * step) for step in range(12)])
    line = "detect in jumps.avi clip.avi --track -o {0}/out.csv --blur {0}/blurred"
    cli(line.format("whole"))
    searches.count, searches.stop_at = 0, stop_at
    cli(line.format("broken"), status=130)
    cli(line.format("broken"), "--resume")
    assert contents("broken") == contents("whole")
    assert searches.count == 5 + 12 + 12 + 1


def test_a_finished_video_is_not_decoded_again_for_its_ids(cli, clip, monkeypatch):
    line = "detect clip.avi gone.jpg --track -o out.csv -q"
    cli(line, status=1)
    before = Path("out.csv").read_text()
    monkeypatch.delattr("pedcore.media.video.reader.Capture")
    cli(line, "--resume", status=1)
    assert Path("out.csv").read_text() == before
    assert before.endswith(",11,1.1,1\n")


@pytest.mark.parametrize("log", [True, False])
def test_corrected_yolo_files_are_kept(cli, photos, clip, searches, log):
    line = "detect in clip.avi --format yolo -o {}"
    cli(line.format("whole"))
    searches.count, searches.stop_at = 0, 9 if log else None
    cli(line.format("labels"), status=130 * log)
    # The last is the user's own, for a frame that the broken run did not reach.
    mine = {"in/2.txt": b"0 0.5 0.5 0.2 0.4\n", "clip_000002.txt": b"", "clip_000012.txt": b"0 0.1 0.1 0.1 0.1\n"}
    for name, text in mine.items():
        Path("labels", name).write_bytes(text)
    for _ in range(2):
        assert "Warning: kept 3 file(s) that were edited" in cli(line.format("labels"), "--resume").stderr
        assert contents("labels") == contents("whole") | {Path(name): text for name, text in mine.items()}


@pytest.mark.parametrize("source", ["clip.avi", "frames"])
def test_the_motion_filter_is_brought_back_from_its_last_reset(cli, clip, searches, monkeypatch, source):
    for module in ("cache", "search"):
        monkeypatch.setattr(f"pedcore.pipeline.{module}.RESET_INTERVAL", 4)
    Path("frames").mkdir()
    for step in range(12):
        Image.fromarray(walker(step)).save(f"frames/{step}.jpg")
    line = f"detect {source} --filter motion --clustering none --threshold 0.001"
    whole = cli(line).stdout
    searches.count, searches.stop_at = 0, 8
    cli(line, "-o", "out.csv", status=130)
    cli(line, "-o", "out.csv", "--resume")
    assert Path("out.csv").read_text() == whole
    assert searches.count == 8 + (12 - 4)


def test_either_file_may_end_at_any_byte(cli, photos, clip, searches):
    """After a power cut, the system may have kept any part of each."""
    line = "detect in clip.avi --every 2 -o out.jsonl"
    cli(line)
    whole = Path("out.jsonl").read_bytes()
    searches.count, searches.stop_at = 0, 9
    cli(line, "--overwrite", status=130)
    log, rng = Path("out.jsonl.resume").read_bytes(), random.Random(0)
    for _ in range(15):
        Path("out.jsonl.resume").write_bytes(log[: rng.randrange(len(log))])
        Path("out.jsonl").write_bytes(whole[: rng.randrange(len(whole))] + bytes(rng.choice([0, 50])))
        cli(line, "--resume")
        assert Path("out.jsonl").read_bytes() == whole
    for kept in (100, len(whole)):  # and with no log at all
        Path("out.jsonl").write_bytes(whole[:kept])
        cli(line, "--resume")
        assert Path("out.jsonl").read_bytes() == whole


def test_kills_at_random_moments(cli, photos):
    write_video(Path("in/3.avi"), map(walker, range(240)))
    whole, rng, output = cli("detect in").stdout, random.Random(0), Path("out.csv")
    for kills in itertools.count():
        goal = (output.stat().st_size if output.exists() else 0) + rng.randrange(4000)
        with subprocess.Popen([*COMMAND, "detect", "in", "-q", "-o", output, "--resume"]) as process:
            while process.poll() is None and (not output.exists() or output.stat().st_size < goal):
                time.sleep(0.002)
            process.kill()
        if process.returncode in (0, 1) or kills == 5:
            break
    cli("detect in -o out.csv --resume")
    assert kills >= 2
    assert output.read_text() == whole


@posix
@pytest.mark.parametrize(("limit", "draw"), [(900, ""), (30_000, "--draw {0}/drawn.avi")])
def test_a_full_disk(cli, clip, limit, draw):
    import resource

    line = f"detect clip.avi -o {{0}}/out.csv {draw}"
    cli(line.format("whole"))
    failed = subprocess.run(
        [sys.executable, "-B", "-m", "pedcore", *line.format("broken").split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert failed.returncode == 1
    assert "broken/" in failed.stderr.splitlines()[-1]
    cli(line.format("broken"), "--resume")
    assert contents("broken") == contents("whole")


def test_mended_changed_and_new_files_are_done_and_no_others(cli, photos, searches):
    Path("in/3.jpg").touch()
    cli("detect in -o out.csv --draw in/drawn", status=1)
    for step, name in enumerate(["in/3.jpg", "in/1.jpg", "in/10.jpg"]):
        Image.fromarray(walker(20 + step)).save(name)
    searches.count = 0
    cli("detect in -o out.csv --draw in/drawn --resume")
    assert searches.count == 3
    shutil.rmtree("in/drawn")
    assert Path("out.csv").read_text() == cli("detect in").stdout


def test_another_job_cannot_resume(cli, photos):
    cli("detect in gone.jpg -o out.csv", status=1)
    before = contents(".")
    assert "--threshold" in cli("detect in -o out.csv --resume --threshold 0.9", status=1).stderr
    assert "would be lost" in cli("detect in/a -o out.csv --resume", status=1).stderr
    assert contents(".") == before
    Path("out.csv.resume").write_text(Path("out.csv.resume").read_text().replace(',"log format":4', ""))
    assert "another log format" in cli("detect in gone.jpg -o out.csv --resume", status=1).stderr


@posix
def test_two_runs_cannot_share_an_output(cli, photos):
    import fcntl

    with Path("out.csv.resume").open("w") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        assert "another run" in cli("detect in -o out.csv --resume", status=1).stderr


@pytest.mark.parametrize("command", ["count --per 0.5 -o out.csv", "detect -o out.json"])
def test_a_check_without_a_log_can_be_interrupted(cli, clip, searches, command):
    cli(command, "clip.avi")
    whole = contents(".")
    searches.count, searches.stop_at = 0, 8
    cli(command, "clip.avi", "--resume", status=130)
    assert contents(".") == whole
