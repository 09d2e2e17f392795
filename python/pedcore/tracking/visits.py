"""Finds the stretches of time in which someone is in view."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pedcore._checks import number
from pedcore.tracking.background import Background
from pedcore.tracking.places import BORDER
from pedcore.tracking.tracker import FLICKER_SECONDS, FRAME_SECONDS, LONGEST_GAP, time_of
from pedcore.video.frame import Frame

if TYPE_CHECKING:
    from pedcore.detections import Detections

_SURE = 0.8  # The score at which something that stays put is someone.
_MOVED = 0.5  # How far both sides of a box must go for it to have moved, in lengths of its shorter side.
_PATIENCE = 1.0  # Seconds that the end of a visit waits for a newcomer to prove to be someone.
_RECHECK = 1.0  # Seconds between looks at the background of a track that may be someone.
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


@dataclass(slots=True)
class _Candidate:
    """A track, which is someone once it has lasted, and has moved, been sure, or come where nothing was."""

    first: float
    last: float
    home: list[float]  # The corners of its first box.
    seconds: float = 0  # Over the threshold.
    seconds_sure: float = 0
    seconds_away: float = 0
    checked: float = -math.inf
    someone: bool = False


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

    def update(self, frame: Frame, found: Detections, size: tuple[int, int]) -> list[Visit]:
        """Take the next frame, and return the visit that it shows to be over, if any."""
        time = time_of(frame)
        step = FRAME_SECONDS if self._time is None else time - self._time
        self._time = time
        self._background.update(frame, time)
        if not (len(found) or self._candidates or self.visit):
            return []
        rows, since = self._recognise(frame, found, time, step, size)
        over = []
        if self.visit and (not rows or step > self._gap + LONGEST_GAP) and self._has_lapsed(self.visit, time):
            over, self.visit, self._free_from = [self.visit], None, time
        if rows:
            self._extend(frame, found if len(rows) == len(found) else found[rows], since, time, size)
        return over

    def end_recording(self) -> list[Visit]:
        """Forget everyone, and return the visit that was going on, if any."""
        over = [self.visit] if self.visit else []
        self._forget()
        return over

    def _forget(self) -> None:
        self.visit: Visit | None = None
        self._candidates: dict[int, _Candidate] = {}
        self._background = Background()
        self._time: float | None = None
        self._free_from = self._merit = 0.0

    def _recognise(self, frame: Frame, found: Detections, time: float, step: float, size: tuple[int, int]) -> tuple[list[int], float]:
        """Return the rows of `found` that are someone, and when the first of them came."""
        assert found.ids is not None
        rows, since = [], time
        boxes = zip(found.ids.tolist(), found.xywh.tolist(), found.scores.tolist(), strict=True)
        for row, (id, (x, y, width, height), score) in enumerate(boxes):
            corners = [x, y, x + width, y + height]
            candidate = self._candidates.setdefault(id, _Candidate(time, time, corners))
            candidate.last = time
            if not candidate.someone and score >= self._threshold:
                candidate.seconds += step
                candidate.seconds_sure += step * (score >= _SURE)
                candidate.seconds_away += step * _has_moved(candidate.home, corners)
                if candidate.seconds >= FLICKER_SECONDS:
                    candidate.someone = max(candidate.seconds_sure, candidate.seconds_away) >= FLICKER_SECONDS / 2
                    if not candidate.someone and time - candidate.checked >= _RECHECK:
                        candidate.someone, candidate.checked = self._background.lacks(frame, corners, size), time
            if candidate.someone:
                rows.append(row)
                since = min(since, candidate.first)
        self._candidates = {id: kept for id, kept in self._candidates.items() if time - kept.last <= LONGEST_GAP}
        return rows, since

    def _has_lapsed(self, visit: Visit, time: float) -> bool:
        deadline = visit.end + self._gap
        awaited = (time - _PATIENCE < c.first <= deadline and c.last == time for c in self._candidates.values())
        return round(time - deadline, 6) >= 0 and not any(awaited)

    def _extend(self, frame: Frame, people: Detections, since: float, time: float, size: tuple[int, int]) -> None:
        if self.visit is None:
            self.visit = Visit(frame.name, max(since, self._free_from), time, 0, -math.inf, frame, people)
            self._merit = -math.inf
        visit = self.visit
        visit.end, visit.people = time, max(visit.people, len(people))
        visit.score = max(visit.score, float(people.scores[0]))
        if (merit := _merit(people, size)) > self._merit:
            visit.frame, visit.found, self._merit = _kept(frame), people, merit


def _has_moved(home: list[float], corners: list[float]) -> bool:
    """Tell whether a box has gone somewhere. One that grows, shrinks or wobbles on a thing keeps some side in place."""
    left, top, right, bottom = (now - before for now, before in zip(corners, home, strict=True))
    least = _MOVED * min(min(box[2] - box[0], box[3] - box[1]) for box in (home, corners))
    return any(a * b > 0 and min(abs(a), abs(b)) > least for a, b in ((left, right), (top, bottom)))


def _merit(people: Detections, size: tuple[int, int]) -> float:
    """Rate a snapshot: by its people, who should be many, sure, large and whole."""
    merit = 0.0
    for (x, y, width, height), score in zip(people.xywh.tolist(), people.scores.tolist(), strict=True):
        whole = min(x, y, size[0] - x - width, size[1] - y - height) > 2 * BORDER
        merit += score * (width * height) ** 0.25 * (1 if whole else _CUT)
    return merit


def _kept(frame: Frame) -> Frame:
    """Return a frame that will last. Whoever hands over arrays may fill the same one again."""
    if frame.picture is None and isinstance(frame.image, np.ndarray):
        return Frame(frame.index, frame.time, frame.name, frame.image.copy())
    return frame
