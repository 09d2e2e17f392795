"""A real Dask cluster of processes on loopback gives what one machine gives."""

import os
import sys
from pathlib import Path

import dask
import distributed
import psutil
import pytest
from PIL import Image

import pedcore
import pedcore.cluster
from footage import walker, write_video


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        # Each death costs a new process, which a busy machine starts slowly.
        dask.config.set({"distributed.scheduler.allowed-failures": 1, "distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("options", ["", "--filter motion --every 2", "--track"])
def test_the_command_line(client, cli, photos, clip, options):
    Path("in/3.jpg").write_text("not a photo")
    Path("in/5.avi").write_bytes(clip.read_bytes())
    line = f"detect in clip.avi -q {options} --draw"
    here = cli(line, "here", status=int("every" not in options))
    there = cli(line, "there", "--scheduler", client.scheduler.address, status=here.exit_code)
    assert (there.stdout, there.stderr) == (here.stdout, here.stderr)
    assert Path("there/clip.avi").read_bytes() == Path("here/clip.avi").read_bytes()


@pytest.mark.parametrize("command", ["count --per 1", "events"])
def test_people_carry_over_from_file_to_file(client, cli, command):
    Path("in").mkdir()
    for start, zoom in ((0, 1), (7, 2), (14, 1)):
        write_video(f"in/{start}.avi", (walker(start + step).repeat(zoom, 0).repeat(zoom, 1) for step in range(7)))
    line = f"{command} in -q --roi 0,60,160,90 --start 2027-01-04T09:00"
    here = cli(line).stdout
    assert cli(line, "--scheduler", client.scheduler.address).stdout == here
    assert "in/0.avi,0,2,1," in here or [row.split(",")[3] for row in here.splitlines()] == ["in", "1", "0", "0"]


def test_a_killed_worker_loses_nothing(client):
    for step in range(200):
        Image.fromarray(walker(step)).save(f"{step}.jpg")
    detector = pedcore.Detector()
    workers = client.nthreads().keys()
    pids = set(client.run(lambda: psutil.Process().pid).values())
    assert len(workers) == 2
    got = []
    for frame, found in pedcore.cluster.stream(detector, ".", client):
        got.append((frame, found.xywh.tolist()))
        if frame.index in (0, 70):  # both, so that one of them held the detector
            psutil.Process(pids.pop()).kill()
    assert got == [(frame, found.xywh.tolist()) for frame, found in detector.stream(".")]
    assert len(got) == 200


def test_tracking(client, photos, clip):
    def ids(stream):
        return [(frame, found.ids.tolist()) for frame, found in stream]

    detector, source = pedcore.Detector(), ["in", clip]
    there = list(pedcore.cluster.stream(detector, source, client, track=True))
    assert ids(there) == ids(detector.stream(source, track=True))
    assert all(frame.image is None for frame, _ in there)


@pytest.mark.parametrize(
    ("options", "tasks"),
    [({"filter": ["entropy", "saliency"]}, 57), ({"roi": (0, 0, 9, 9)}, 57), ({"filter": "motion"}, 1)],
)
def test_photos_are_one_task_only_for_a_filter_with_a_memory(client, options, tasks, monkeypatch):
    submitted = []
    monkeypatch.setattr(pedcore.cluster._Cluster, "submit", lambda _, batch: submitted.append(batch))
    monkeypatch.setattr(pedcore.cluster._Cluster, "result", lambda *_: [])
    list(pedcore.cluster.stream(pedcore.Detector(**options), [f"{n}.jpg" for n in range(900)], client))
    assert (len(submitted), sum(map(len, submitted))) == (tasks, 900)


@pytest.mark.parametrize("motion", [[], ["motion"]])
def test_a_photo_that_kills_workers_fails_alone(client, motion, monkeypatch):
    monkeypatch.setattr(pedcore.cluster, "warn", pytest.fail)  # rather than wait for ever for a worker
    client.wait_for_workers(2, timeout=60)

    class Fatal(pedcore.Detector):
        def replace(self, **options):
            return self

        def least_size(self, size):
            if size == (99, 208):
                os._exit(1)
            return super().least_size(size)

    for step in range(40):
        Image.fromarray(walker(step)[:, : 99 if step == 20 else None]).save(f"{step}.jpg")
    got = []
    with pytest.raises(OSError, match=r"^1 of the files failed.*\n20\.jpg: the workers"):
        got.extend(pedcore.cluster.stream(Fatal(filter=motion or None, threads=1), ".", client))
    Path("20.jpg").unlink()
    expected = [
        (frame.name, found.xywh.tolist()) for frame, found in pedcore.Detector(filter=motion or None).stream(".")
    ]
    assert [(frame.name, found.xywh.tolist()) for frame, found in got] == expected


def test_without_dask_the_error_gives_the_command(cli, photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[cluster]"' in cli("detect in --scheduler 127.0.0.1:0", status=1).stderr


def test_the_report_of_a_count(client, cli, clip):
    for name in ("20270104_090000.avi", "20270105_100000.avi"):
        Path(name).write_bytes(clip.read_bytes())
    line = "count 20270104_090000.avi 20270105_100000.avi --report"
    cli(line, "here.html")
    cli(line, "there.html", "--scheduler", client.scheduler.address)
    assert Path("there.html").read_bytes() == Path("here.html").read_bytes()
