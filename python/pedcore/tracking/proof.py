"""Tells the tracks that are people from flickers, and from things that only look like people."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pedcore.boxes import overlaps
from pedcore.tracking.background import Background
from pedcore.tracking.tracker import LONGEST_GAP

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.media.frame import Frame

#: A track that is seen for fewer seconds than this is no one.
FLICKER_SECONDS = 0.35
_SURE = 0.8  # The score at which something that stays put is someone.
_MOVED = 0.5  # How far two opposite sides of a box must go for it to have moved, in lengths of its shorter side.
_ABSENCE = 1.0  # Seconds without a box, after which a track has come anew.
_RECHECK = 1.0  # Seconds between looks at the background of a track that may be someone.
_FIXTURE_SECONDS = 3.0  # For which a track must fail to be someone, for its place to be remembered.
_FIXTURE_OVERLAP = 0.7
_FIXTURE_DOUBT = 1.0  # Seconds of sure boxes on end in such a place, which show that it holds someone after all.
_MOST_FIXTURES = 32


@dataclass(slots=True)
class Track:
    """What is known of one id."""

    first: float  # Since its last long absence.
    last: float
    home: list[float]  # Its first box.
    someone: bool = False
    seconds: float = 0  # Over the threshold.
    seconds_sure: float = 0
    seconds_away: float = 0
    checked: float = -math.inf


class Proof:
    """Follows one recording. A track is someone once it has lasted, and has moved, been sure or come from nowhere.

    Attributes
    ----------
    tracks : dict of Track
        The recent ones, by id.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold, self._background = threshold, Background()
        self.tracks: dict[int, Track] = {}
        self._fixtures, self._doubts = np.empty((0, 4)), np.empty(0)
        self._time, self._shortest_step = -math.inf, math.inf

    def lifetime(self, step: float) -> float:
        """Guess how long a frame lasts that came after `step` seconds. A pause before it says nothing of that."""
        return step if step < FLICKER_SECONDS else min(step, self._shortest_step)

    def update(self, frame: Frame, found: Detections, time: float, step: float, size: tuple[int, int]) -> list[bool]:
        """Take a frame that stands for `step` seconds, and tell for each of its boxes whether it is someone."""
        self._background.update(frame, time)
        self._time, self._shortest_step = time, min(self._shortest_step, time - self._time)
        if not (len(found) or self.tracks):
            return []
        assert found.ids is not None
        verdicts = []
        columns = found.ids.tolist(), found.xywh.tolist(), found.scores.tolist(), self._on_fixtures(found, step)
        for id, box, score, on_fixture in zip(*columns, strict=True):
            track = self.tracks.get(id) or self.tracks.setdefault(id, Track(time, time, box))
            track.first, track.last = time if time - track.last - step > _ABSENCE else track.first, time
            if on_fixture:  # Even if the track was someone's: it may have stayed behind on a thing that they passed.
                self.tracks[id] = Track(time, time, box, track.someone)
            elif not track.someone and score >= self._threshold:
                self._weigh(track, frame, box, score, step if track.seconds else self.lifetime(step), size)
            verdicts.append(track.someone and not on_fixture)
        self.tracks = {id: track for id, track in self.tracks.items() if time - track.last <= LONGEST_GAP}
        return verdicts

    def _weigh(
        self, track: Track, frame: Frame, box: list[float], score: float, step: float, size: tuple[int, int]
    ) -> None:
        track.seconds += step
        track.seconds_sure += step * (score >= _SURE)
        track.seconds_away += step * _has_moved(track.home, box)
        if track.seconds < FLICKER_SECONDS:
            return
        track.someone = max(track.seconds_sure, track.seconds_away) >= FLICKER_SECONDS / 2
        if not track.someone and track.last - track.checked >= _RECHECK:
            track.someone, track.checked = self._background.lacks(frame, box, size), track.last
            stayed = track.last - track.first >= _FIXTURE_SECONDS and not (track.seconds_away or track.seconds_sure)
            if stayed and not track.someone:
                self._fixtures = np.vstack([self._fixtures, box])[-_MOST_FIXTURES:]
                self._doubts = np.append(self._doubts, 0)[-_MOST_FIXTURES:]

    def _on_fixtures(self, found: Detections, step: float) -> list[bool]:
        """Tell which boxes are where a thing is known to stand."""
        if not (len(self._fixtures) and len(found)):
            return [False] * len(found)
        on = overlaps(found.xywh, self._fixtures) > _FIXTURE_OVERLAP
        self._doubts = (self._doubts + step) * on[found.scores >= _SURE].any(axis=0)
        if not (kept := self._doubts < _FIXTURE_DOUBT).all():
            self._fixtures, self._doubts, on = self._fixtures[kept], self._doubts[kept], on[:, kept]
        return [any(row) for row in on.tolist()]


def _has_moved(home: list[float], box: list[float]) -> bool:
    """Tell whether a box has gone somewhere. One that grows, shrinks or wobbles on a thing keeps some side in place."""
    across, down, wider, taller = (now - before for now, before in zip(box, home, strict=True))
    least = _MOVED * min(*home[2:], *box[2:])
    shifts = (across, across + wider), (down, down + taller)
    return any(min(sides) > least or max(sides) < -least for sides in shifts)
