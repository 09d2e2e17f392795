"""Counts tracked people across lines and in zones, by period."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from pedcore._checks import number
from pedcore.tracking.places import BORDER, Place, Point, Zone, at_edge
from pedcore.tracking.proof import FLICKER_SECONDS, Proof
from pedcore.tracking.tracker import FRAME_SECONDS, LONGEST_GAP, time_of

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.media.frame import Frame

_MARGIN = 0.15  # How far past a line someone must get, in their own heights,
_DWELL = 0.15  # and how many seconds after they were last on the other side.
_BRIDGED_GAP = 1.0  # Seconds for which someone who is hidden still counts as in their zone.
_SHRINKING = 0.3  # The most heights a second by which someone seems to shrink as they walk away.
_MOST_OWED = 1000  # More tallies than can still change.
_LEAST_PERIOD = 0.01
_LONGEST_PAUSE = 86_400  # Seconds that a recording's frame may last. More is a leap of its clock.


class Count(NamedTuple):
    """What happened at one line or zone from `start` to `end`, in seconds. A line has no `mean` and no `peak`."""

    start: float
    end: float
    name: str
    in_: int
    out: int
    mean: float | None
    peak: int | None


@dataclass(slots=True)
class Tally:
    """The people who went in and out of a place, and those who were in it."""

    in_: int = 0
    out: int = 0
    people: int = 0


class _Moment(NamedTuple):
    """A recent frame, whose tallies can still change."""

    time: float
    tallies: list[Tally]


@dataclass(slots=True)
class _Standing:
    """Where one person stands to one place."""

    counted: bool  # On the inner side, as far as the counts know.
    seen: bool  # On the inner side, by their last box.
    since: _Moment  # When they came to that side,
    left: float  # when they were last on the other one,
    through: bool = True  # and whether they came between the ends of the line.
    was_clear: bool = False


@dataclass(slots=True)
class _Person:
    feet: Point
    top: float
    first: float
    last: _Moment
    standings: list[_Standing]
    at_edge: bool = False  # If they vanish there, they have left, though their id may come back.
    proven: bool = False
    owed: deque[Tally] = field(default_factory=lambda: deque(maxlen=_MOST_OWED))  # Tallies to join once proven.


class Counter:
    """Turns each frame's tracked people into a `Count` for each place and period.

    A period's counts come `LONGEST_GAP` seconds after its end, since only then is it clear who had left.
    A recording's frame lasts until the next, as in a player. A `live` source has no counts while it sends none.

    Attributes
    ----------
    places : list of Line and Zone
        With none given, the first frame supplies a zone of its whole picture.
    size : tuple of int
        Of the first frame. The places are in its pixels, should later frames differ.
    totals : list of Tally
        For each place, the counts so far, and the people in it now.
    """

    def __init__(self, places: Sequence[Place], per: float, threshold: float, *, live: bool = False) -> None:
        self.places, self._per = list(places), number("per", per, _LEAST_PERIOD)
        self._threshold, self._proof = threshold, Proof(threshold)
        self._longest_frame = LONGEST_GAP if live else _LONGEST_PAUSE
        self.totals: list[Tally] = []
        self.size: tuple[int, int] | None = None
        self._people: dict[int, _Person] = {}
        self._recent: deque[_Moment] = deque()
        self._step, self._offset, self._end = FRAME_SECONDS, 0.0, 0.0
        self._period: _Period | None = None

    def fit(self, size: tuple[int, int]) -> tuple[int, int]:
        """Take and return the size of the first frame, or refuse it if the places are not in it."""
        self.places = self.places or [Zone("zone1", (0, 0, *size))]
        for place in self.places:
            place.fit(size)
        self.size, self.totals = size, self._blank()
        return size

    def update(self, frame: Frame, found: Detections, size: tuple[int, int]) -> list[Count]:
        """Take the next frame of a recording, and return the counts that are now final."""
        first_size = self.size or self.fit(size)
        if not self._recent:
            self._offset = self._end - time_of(frame)
        assert found.ids is not None
        now = _Moment(round(time_of(frame) + self._offset, 6), self._blank())
        if self._recent:
            self._step = now.time - self._recent[-1].time
        self._recent.append(now)
        for id, person in list(self._people.items()):
            if now.time - person.last.time > (_BRIDGED_GAP if person.at_edge else LONGEST_GAP) and id not in found.ids:
                self._let_go(self._people.pop(id), gone=True)
        boxes = found.xywh if size == first_size else found.xywh * (first_size * 2) / (size * 2)
        verdicts = self._proof.update(frame, found, now.time, self._step, size)
        for id, box, someone in zip(found.ids.tolist(), boxes.tolist(), verdicts, strict=True):
            if someone or not self._proof.tracks[id].someone:
                self._see(id, box, now, first_size)
            if someone:
                self._prove(self._people[id])
        for total, tally in zip(self.totals, now.tallies, strict=True):
            total.people = tally.people
        return list(self._settle_until(now.time - LONGEST_GAP))

    def end_recording(self) -> list[Count]:
        """Forget everyone, and return the counts that are now final. A further recording follows on the same clock."""
        if not self._recent:
            return []
        last = self._recent[-1]
        for person in self._people.values():
            if person.last is last and last.time - person.first <= FLICKER_SECONDS:
                self._prove(person)  # There was no time to tell.
            self._let_go(person, gone=last.time - person.last.time > FLICKER_SECONDS)
        self._end = round(last.time + self._proof.lifetime(self._step), 5)
        self._people, self._proof = {}, Proof(self._threshold)
        self._recent.append(_Moment(min(self._end, (self._period_of(last.time) + 1) * self._per), []))
        counts = list(self._settle_until(math.inf))
        self._recent.clear()
        return counts

    def finish(self) -> list[Count]:
        """Return all the counts that are left."""
        counts, period, self._period = self.end_recording(), self._period, None
        return counts if period is None else counts + period.counts(self.places, self._end)

    def _blank(self) -> list[Tally]:
        return [Tally() for _ in self.places]

    def _see(self, id: int, box: list[float], now: _Moment, size: tuple[int, int]) -> None:
        person = self._people.get(id)
        feet = _feet(box, person, now.time, size)
        if person is None:
            standings = []
            for place in self.places:
                inside = place.distance(feet) > 0
                standings.append(_Standing(inside and not isinstance(place, Zone), inside, now, -math.inf))
            person = self._people[id] = _Person(feet, box[1], now.time, now, standings)
        for index, (place, standing) in enumerate(zip(self.places, person.standings, strict=True)):
            distance = place.distance(feet)
            if (distance > 0) != standing.seen:
                standing.seen, standing.since, standing.left = distance > 0, now, person.last.time
                standing.through = place.cuts(person.feet, feet)
            if standing.seen and isinstance(place, Zone):
                person.owed.append(now.tallies[index])
                if standing.since is not now and now.time - person.last.time <= _BRIDGED_GAP:
                    self._bridge(index, person)
            if abs(distance) >= min(_MARGIN * box[3], place.depth / 2):
                standing.was_clear = True
                if now.time - standing.left >= _DWELL and person.proven:
                    self._count(index, standing)
        person.feet, person.top, person.last = feet, box[1], now
        person.at_edge = at_edge(box, size)

    def _bridge(self, index: int, person: _Person) -> None:
        back = -2
        while (moment := self._recent[back]) is not person.last:
            person.owed.append(moment.tallies[index])
            back -= 1

    def _prove(self, person: _Person) -> None:
        """Count a track as someone, also in the frames in which that was in doubt."""
        while person.owed:
            person.owed.pop().people += 1
        if not person.proven:
            person.proven = True
            for index, standing in enumerate(person.standings):
                if standing.left == -math.inf:  # They came into view where they are.
                    self._count(index, standing)

    def _count(self, index: int, standing: _Standing) -> None:
        """Bring the counts into line with the side that someone was last seen on."""
        if standing.counted != standing.seen and standing.through:
            moment = standing.since if standing.since.time >= self._recent[0].time else self._recent[0]
            for tally in (moment.tallies[index], self.totals[index]):
                tally.in_ += standing.seen
                tally.out += not standing.seen
        standing.counted = standing.seen

    def _let_go(self, person: _Person, *, gone: bool) -> None:
        """Count a last step that was too short to be sure of, and the exits of someone who is `gone`."""
        if not person.proven:
            return
        for index, (place, standing) in enumerate(zip(self.places, person.standings, strict=True)):
            if standing.was_clear:
                self._count(index, standing)
            if gone and isinstance(place, Zone):
                standing.seen, standing.since = False, person.last
                self._count(index, standing)

    def _period_of(self, time: float) -> int:
        return math.floor(round(time / self._per, 9))

    def _settle_until(self, time: float) -> Iterator[Count]:
        """Add the frames before `time` to their periods."""
        while len(self._recent) > 1 and self._recent[0].time < time:
            start, tallies = self._recent.popleft()
            end = min(self._recent[0].time, start + self._longest_frame)
            first = self._period_of(start)
            for index in range(first, max(first + 1, -self._period_of(-end))):
                if self._period is None or self._period.start != round(index * self._per, 6):
                    yield from self._period.counts(self.places) if self._period else ()
                    self._period = _Period(index * self._per, (index + 1) * self._per, self._blank())
                self._period.add(tallies, start, end, crossings=index == first)


class _Period:
    def __init__(self, start: float, end: float, tallies: list[Tally]) -> None:
        self.start, self._end, self._tallies = round(start, 6), round(end, 6), tallies
        self._seconds, self._person_seconds = 0.0, [0.0] * len(tallies)

    def add(self, tallies: list[Tally], start: float, end: float, *, crossings: bool) -> None:
        seconds = max(min(end, self._end) - max(start, self.start), 1e-6)
        self._seconds += seconds
        for index, (total, tally) in enumerate(zip(self._tallies, tallies, strict=True)):
            self._person_seconds[index] += seconds * tally.people
            total.people = max(total.people, tally.people)
            total.in_ += crossings * tally.in_
            total.out += crossings * tally.out

    def counts(self, places: list[Place], end: float = math.inf) -> list[Count]:
        counts = []
        for place, tally, person_seconds in zip(places, self._tallies, self._person_seconds, strict=True):
            crowd = (
                (round(person_seconds / self._seconds, 6), tally.people) if isinstance(place, Zone) else (None, None)
            )
            counts.append(Count(self.start, min(self._end, end), place.name, tally.in_, tally.out, *crowd))
        return counts


def _feet(box: list[float], before: _Person | None, time: float, size: tuple[int, int]) -> Point:
    """Return where someone stands. Their feet rise no faster than their head, so hidden legs do not move them."""
    left, top, width, height = box
    x, y = left + width / 2, top + height
    if before is not None and top > BORDER:
        y = max(y, before.feet[1] + min(top - before.top, 0) - _SHRINKING * height * (time - before.last.time))
    return min(max(x, BORDER), size[0] - BORDER), min(max(y, BORDER), size[1] - BORDER)
