"""What the shared path promises to a command's consumers."""

import signal
import threading
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

import pedcore
from pedcore.cli.request import reads_sources
from pedcore.cli.run import Consumer, Run
from pedcore.cli.signals import handling_signals


class Recorder(Consumer):
    def __init__(self, signal_at=None):
        self.calls, self.seen, self.signal_at = [], [], signal_at

    def start(self):
        self.calls.append("start")

    def add(self, seen):
        if len(self.seen) == self.signal_at:
            signal.raise_signal(signal.SIGTERM)
        self.calls.append(seen.frame.name)
        self.seen.append(seen)

    def end(self):
        self.calls.append("end")

    def close(self, finished):
        self.calls.append(finished)


def feed(line, consumer, **options):
    @click.command()
    @reads_sources()
    def command(request):
        with handling_signals():
            Run(request, "csv", **options).feed(consumer)

    CliRunner().invoke(command, line.split(), catch_exceptions=False)
    return consumer


def test_the_calls_come_in_order(photos, clip):
    calls = feed("in/2.jpg gone.jpg in/10.jpg clip.avi gone.avi in/a", Recorder()).calls
    assert calls == ["start", "in/2.jpg", "in/10.jpg", "end", *["clip.avi"] * 12, "end", "in/a/2.jpg", "end", True]
    assert feed("gone.jpg", Recorder()).calls == []


def test_a_signal_waits_for_the_consumers(clip):
    assert feed("clip.avi", Recorder(signal_at=2)).calls == ["start", *["clip.avi"] * 3, "end", False]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert not any(thread.name.startswith("pedcore") for thread in threading.enumerate())


def test_replayed_results_have_their_faint_boxes_and_their_pixels_in_any_order(photos, clip):
    line, options = "in/2.jpg clip.avi --every 2 --threshold 1 -o out.csv", {"faint": 0.05}
    feed(line, Recorder(signal_at=4), **options)
    assert Path("out.csv.resume").exists()
    results = feed(f"{line} --resume", Recorder(), **options).seen
    assert [seen.replayed for seen in results] == [True] * 5 + [False] * 2
    expected = list(pedcore.Detector(threshold=0.05).stream(["in/2.jpg", clip], every=2))
    for place in (2, 4, 1, 0, 3, 6):
        assert np.array_equal(results[place].frame.image, expected[place][0].image)
        assert results[place].faint.xywh == pytest.approx(expected[place][1].xywh, abs=0)
        assert len(results[place].found) == 0 < len(results[place].faint)
