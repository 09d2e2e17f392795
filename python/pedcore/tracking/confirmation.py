"""Track confirmation: tells people from brief false positives, and from static things that only look like people."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pedcore.boxes import overlaps
from pedcore.tracking.background import Background
from pedcore.tracking.tracker import FRAME_SECONDS, LONGEST_GAP

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.media.frame import Frame
    from pedcore.media.wall_clock import WallClock

#: A track that is seen for fewer seconds than this stays tentative.
CONFIRMATION_SECONDS = 0.35
_HIGH_CONFIDENCE = 0.8  # The score at which something that stays put is a person.
_MOVED = 0.5  # How far two opposite sides of a box must go for it to have moved, in lengths of its shorter side.
_ABSENCE = 1.0  # Seconds without a box, after which a track has come anew.
_RECHECK = 1.0  # Seconds between looks at the background of a tentative track.
_STATIC_SECONDS = 3.0  # For which a track must stay tentative, to be remembered as a static false positive.
_STATIC_OVERLAP = 0.7
_STATIC_DOUBT = 1.0  # Seconds of high-confidence boxes on end in such a place, which show a person there after all.
_MOST_STATICS = 32


@dataclass(slots=True)
class Track:
    """What is known of one id."""

    first: float  # Since its last long absence.
    last: float
    first_box: list[float]
    confirmed: bool = False
    seconds: float = 0  # Over the threshold.
    seconds_confident: float = 0
    seconds_away: float = 0
    checked: float = -math.inf


class TrackedFrame(NamedTuple):
    """One frame with its tracks, as the analytics get it."""

    frame: Frame
    size: tuple[int, int]
    time: float
    """The frame's, or the one that a photo would have in a video."""
    step: float
    """Seconds since the frame before."""
    duration: float
    """How long the frame lasts if no other follows."""
    found: Detections
    is_person: list[bool]
    """For each box, whether its track is confirmed and it is not on a static false positive."""
    by_id: dict[int, Track]
    """The recent tracks, tentative ones included. The next frame changes them."""
    live: bool
    clock: datetime | None
    """The frame's wall-clock time, if it is known."""
    wall_clock: WallClock | None = None
    """What turns `time` into the time of day."""

    @property
    def people(self) -> Detections:
        """The boxes that are people."""
        return self.found if all(self.is_person) else self.found[self.is_person]


class Confirmer:
    """Follows one sequence.

    A track is confirmed once it has lasted, and has also moved, or had high confidence, or appeared where the
    background showed nothing.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold, self._background = threshold, Background()
        self._tracks: dict[int, Track] = {}
        self._statics, self._doubts = np.empty((0, 4)), np.empty(0)
        self._time: float | None = None
        self._shortest_step = math.inf

    def update(
        self,
        frame: Frame,
        found: Detections,
        size: tuple[int, int],
        *,
        live: bool = False,
        time: float | None = None,
        wall_clock: WallClock | None = None,
    ) -> TrackedFrame:
        """Take the next frame's tracked boxes. `time` stands in for its own, which starts again in each file."""
        if time is None:
            time = round(frame.index * FRAME_SECONDS, 6) if frame.time is None else frame.time
        step = FRAME_SECONDS
        if self._time is not None:
            step = time - self._time
            self._shortest_step = min(self._shortest_step, step)
        self._time = time
        duration = step if step < CONFIRMATION_SECONDS else self._shortest_step  # A pause says nothing of it.
        self._background.update(frame, time)
        assert found.ids is not None
        is_person = []
        columns = found.ids.tolist(), found.xywh.tolist(), found.scores.tolist(), self._on_statics(found, step)
        for id, box, score, on_static in zip(*columns, strict=True):
            track = self._tracks.get(id) or self._tracks.setdefault(id, Track(time, time, box))
            if time - track.last - step > _ABSENCE:
                track.first = time
            track.last = time
            if on_static:  # Even if the track was a person's: it may have stayed behind on a thing that they passed.
                self._tracks[id] = Track(time, time, box, track.confirmed)
            elif not track.confirmed and score >= self._threshold:
                self._weigh(track, frame, box, score, step if track.seconds else duration, size)
            is_person.append(track.confirmed and not on_static)
        self._tracks = {id: track for id, track in self._tracks.items() if time - track.last <= LONGEST_GAP}
        clock = datetime.now().astimezone() if live else wall_clock and wall_clock.at(time)
        return TrackedFrame(frame, size, time, step, duration, found, is_person, self._tracks, live, clock, wall_clock)

    def _weigh(
        self, track: Track, frame: Frame, box: list[float], score: float, step: float, size: tuple[int, int]
    ) -> None:
        track.seconds += step
        if score >= _HIGH_CONFIDENCE:
            track.seconds_confident += step
        if _has_moved(track.first_box, box):
            track.seconds_away += step
        if track.seconds < CONFIRMATION_SECONDS:
            return
        evidence = max(track.seconds_confident, track.seconds_away)
        track.confirmed = evidence >= CONFIRMATION_SECONDS / 2
        if not track.confirmed and track.last - track.checked >= _RECHECK:
            track.confirmed, track.checked = self._background.lacks(frame, box, size), track.last
            if not track.confirmed and not evidence and track.last - track.first >= _STATIC_SECONDS:
                self._statics = np.vstack([self._statics, box])[-_MOST_STATICS:]
                self._doubts = np.append(self._doubts, 0)[-_MOST_STATICS:]

    def _on_statics(self, found: Detections, step: float) -> list[bool]:
        """Tell which boxes are where a static false positive is known to stand."""
        if not (len(self._statics) and len(found)):
            return [False] * len(found)
        on = overlaps(found.xywh, self._statics) > _STATIC_OVERLAP
        self._doubts = (self._doubts + step) * on[found.scores >= _HIGH_CONFIDENCE].any(axis=0)
        if not (kept := self._doubts < _STATIC_DOUBT).all():
            self._statics, self._doubts, on = self._statics[kept], self._doubts[kept], on[:, kept]
        return [any(row) for row in on.tolist()]


def _has_moved(first: list[float], box: list[float]) -> bool:
    """Tell whether a box has gone somewhere. One that grows, shrinks or wobbles on a thing keeps some side in place."""
    across, down, wider, taller = (now - before for now, before in zip(box, first, strict=True))
    least = _MOVED * min(*first[2:], *box[2:])
    shifts = (across, across + wider), (down, down + taller)
    return any(min(sides) > least or max(sides) < -least for sides in shifts)
