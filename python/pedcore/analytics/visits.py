"""Finds the stretches of time in which someone is in view."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pedcore._checks import number
from pedcore.analytics import Analytic
from pedcore.analytics.shapes import at_edge
from pedcore.media.frame import Frame, srgb_image
from pedcore.tracking.tracker import LONGEST_GAP

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.tracking.confirmation import TrackedFrame

_PATIENCE = 1.0  # Seconds that the end of a visit waits for a tentative track, or for a frame that is overdue.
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
    clock : datetime or None
        The local time of `start`, for a live source.
    """

    source: str
    start: float
    end: float
    people: int
    score: float
    frame: Frame = field(repr=False)
    found: Detections = field(repr=False)
    clock: datetime | None = None

    def snapshot(self) -> Any:
        """Return the best frame in sRGB, with its people's boxes drawn on it."""
        return self.found.draw(srgb_image(self.frame))


class VisitStarted(NamedTuple):
    """Someone has come. `visit` is a copy of what is known so far."""

    visit: Visit


class VisitEnded(NamedTuple):
    """A visit is over."""

    visit: Visit


class VisitDetector(Analytic):
    """Finds visits, each ended by `gap` seconds with no one.

    Attributes
    ----------
    visit : Visit or None
        The one that is going on.
    """

    def __init__(self, gap: float) -> None:
        self._gap = number("gap", gap, 0)
        self.visit: Visit | None = None
        self._earliest_start = self._merit = self._next_frame_due = 0.0

    def update(self, tracked: TrackedFrame) -> list[VisitStarted | VisitEnded]:
        time, present = tracked.time, any(tracked.is_person)
        self._next_frame_due = time + tracked.duration
        events: list[VisitStarted | VisitEnded] = []
        all_new = tracked.step > self._gap + LONGEST_GAP and all(t.first == time for t in tracked.by_id.values())
        if self.visit and (all_new or not present) and self._has_lapsed(self.visit, tracked):
            events += self._end(time)
        if present:
            starting = self.visit is None
            self.visit = self.visit or self._start(tracked)
            self._extend(self.visit, tracked)
            if starting:
                events.append(VisitStarted(replace(self.visit)))
        return events

    def tick(self, time: float) -> list[VisitEnded]:
        if self.visit and time >= max(self.visit.end + self._gap, self._next_frame_due + _PATIENCE):
            return self._end(time)
        return []

    def end_sequence(self) -> list[VisitEnded]:
        return self._end(0)

    def _has_lapsed(self, visit: Visit, tracked: TrackedFrame) -> bool:
        time, deadline = tracked.time, visit.end + self._gap
        awaited = (time - _PATIENCE < t.first <= deadline and t.last == time for t in tracked.by_id.values())
        return round(time - deadline, 6) >= 0 and not any(awaited)

    def _start(self, tracked: TrackedFrame) -> Visit:
        people, time = tracked.people, tracked.time
        assert people.ids is not None
        since = min(tracked.by_id[id].first for id in people.ids.tolist())
        start = min(max(since, self._earliest_start), time)
        clock = tracked.clock and tracked.clock - timedelta(seconds=time - start)
        self._merit = -math.inf
        return Visit(tracked.frame.name, start, time, 0, -math.inf, tracked.frame, people, clock)

    def _extend(self, visit: Visit, tracked: TrackedFrame) -> None:
        people = tracked.people
        visit.end, visit.people = tracked.time, max(visit.people, len(people))
        visit.score = max(visit.score, float(people.scores[0]))
        if (merit := _merit(people, tracked.size)) > self._merit:
            visit.frame, visit.found, self._merit = _kept(tracked.frame), people, merit

    def _end(self, earliest_start: float) -> list[VisitEnded]:
        visit, self.visit, self._earliest_start = self.visit, None, earliest_start
        return [VisitEnded(visit)] if visit else []


def _merit(people: Detections, size: tuple[int, int]) -> float:
    """Rate a snapshot: by its people, who should be many, confident, large and whole."""
    rows = zip(people.xywh.tolist(), people.scores.tolist(), strict=True)
    return float(sum(score * (box[2] * box[3]) ** 0.25 * (_CUT if at_edge(box, size) else 1) for box, score in rows))


def _kept(frame: Frame) -> Frame:
    """Return a frame that will last. Whoever hands over arrays may fill the same one again."""
    if frame.picture is None and isinstance(frame.image, np.ndarray):
        return Frame(frame.index, frame.time, frame.name, frame.image.copy())
    return frame
