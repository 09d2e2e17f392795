"""Finds the stretches of time in which someone is in view."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pedcore._checks import number
from pedcore.media.frame import Frame
from pedcore.tracking.places import at_edge
from pedcore.tracking.proof import Proof
from pedcore.tracking.tracker import FRAME_SECONDS, LONGEST_GAP, time_of

if TYPE_CHECKING:
    from pedcore.detections import Detections

_PATIENCE = 1.0  # Seconds that the end of a visit waits for a newcomer to prove to be someone.
_CUT = 0.7  # What a person is worth in a snapshot if the picture's edge cuts them.


@dataclass
class Visit:
    """A stretch of time with someone in view.

    Attributes
    ----------
    source : str
    start, end : float
        The times of the first and the last frame with someone in it, in seconds.
    people : int
        The most that were seen at once.
    score : float
        The highest that any of them had.
    frame : Frame
        The one that shows them best.
    found : Detections
        The people in `frame`.
    """

    source: str
    start: float
    end: float
    people: int
    score: float
    frame: Frame = field(repr=False)
    found: Detections = field(repr=False)

    def snapshot(self) -> Any:
        """Return the best frame, with its people's boxes drawn on it."""
        return self.found.draw(self.frame.image)


class Watcher:
    """Turns the tracked people of a recording or camera into visits, each ended by `gap` seconds with no one.

    Attributes
    ----------
    visit : Visit or None
        The one that is going on.
    """

    def __init__(self, gap: float, threshold: float) -> None:
        self._gap, self._threshold = number("gap", gap, 0), threshold
        self._forget()

    def _forget(self) -> None:
        self.visit: Visit | None = None
        self._proof = Proof(self._threshold)
        self._time: float | None = None
        self._free_from = self._merit = 0.0

    def update(self, frame: Frame, found: Detections, size: tuple[int, int]) -> list[Visit]:
        """Take the next frame, and return the visit that it shows to be over, if any."""
        time = time_of(frame)
        step = FRAME_SECONDS if self._time is None else time - self._time
        self._time = time
        verdicts = self._proof.update(frame, found, time, step, size)
        present = any(verdicts)
        over = []
        all_new = step > self._gap + LONGEST_GAP and all(track.first == time for track in self._proof.tracks.values())
        if self.visit and (all_new or not present) and self._has_lapsed(self.visit, time):
            over, self.visit, self._free_from = [self.visit], None, time
        if present:
            self._extend(frame, found if all(verdicts) else found[verdicts], time, size)
        return over

    def end_recording(self) -> list[Visit]:
        """Forget everyone, and return the visit that was going on, if any."""
        over = [self.visit] if self.visit else []
        self._forget()
        return over

    def _has_lapsed(self, visit: Visit, time: float) -> bool:
        deadline = visit.end + self._gap
        awaited = (time - _PATIENCE < t.first <= deadline and t.last == time for t in self._proof.tracks.values())
        return round(time - deadline, 6) >= 0 and not any(awaited)

    def _extend(self, frame: Frame, people: Detections, time: float, size: tuple[int, int]) -> None:
        if self.visit is None:
            assert people.ids is not None
            since = min(self._proof.tracks[id].first for id in people.ids.tolist())
            self.visit = Visit(frame.name, max(since, self._free_from), time, 0, -math.inf, frame, people)
            self._merit = -math.inf
        visit = self.visit
        visit.end, visit.people = time, max(visit.people, len(people))
        visit.score = max(visit.score, float(people.scores[0]))
        if (merit := _merit(people, size)) > self._merit:
            visit.frame, visit.found, self._merit = _kept(frame), people, merit


def _merit(people: Detections, size: tuple[int, int]) -> float:
    """Rate a snapshot: by its people, who should be many, sure, large and whole."""
    rows = zip(people.xywh.tolist(), people.scores.tolist(), strict=True)
    return float(sum(score * (box[2] * box[3]) ** 0.25 * (_CUT if at_edge(box, size) else 1) for box, score in rows))


def _kept(frame: Frame) -> Frame:
    """Return a frame that will last. Whoever hands over arrays may fill the same one again."""
    if frame.picture is None and isinstance(frame.image, np.ndarray):
        return Frame(frame.index, frame.time, frame.name, frame.image.copy())
    return frame
