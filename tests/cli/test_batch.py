"""What a run promises to its outputs."""

import signal
import threading
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

import pedcore
from pedcore.cli.run import reads_sources, run
from pedcore.outputs import Output
from pedcore.pipeline import FrameResult, Pipeline


class Recorder(Output):
    def __init__(self, signal_at=None):
        self.calls, self.results, self.signal_at = [], [], signal_at

    def open(self, mode):
        self.calls.append("open")

    def handle(self, event):
        if not isinstance(event, FrameResult):
            self.calls.append("failed" if event.error else "ended")
            return
        if len(self.results) == self.signal_at:
            signal.raise_signal(signal.SIGTERM)
        self.calls.append(event.frame.name)
        self.results.append(event)

    def close(self, finished):
        self.calls.append(finished)


def feed(line, output, **options):
    @click.command()
    @reads_sources()
    def command(request):
        run(request, Pipeline(pedcore.Detector(**request.options), **options), lambda _: [output])

    CliRunner().invoke(command, line.split(), catch_exceptions=False)
    return output


def test_the_calls_come_in_order(photos, clip):
    calls = feed("in/2.jpg gone.jpg in/10.jpg clip.avi gone.avi in/a", Recorder()).calls
    assert calls == [
        "open",
        "in/2.jpg",
        "failed",
        "in/10.jpg",
        *["clip.avi"] * 12,
        "ended",
        "failed",
        "in/a/2.jpg",
        True,
    ]
    assert feed("gone.jpg", Recorder()).calls == []


def test_a_signal_waits_for_the_outputs(clip):
    assert feed("clip.avi", Recorder(signal_at=2)).calls == ["open", *["clip.avi"] * 3, False]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert not any(thread.name.startswith("pedcore") for thread in threading.enumerate())


def test_cached_results_have_their_raw_boxes_and_their_pixels_in_any_order(photos, clip):
    line = "in/2.jpg clip.avi --every 2 --threshold 1 -o out.csv"
    feed(line, Recorder(signal_at=5), min_score=0.05)
    assert Path("out.csv.resume").exists()
    results = feed(f"{line} --resume", Recorder(), min_score=0.05).results
    assert [result.cached for result in results] == [True] * 5 + [False] * 2
    expected = list(pedcore.Detector(threshold=0.05).stream(["in/2.jpg", clip], every=2))
    for place in (2, 4, 1, 0, 3, 6):
        assert np.array_equal(results[place].frame.image, expected[place][0].image)
        assert results[place].raw.xywh == pytest.approx(expected[place][1].xywh, abs=0)
        assert len(results[place].found) == 0 < len(results[place].raw)
