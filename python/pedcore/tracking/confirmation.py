"""Track confirmation: tells people from brief false positives, and from static things that only look like people."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pedcore.boxes import overlaps
from pedcore.tracking.tracker import FRAME_SECONDS, LONGEST_GAP

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pedcore.detections import Detections
    from pedcore.media.frame import Frame
    from pedcore.media.wall_clock import WallClock

#: A track that is seen for fewer seconds than this stays tentative.
CONFIRMATION_SECONDS = 0.35
_HIGH_CONFIDENCE = 0.8
_ABSENCE = 1.0  # Seconds without a box, after which a track has come anew.

# A track advances when it gets further than ever from its first box. Distances are in lengths of a box's shorter side.
_FIRST_STRIDE, _STRIDE = 0.5, 0.25
_GROWTH = 5.0  # The distance that a factor of e in the height stands for. Someone who comes nearer hardly shifts.
_PAUSE = 3.0  # Seconds without an advance, after which a track is static.

# Evidence is in seconds of boxes that have high confidence, or that reach the threshold and advance.
_ENOUGH = CONFIRMATION_SECONDS / 2
_MOST_FOR_STRIDE = 0.06  # So it takes three. One may be a hop from a thing to its neighbour, and the next its jitter.
_OVER_THRESHOLD, _UNDER_THRESHOLD = 0.25, -0.5  # For each second of other boxes.
_MOST_EVIDENCE = 1.0  # Either way, so that a track's past never outweighs its present for long.
_LONGEST_DOUBT = 120.0  # Seconds. A coat on a hook must not hold a visit open, and hide all others, for ever.

_STATIC_OVERLAP = 0.7
_MOST_STATICS = 32


@dataclass(slots=True)
class Track:
    """What is known of one id, and the evidence that it is a person."""

    first: float  # Since its last long absence, or since it last looked like nobody.
    last: float
    first_box: list[float]
    advanced: float  # When it began or last advanced,
    goal: float = _FIRST_STRIDE  # and how far it must get to do so again.
    seconds: float = 0  # In view, by the worth of its boxes.
    weak_seconds: float = 0  # Since its last box over the threshold.
    by_motion: float = 0
    by_score: float = 0
    confirmed: bool = False
    proved: bool = False  # It stays confirmed, however still it keeps.

    @property
    def is_static(self) -> bool:
        return self.last - self.advanced > _PAUSE

    def weigh(self, box: list[float], worth: float, confident: bool, step: float) -> None:
        """Take in the box that was seen at `last`, and that stands for `step` seconds."""
        self.seconds += worth * step
        waited = self.last - self.advanced
        if (distance := _distance(self.first_box, box)) > self.goal:
            in_a_row = waited < 1.5 * step  # as for a runner, or between frames that are far apart
            self.by_motion += worth * step if in_a_row else min(worth * min(waited, _PAUSE), _MOST_FOR_STRIDE)
            self.by_score = max(self.by_score, 0)
            self.advanced, self.goal = self.last, (distance // _STRIDE + 1) * _STRIDE
        elif self.is_static:
            self.by_motion = 0

        rate = 1 if confident else _OVER_THRESHOLD if worth == 1 and waited < _LONGEST_DOUBT else _UNDER_THRESHOLD
        self.by_score = min(max(self.by_score + rate * step, -_MOST_EVIDENCE), _MOST_EVIDENCE)

        if self.seconds >= CONFIRMATION_SECONDS and max(self.by_motion, self.by_score) >= _ENOUGH:
            self.confirmed, self.proved = True, confident or self.by_motion >= _ENOUGH
        elif self.by_score < 0 and rate < 0 and self.is_static:
            self.confirmed, self.first, self.seconds = False, self.last, 0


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
    """The boxes whose tracks have any evidence for them."""
    is_person: list[bool]
    """For each box, whether its track is confirmed."""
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
    """Follows one sequence, and adds up the evidence that each track is a person.

    Motion proves it, for which weak boxes need more time, and so does high confidence. A static track of lower
    confidence is a person only while it mostly reaches the threshold.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold, self._high_confidence = threshold, max(threshold, _HIGH_CONFIDENCE)
        self._tracks: dict[int, Track] = {}
        # By the id of a static false positive: its box, and the score that someone in its place must reach.
        self._statics: dict[int, list[float]] = {}
        self._size: tuple[int, int] | None = None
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
        self._size = self._size or size
        boxes = found.xywh if size == self._size else found.xywh * (self._size * 2) / (size * 2)
        assert found.ids is not None
        tracks = []
        columns = found.ids.tolist(), boxes.tolist(), found.scores.tolist(), self._on_statics(boxes, found.scores)
        for id, box, score, on_static in zip(*columns, strict=True):
            track = self._tracks.get(id)
            if on_static:  # Even if the track was a person's: it may have stayed behind on a thing that they passed.
                track = Track(time, time, box, time, by_score=-_MOST_EVIDENCE)
            elif track is None or track.weak_seconds > _LONGEST_DOUBT:
                track = Track(time, time, box, time)
            self._tracks[id] = track
            track.weak_seconds = track.weak_seconds + step if score < self._threshold else 0
            if time - track.last - step > _ABSENCE:
                track.first = time
            track.last = time
            if not (track.proved or on_static):
                seconds = step if track.seconds else duration
                track.weigh(box, self._worth(score), score >= self._high_confidence, seconds)
                self._note_static(id, box, score, track)
            tracks.append(track)
        self._tracks = {id: track for id, track in self._tracks.items() if time - track.last <= LONGEST_GAP}
        likely = [track.confirmed or track.by_motion > 0 or track.by_score > 0 for track in tracks]
        is_person = [track.confirmed for track in itertools.compress(tracks, likely)]
        found = found if all(likely) else found[likely]
        clock = datetime.now().astimezone() if live else wall_clock and wall_clock.at(time)
        return TrackedFrame(frame, size, time, step, duration, found, is_person, self._tracks, live, clock, wall_clock)

    def _worth(self, score: float) -> float:
        """Weigh a box against one that reaches the threshold: by their odds, so that a high threshold stays strict."""
        if score >= self._threshold:
            return 1
        return float((score * (1 - self._threshold) / (self._threshold * (1 - score))) ** 1.5)

    def _on_statics(self, boxes: NDArray[np.float64], scores: NDArray[np.float64]) -> list[bool]:
        """Tell which boxes are where a static false positive is known to stand, and are no better than it is."""
        if not (self._statics and len(scores) and scores[-1] < self._high_confidence):
            return [False] * len(scores)
        statics = np.array(list(self._statics.values()))
        on = (overlaps(boxes, statics[:, :4]) > _STATIC_OVERLAP) & (scores[:, None] < statics[:, 4])
        return [any(row) for row in on.tolist()]

    def _note_static(self, id: int, box: list[float], score: float, track: Track) -> None:
        if track.confirmed:
            self._statics.pop(id, None)
        elif track.by_score == -_MOST_EVIDENCE and track.is_static:
            self._statics[id] = [*box, self._threshold if score < self._threshold else self._high_confidence]
            if len(self._statics) > _MOST_STATICS:
                del self._statics[next(iter(self._statics))]


def _distance(first: list[float], box: list[float]) -> float:
    """Return how far a box has gone, in its shorter sides. One that widens or wobbles keeps a side in place."""
    across, down, wider, taller = (now - before for now, before in zip(box, first, strict=True))
    shifts = (across, across + wider), (down, down + taller)
    shift = max(max(min(sides), -max(sides)) for sides in shifts) / max(min(*first[2:], *box[2:]), 1)
    return max(shift, _GROWTH * abs(math.log(max(box[3], 1) / max(first[3], 1))))
