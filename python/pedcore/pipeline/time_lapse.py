"""Tells a time-lapse that is stored at a film's rate: its people jump about faster than anyone runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pedcore._progress import warn

if TYPE_CHECKING:
    from pedcore.pipeline.tasks import FrameResult

_FASTEST = 4.0  # Heights a second, which is a sprint.
_JITTER = 0.12  # Heights by which the box of someone who stands still may move.
_SIGHTINGS, _FEWEST_SIGHTINGS = 200, 20  # After which it is judged; and that will do if there are no more.


class TimeLapseCheck:
    """Looks at the first people of a run, and warns once if most of them were nowhere near a frame before."""

    def __init__(self, threshold: float) -> None:
        self._threshold, self._name = threshold, ""
        self._before: np.ndarray | None = None
        self._sightings = self._jumps = 0

    def update(self, result: FrameResult, step: float) -> None:
        """Take the next frame, which came `step` seconds after the last."""
        source, raw = result.task.source, result.raw
        if self._sightings >= _SIGHTINGS or source.fps or source.kind == "live":
            return
        centres = raw.xywh[:, :2] + raw.xywh[:, 2:] / 2
        before, self._before = self._before, centres
        if before is None or not (sure := raw.scores >= self._threshold).any():
            return
        nearest = np.linalg.norm(centres[sure, None] - before, axis=2).min(axis=1, initial=np.inf)
        self._jumps += int(np.count_nonzero(nearest > max(_JITTER, _FASTEST * step) * raw.xywh[sure, 3]))
        self._sightings, self._name = self._sightings + len(nearest), source.name
        if self._sightings >= _SIGHTINGS:
            self._judge()

    def finish(self) -> None:
        """Judge a short run."""
        if _FEWEST_SIGHTINGS <= self._sightings < _SIGHTINGS:
            self._judge()

    def _judge(self) -> None:
        if 2 * self._jumps > self._sightings:
            warn(
                f"{self._name} seems to be a time-lapse, as its people move faster than anyone runs, and so many are "
                "missed; pass its real frames a second as --fps (in Python, fps=)"
            )
