"""A real Dask cluster of processes on loopback gives what one machine gives."""

import sys
from pathlib import Path

import distributed
import psutil
import pytest
from PIL import Image

import pedcore
import pedcore.cluster
from footage import walker


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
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


@pytest.mark.parametrize("options", ["", "--filter motion --every 2"])
def test_the_command_line(client, cli, photos, clip, options):
    Path("in/3.jpg").write_text("not a photo")
    Path("in/5.avi").write_bytes(clip.read_bytes())
    line = f"detect in clip.avi -q {options} --draw"
    here = cli(line, "here", status=int(not options))
    there = cli(line, "there", "--scheduler", client.scheduler.address, status=here.exit_code)
    assert (there.stdout, there.stderr) == (here.stdout, here.stderr)
    assert Path("there/clip.avi").read_bytes() == Path("here/clip.avi").read_bytes()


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


def test_without_dask_the_error_gives_the_command(cli, photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[cluster]"' in cli("detect in --scheduler 127.0.0.1:0", status=1).stderr
