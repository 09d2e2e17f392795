"""Counts tracked people across lines and in zones, by period."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from pedcore._checks import number
from pedcore.analytics import Analytic
from pedcore.analytics.shapes import BORDER, Point, Shape, Zone, at_edge
from pedcore.tracking.confirmation import CONFIRMATION_SECONDS, TrackedFrame
from pedcore.tracking.tracker import LONGEST_GAP

_MARGIN = 0.15  # How far past a line someone must get, in their own heights,
_DWELL = 0.15  # and how many seconds after they were last on the other side.
_BRIDGED_GAP = 1.0  # Seconds for which someone who is hidden still counts as in their zone.
_SHRINKING = 0.3  # The most heights a second by which someone seems to shrink as they walk away.
_MOST_PENDING = 1000  # Tallies kept for a tentative track. Older ones are in finished periods.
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
    dwell: float | None = None
    clock: datetime | None = None


class Crossing(NamedTuple):
    """Someone went in or out, at a line or zone. It comes as soon as that is certain, a little after its `time`."""

    name: str
    direction: Literal["in", "out"]
    time: float
    id: int
    stay: float | None = None


class Footage(NamedTuple):
    """The time that one frame lasts, with the people in each shape. What lies between two had no frames."""

    start: float
    end: float
    people: list[int]


@dataclass(slots=True)
class Tally:
    """The people who went in and out of a line or zone, and those who were in it."""

    in_: int = 0
    out: int = 0
    people: int = 0


class _Moment(NamedTuple):
    """A recent frame, whose tallies can still change."""

    time: float
    tallies: list[Tally]


@dataclass(slots=True)
class _Standing:
    """Where one person stands to one line or zone."""

    counted: bool  # On the inner side, as far as the counts know.
    seen: bool  # On the inner side, by their last box.
    since: _Moment  # When they came to that side,
    left: float  # when they were last on the other one,
    through: bool = True  # and whether they came between the ends of the line.
    was_clear: bool = False


@dataclass(slots=True)
class _Person:
    id: int
    feet: Point
    top: float
    first: float
    last: _Moment
    standings: list[_Standing]
    at_edge: bool = False  # If they vanish there, they have left, though their id may come back.
    confirmed: bool = False
    pending: deque[Tally] = field(default_factory=lambda: deque(maxlen=_MOST_PENDING))  # To join once confirmed.


class Counter(Analytic):
    """Gives a `Crossing` for each step over a line or a zone's side, and a `Count` for each of those in each period.

    A period's counts come `LONGEST_GAP` seconds after its end, since only then is it clear who had left. Recordings
    follow each other on one clock, and a frame of theirs lasts until the next, as in a player. A live source keeps its
    own clock, and has no counts while it sends no frames.

    Attributes
    ----------
    shapes : list of Line and Zone
        With none given, the first frame supplies a zone of its whole picture.
    size : tuple of int
        Of the first frame. The shapes are in its pixels, should later frames differ.
    totals : list of Tally
        For each shape, the counts so far, and the people in it now.
    """

    def __init__(self, shapes: Sequence[Shape], per: float) -> None:
        self.shapes, self._per = list(shapes), number("per", per, _LEAST_PERIOD)
        self.totals: list[Tally] = []
        self.size: tuple[int, int] | None = None
        self._people: dict[int, _Person] = {}
        self._recent: deque[_Moment] = deque()
        self._offset = self._end = self._longest_frame = 0.0
        self._period: _Period | None = None
        self._events: list[Crossing | Count] = []

    def fit(self, size: tuple[int, int]) -> tuple[int, int]:
        """Take and return the size of the first frame, or refuse it if the shapes are not in it."""
        self.shapes = self.shapes or [Zone("zone1", (0, 0, *size))]
        for shape in self.shapes:
            shape.fit(size)
        self.size, self.totals = size, self._blank()
        return size

    def clock_at(self, time: float) -> datetime | None:
        """Return the time of day at one of the events' times, if it is known."""
        return None

    def update(self, tracked: TrackedFrame) -> list[Crossing | Count]:
        found, size = tracked.found, self.size or self.fit(tracked.size)
        assert found.ids is not None
        if not self._recent:
            self._offset = 0 if tracked.live else self._end - tracked.time
            self._longest_frame = LONGEST_GAP if tracked.live else _LONGEST_PAUSE
        now = _Moment(round(tracked.time + self._offset, 6), self._blank())
        self._recent.append(now)
        self._end = round(now.time + tracked.duration, 5)
        for id, person in list(self._people.items()):
            if now.time - person.last.time > (_BRIDGED_GAP if person.at_edge else LONGEST_GAP) and id not in found.ids:
                self._let_go(self._people.pop(id), gone=True)
        boxes = found.xywh if tracked.size == size else found.xywh * (size * 2) / (tracked.size * 2)
        for id, box, is_person in zip(found.ids.tolist(), boxes.tolist(), tracked.is_person, strict=True):
            if is_person or not tracked.by_id[id].confirmed:
                self._see(id, box, now, size)
            if is_person:
                self._confirm(self._people[id])
        for total, tally in zip(self.totals, now.tallies, strict=True):
            total.people = tally.people
        self._settle_until(now.time - LONGEST_GAP)
        return self._take_events()

    def tick(self, time: float) -> list[Crossing | Count]:
        if not self._recent or self._period_of(time - LONGEST_GAP) <= self._period_of(self._end):
            return []
        while self._people:  # The camera has been silent since before its period ended.
            self._let_go(self._people.popitem()[1], gone=True)
        for total in self.totals:
            total.people = 0
        return self.finish()

    def end_sequence(self) -> list[Crossing | Count]:
        if not self._recent:
            return []
        last = self._recent[-1]
        for person in self._people.values():
            if person.last is last and last.time - person.first <= CONFIRMATION_SECONDS:
                self._confirm(person)  # There was no time to tell.
            self._let_go(person, gone=last.time - person.last.time > CONFIRMATION_SECONDS)
        self._people = {}
        self._recent.append(_Moment(min(self._end, (self._period_of(last.time) + 1) * self._per), []))
        self._settle_until(math.inf)
        self._recent.clear()
        return self._take_events()

    def finish(self) -> list[Crossing | Count]:
        events, period, self._period = self.end_sequence(), self._period, None
        return events if period is None else [*events, *period.counts(self.shapes, self._end)]

    def _take_events(self) -> list[Crossing | Count]:
        events, self._events = self._events, []
        return events

    def _blank(self) -> list[Tally]:
        return [Tally() for _ in self.shapes]

    def _see(self, id: int, box: list[float], now: _Moment, size: tuple[int, int]) -> None:
        person = self._people.get(id)
        feet = _feet(box, person, now.time, size)
        if person is None:
            standings = []
            for shape in self.shapes:
                inside = shape.distance(feet) > 0
                standings.append(_Standing(inside and not isinstance(shape, Zone), inside, now, -math.inf))
            person = self._people[id] = _Person(id, feet, box[1], now.time, now, standings)
        for index, (shape, standing) in enumerate(zip(self.shapes, person.standings, strict=True)):
            distance = shape.distance(feet)
            if (distance > 0) != standing.seen:
                standing.seen, standing.since, standing.left = distance > 0, now, person.last.time
                standing.through = shape.cuts(person.feet, feet)
            if standing.seen and isinstance(shape, Zone):
                person.pending.append(now.tallies[index])
                if standing.since is not now and now.time - person.last.time <= _BRIDGED_GAP:
                    self._bridge(index, person)
            if abs(distance) >= min(_MARGIN * box[3], shape.depth / 2):
                standing.was_clear = True
                if now.time - standing.left >= _DWELL and person.confirmed:
                    self._count(index, person)
        person.feet, person.top, person.last = feet, box[1], now
        person.at_edge = at_edge(box, size)

    def _bridge(self, index: int, person: _Person) -> None:
        back = -2
        while (moment := self._recent[back]) is not person.last:
            person.pending.append(moment.tallies[index])
            back -= 1

    def _confirm(self, person: _Person) -> None:
        """Count a track as a person, also in the frames in which it was tentative."""
        while person.pending:
            person.pending.pop().people += 1
        if not person.confirmed:
            person.confirmed = True
            for index, standing in enumerate(person.standings):
                if standing.left == -math.inf:  # They came into view where they are.
                    self._count(index, person)

    def _count(self, index: int, person: _Person) -> None:
        """Bring the counts into line with the side that someone was last seen on."""
        standing = person.standings[index]
        if standing.counted != standing.seen and standing.through:
            moment = standing.since if standing.since.time >= self._recent[0].time else self._recent[0]
            for tally in (moment.tallies[index], self.totals[index]):
                if standing.seen:
                    tally.in_ += 1
                else:
                    tally.out += 1
            self._events.append(
                Crossing(self.shapes[index].name, "in" if standing.seen else "out", moment.time, person.id)
            )
        standing.counted = standing.seen

    def _let_go(self, person: _Person, *, gone: bool) -> None:
        """Count a last step that was too short to be certain of, and the exits of someone who is `gone`."""
        if not person.confirmed:
            return
        for index, (shape, standing) in enumerate(zip(self.shapes, person.standings, strict=True)):
            if standing.was_clear:
                self._count(index, person)
            if gone and isinstance(shape, Zone):
                standing.seen, standing.since = False, person.last
                self._count(index, person)

    def _period_of(self, time: float) -> int:
        return math.floor(round(time / self._per, 9))

    def _settle_until(self, time: float) -> None:
        """Add the frames before `time` to their periods."""
        while len(self._recent) > 1 and self._recent[0].time < time:
            start, tallies = self._recent.popleft()
            end = min(self._recent[0].time, start + self._longest_frame)
            first = self._period_of(start)
            for index in range(first, max(first + 1, -self._period_of(-end))):
                if self._period is None or self._period.start != round(index * self._per, 6):
                    self._events += self._period.counts(self.shapes) if self._period else ()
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
            if crossings:
                total.in_ += tally.in_
                total.out += tally.out

    def counts(self, shapes: list[Shape], end: float = math.inf) -> list[Count]:
        counts = []
        for shape, tally, person_seconds in zip(shapes, self._tallies, self._person_seconds, strict=True):
            crowd = (
                (round(person_seconds / self._seconds, 6), tally.people) if isinstance(shape, Zone) else (None, None)
            )
            counts.append(Count(self.start, min(self._end, end), shape.name, tally.in_, tally.out, *crowd))
        return counts


def _feet(box: list[float], before: _Person | None, time: float, size: tuple[int, int]) -> Point:
    """Return where someone stands. Their feet rise no faster than their head, so hidden legs do not move them."""
    left, top, width, height = box
    x, y = left + width / 2, top + height
    if before is not None and top > BORDER:
        y = max(y, before.feet[1] + min(top - before.top, 0) - _SHRINKING * height * (time - before.last.time))
    return min(max(x, BORDER), size[0] - BORDER), min(max(y, BORDER), size[1] - BORDER)
