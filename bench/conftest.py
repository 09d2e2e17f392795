"""`pytest bench` times pedcore beside its peers in the same run, and holds it to the figures of docs/performance.md."""

import importlib
import os
import re
import time
from pathlib import Path

import cv2
import pytest

from pedcore import _core

PAGE = Path(__file__).parents[1] / "docs/performance.md"
# The end of a row of that page: milliseconds, the peer, the ratio, and the benchmark that measures them.
PUBLISHED = re.compile(r"\| ([\d.]+) \| ([^|]+) \| ([\d.]+) \| `([^`]+)` \|$", re.MULTILINE)
# Ratios move by about a tenth from run to run.
GUARD = 0.85
# Figures and targets are for AVX-512 with VNNI. Other processors are held to this part of them.
SHARE = {"avx512": 1, "avx512vnni": 0.9, "sse2": 0.1, "neon": 0.1}.get(_core.instruction_set(), 0.6)
ROWS = {}


def pytest_addoption(parser):
    parser.addoption("--publish", action="store_true", help="write the figures into docs/performance.md")


def pytest_configure():
    cv2.setNumThreads(1)
    os.environ["PEDCORE_THREADS"] = "1"


@pytest.fixture(scope="session")
def street():
    """street(width, height) is the embedded frame at that size, as BGR."""
    frame = cv2.imread(str(Path(_core.__file__).parent / "data" / "demo.jpg"))
    return lambda width, height: cv2.resize(frame, (width, height), interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="session")
def everyday(data_dir):
    """The first sixteen photos of coco that are 640x480, as BGR."""
    photos = (cv2.imread(str(path)) for path in sorted((data_dir / "coco/images").iterdir())[:150])
    return [photo for photo in photos if photo.shape == (480, 640, 3)][:16]


@pytest.fixture
def yolo(data_dir, monkeypatch):
    pytest.importorskip("openvino")
    monkeypatch.syspath_prepend(data_dir / "peers")
    return importlib.import_module("yolo11n").detect


@pytest.fixture(scope="session")
def opencv_hog():
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    return lambda image: hog.detectMultiScale(image, winStride=(8, 8), scale=1.05)


def seconds(clock, call, repeats=1):
    start = clock()
    for _ in range(repeats):
        call()
    return (clock() - start) / repeats


def best_times(calls, budget, clock):
    """Time the calls in turns, in rounds of at least 20 ms each, and return the best of each."""
    once = [seconds(clock, call) for call in calls]
    repeats = [max(1, min(2000, int(0.02 / each))) for each in once]
    best, rounds, end = once, 0, time.perf_counter() + budget
    while (rounds := rounds + 1) <= 3 or time.perf_counter() < end:
        best = [min(before, seconds(clock, *run)) for before, *run in zip(best, calls, repeats, strict=True)]
    return best


@pytest.fixture
def versus(request):
    """versus(ours, peer, peer_name, target) times two calls in turns, and returns how many times faster ours is.

    It fails if that is under `target`, or well under the published figure. `items` is how many things a call does.
    """
    name = request.node.name.removeprefix("test_")
    published = {row[3]: float(row[2]) for row in PUBLISHED.findall(PAGE.read_text(encoding="utf-8"))}.get(name)

    def compare(ours, peer, peer_name="OpenCV", target=None, budget=0.6, items=1, clock=time.perf_counter):
        publishing = request.config.getoption("publish")
        assert target or published or publishing, "a benchmark needs a target, or a row in docs/performance.md"
        guard = 0 if publishing else GUARD * (published or 0)
        least = max(target or 0, guard) * SHARE
        times = best_times([ours, peer], budget, clock)
        if times[1] / times[0] < least:  # Something else may have run.
            times = list(map(min, times, best_times([ours, peer], 3 * budget, clock)))
        ROWS[name] = _core.instruction_set(), times[0] * 1e3 / items, peer_name, times[1] / times[0], least
        assert times[1] / times[0] >= least
        return times[1] / times[0]

    return compare


def figure(value):
    return (
        f"{value:.0f}"
        if value >= 10
        else f"{value:.1f}"
        if value >= 2
        else f"{value:.2f}"
        if value >= 0.1
        else f"{value:.3f}"
    )


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    write = terminalreporter.write_line
    if ROWS:
        write("| Benchmark | Set | ms | Peer | Times as fast | At least |\n| --- | --- | --: | --- | --: | --: |")
    for name, (instruction_set, ours, peer, ratio, least) in ROWS.items():
        write(f"| {name} | {instruction_set} | {figure(ours)} | {peer} | {figure(ratio)} | {figure(least)} |")

    def measured(row):
        _, ours, _, ratio, _ = ROWS.get(row[4], (None, float(row[1]), None, float(row[3]), None))
        return f"| {figure(ours)} | {row[2]} | {figure(ratio)} | `{row[4]}` |"

    if config.getoption("publish"):
        PAGE.write_text(PUBLISHED.sub(measured, PAGE.read_text(encoding="utf-8")), encoding="utf-8")
