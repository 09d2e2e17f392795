"""`pytest bench` times pedcore beside its peers in the same run, and ends with the table of ratios."""

import os
import time
from pathlib import Path

import cv2
import pytest

from pedcore import _core

ROWS = []


def pytest_configure():
    cv2.setNumThreads(1)
    os.environ["PEDCORE_THREADS"] = "1"


@pytest.fixture(scope="session")
def street():
    """street(width, height) is the embedded frame at that size, as BGR."""
    frame = cv2.imread(str(Path(_core.__file__).parent / "data" / "demo.jpg"))
    return lambda width, height: cv2.resize(frame, (width, height), interpolation=cv2.INTER_CUBIC)


def seconds(call, repeats=1):
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


@pytest.fixture
def versus(benchmark, request):
    """versus(ours, peer, peer_name, target) times two calls in turns, and returns how many times faster ours is.

    Each figure is the best of the rounds. The benchmark fails if the ratio is under `target`.
    """

    def compare(ours, peer, peer_name="OpenCV", target=None, budget=0.6):
        ours_once, peer_times = seconds(ours), [seconds(peer)]
        ours_repeats, peer_repeats = (max(1, min(2000, int(0.02 / once))) for once in (ours_once, peer_times[0]))
        rounds = max(3, int(budget / (ours_once * ours_repeats + peer_times[0] * peer_repeats)))
        peer_times += [seconds(peer, peer_repeats) for _ in range(rounds // 2)]
        benchmark.pedantic(ours, rounds=rounds, iterations=ours_repeats)
        peer_times += [seconds(peer, peer_repeats) for _ in range(rounds - rounds // 2)]
        best, peer_best = benchmark.stats["min"], min(peer_times)
        ROWS.append(
            (request.node.name.removeprefix("test_"), _core.instruction_set(), best, peer_name, peer_best, target)
        )
        assert target is None or peer_best / best >= target
        return peer_best / best

    return compare


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    if not ROWS:
        return
    write = terminalreporter.write_line
    write("| Benchmark | Set | pedcore, ms | Peer | Peer, ms | Ratio | Target |")
    write("| --- | --- | --: | --- | --: | --: | --: |")
    for name, instruction_set, ours, peer_name, peer, target in ROWS:
        goal = "" if target is None else f"{target:.3g}"
        cells = name, instruction_set, f"{ours * 1e3:.4g}", peer_name, f"{peer * 1e3:.4g}", f"{peer / ours:.2f}", goal
        write(f"| {' | '.join(cells)} |")
