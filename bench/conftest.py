"""`pytest bench` times pedcore beside its peers in the same run, and holds it to the targets that each test states.

A target that is not met stays in its test, with `missed=` the figure reached. The test is then an expected failure,
and a real one if it falls well behind that figure too. The report's figures are written from here, and never read.
"""

import importlib
import os
import re
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import pytest

from pedcore import _core

PAGE = Path(__file__).parents[1] / "docs/reports/benchmarks.md"
# The end of a row of that page: milliseconds, the peer, the ratio, and the benchmark that measures them.
PUBLISHED = re.compile(r"\| [\d.]+ \| (?P<peer>[^|]+) \| [\d.]+ \| `(?P<name>[^`]+)` \|$", re.MULTILINE)
# Figures move by about a tenth from run to run.
NOISE = 0.85
# Targets are for AVX-512 with VNNI. Other sets are held to a share of a ratio to YOLO, which slows down there too,
# and to a share of a load, or of a ratio to one of these libraries, which do not. No other ratio is scaled.
SHARES = {"avx512": (1, 1), "avx512vnni": (0.9, 0.9), "sse2": (0.1, 0.1), "neon": (0.1, 0.1), "neondot": (0.85, 0.1)}
YOLO_SHARE, SHARE = SHARES.get(_core.instruction_set(), (0.85, 0.6))
LIBRARIES = re.compile("OpenCV|imread|dlib|scikit-image|libswscale|FFmpeg|NumPy")
# Each call is timed at least this many times, or for this many seconds.
ENOUGH_ROUNDS, ENOUGH_SECONDS = 4, 2


class Row(NamedTuple):
    name: str
    instruction_set: str
    figure: float
    unit: str
    target: float
    verdict: str
    milliseconds: float | None


ROWS = []


def pytest_addoption(parser):
    parser.addoption("--once", action="store_true", help="run each benchmark once, small and untimed")
    parser.addoption("--publish", action="store_true", help=f"write the figures that hold into {PAGE.name}")


def pytest_configure():
    cv2.setNumThreads(1)
    os.environ["PEDCORE_THREADS"] = "1"


@pytest.fixture(scope="session")
def sized(pytestconfig):
    """sized(full, small) is `full`, or `small` under --once."""
    return lambda full, small: small if pytestconfig.getoption("once") else full


@pytest.fixture(scope="session")
def street():
    """street(width, height) is the embedded frame at that size, as BGR."""
    frame = cv2.imread(str(Path(_core.__file__).parent / "data" / "demo.jpg"))
    return lambda width, height: cv2.resize(frame, (width, height), interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="session")
def everyday(data_dir, sized):
    """The first sixteen photos of coco that are 640x480, as BGR."""
    photos = (cv2.imread(str(path)) for path in sorted((data_dir / "coco/images").iterdir())[:150])
    return [photo for photo in photos if photo.shape == (480, 640, 3)][: sized(16, 2)]


@pytest.fixture
def peers(data_dir, monkeypatch):
    """peers(name) imports that module of the data set's peers/."""
    monkeypatch.syspath_prepend(data_dir / "peers")
    return importlib.import_module


@pytest.fixture
def yolo(peers):
    """yolo(bgr, longer_side) runs YOLO11n."""
    return peers("yolo11n").detect


@pytest.fixture
def yolo26(peers):
    """yolo26(bgr, longer_side) runs YOLO26n."""
    return peers("yolo26n").detect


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
    times = [[seconds(clock, call)] for call in calls]
    repeats = [max(1, min(2000, int(0.02 / first))) for (first,) in times]
    end = time.perf_counter() + budget

    def needs_more(so_far):
        return time.perf_counter() < end or (len(so_far) < ENOUGH_ROUNDS and sum(so_far) < ENOUGH_SECONDS)

    while wanted := [index for index, so_far in enumerate(times) if needs_more(so_far)]:
        for index in wanted:
            times[index].append(seconds(clock, calls[index], repeats[index]))
    return list(map(min, times))


@pytest.fixture
def judge(request):
    """Records a figure for the summary, and ends the test unless the target is met."""

    def record(value, unit, target, met, as_known, milliseconds=None):
        __tracebackhide__ = True
        if request.config.getoption("once"):
            return
        verdict = "met" if met else "MISSED" if as_known else "FAILED"
        name = request.node.name.removeprefix("test_")
        ROWS.append(Row(name, _core.instruction_set(), value, unit, target, verdict, milliseconds))
        if not met:
            end = pytest.xfail if as_known else pytest.fail
            end(f"{figure(value)} {unit}, and the target is {figure(target)}")

    return record


@pytest.fixture
def at_most(judge):
    """at_most(value, target, unit) holds a time or an amount of memory to its bound."""
    return lambda value, target, unit, missed=None: judge(
        value, unit, target, value <= target, missed is not None and value <= missed / NOISE
    )


@pytest.fixture
def at_least(judge):
    """at_least(value, target, unit) holds a figure to its target. A `load`, such as frames a second, is scaled."""

    def hold(value, target, unit, missed=None, load=False):
        share = SHARE if load else 1
        as_known = missed and value >= min(NOISE * missed, missed / NOISE) * share  # It may be negative.
        judge(value, unit, target * share, value >= target * share, as_known)

    return hold


@pytest.fixture
def versus(request, judge):
    """versus(ours, peer, peer_name, target) times two calls in turns, and holds how many times faster ours is.

    `items` is how many things a call does. A test that chooses the instruction set states that set's own target.
    """

    def compare(ours, peer, peer_name="OpenCV", target=None, missed=None, budget=0.4, items=1, clock=time.perf_counter):
        if request.config.getoption("once"):
            ours(), peer()
            return
        assert target, "a benchmark needs a target"
        share = YOLO_SHARE if "YOLO" in peer_name else SHARE if LIBRARIES.search(peer_name) else 1
        if "instruction_set" in request.fixturenames:
            share = 1
        floor = share * (target if missed is None else min(target, NOISE * missed))
        times = best_times([ours, peer], budget, clock)
        if times[1] / times[0] < floor:  # Something else may have run.
            times = list(map(min, times, best_times([ours, peer], 3 * budget, clock)))
        ratio = times[1] / times[0]
        judge(ratio, f"x {peer_name}", share * target, ratio >= share * target, ratio >= floor, times[0] * 1e3 / items)

    return compare


def figure(value):
    decimals = 0 if value >= 20 else 1 if value >= 2 else 2 if value >= 0.1 else 3
    return f"{value:.{decimals}f}"


def publish(rows):
    timed = {row.name: row for row in rows if row.milliseconds and row.verdict != "FAILED"}

    def measured(line):
        if row := timed.get(line["name"]):
            return f"| {figure(row.milliseconds)} | {line['peer']} | {figure(row.figure)} | `{row.name}` |"
        return line[0]

    PAGE.write_text(PUBLISHED.sub(measured, PAGE.read_text(encoding="utf-8")), encoding="utf-8")


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    tables = {"targets met": "met", "targets missed, as known": "MISSED", "targets failed": "FAILED"}
    for title, verdict in tables.items():
        if rows := [row for row in ROWS if row.verdict == verdict]:
            terminalreporter.section(title)
        for row in rows:
            took = f", {figure(row.milliseconds)} ms" if row.milliseconds else ""
            result = f"{figure(row.figure)} {row.unit} (target {figure(row.target)}{took}, {row.instruction_set})"
            terminalreporter.write_line(f"{row.name}: {result}")
    if config.getoption("publish"):
        publish(ROWS)
