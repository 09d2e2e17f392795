"""Counts tracked people across lines and in zones, by period."""

from __future__ import annotations

import bisect
import math
import statistics
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from pedcore._checks import number
from pedcore.analytics import Analytic
from pedcore.analytics.periods import Periods
from pedcore.analytics.shapes import Shape, Zone, at_edge
from pedcore.analytics.walks import Step, Walk
from pedcore.tracking.confirmation import CONFIRMATION_SECONDS, TrackedFrame
from pedcore.tracking.tracker import LONGEST_GAP

if TYPE_CHECKING:
    from pedcore.media.wall_clock import WallClock

_BRIDGED_GAP = 1.0  # Seconds for which someone who is hidden still counts as in their zone.
_MOST_PENDING = 1000  # Tallies kept for a tentative track. Older ones are in finished periods.
_LEAST_PERIOD = 0.01
_STEPS_KEPT = 5  # From frame to frame, of which the median is the usual one.
_OUTAGE_STEPS = 2.5  # A wait of more usual steps than this, and more than LONGEST_GAP, is a time with no frames.
_LONGEST_FIRST_STEP = 86_400  # Seconds. More is a leap of a recording's clock, and no time-lapse.


class Count(NamedTuple):
    """What happened at one line or zone from `start` to `end`, in seconds.

    Only a zone has a `mean` and a `peak` of people, and a `dwell`: the mean stay, in seconds, of those who went `out`.
    `clock` is the time of day at which the period starts, if that is known.
    """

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
    """Someone went in or out, at a line or zone. It comes as soon as that is certain, a little after its `time`.

    A zone's exit has the seconds of their `stay`.
    """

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
    stayed: float = 0
    """The seconds that those who went out had stayed, in all."""


class _Moment(NamedTuple):
    """A recent frame, whose tallies can still change."""

    time: float
    tallies: list[Tally]


@dataclass(slots=True)
class _Person:
    id: int
    walk: Walk
    pending: deque[Tally] = field(default_factory=lambda: deque(maxlen=_MOST_PENDING))  # To join once confirmed.
    outages: list[tuple[float, float]] = field(default_factory=list)  # That they stood through.


class Counter(Analytic):
    """Gives a `Crossing` for each step over a line or a zone's side, and a `Count` for each of those in each period.

    A period's counts come `LONGEST_GAP` seconds after its end, since only then is it clear who had left. So does the
    `Footage` of each frame. A frame lasts until the next, unless that is long overdue: a time with no frames has no
    occupancy, and a period with none has no counts.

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
        self._steps: deque[float] = deque(maxlen=_STEPS_KEPT)
        self._step = self._end = 0.0  # The usual one; and when the last frame ends, if no other follows.
        self._periods, self._periods_end = Periods(self._per), -math.inf
        self._clocks: list[tuple[float, WallClock | None]] = [(-math.inf, None)]  # Each, from when it holds.
        self._period: _Period | None = None
        self._events: list[Crossing | Footage | Count] = []

    def fit(self, size: tuple[int, int]) -> tuple[int, int]:
        """Take and return the size of the first frame, or refuse it if the shapes are not in it."""
        self.shapes = self.shapes or [Zone("zone1", (0, 0, *size))]
        for shape in self.shapes:
            shape.fit(size)
        self.size, self.totals = size, self._blank()
        return size

    def clock_at(self, time: float) -> datetime | None:
        """Return the time of day at one of the events' times, if it is known."""
        clock = next(clock for since, clock in reversed(self._clocks) if since <= time)
        return clock and clock.at(time)

    def update(self, tracked: TrackedFrame) -> list[Crossing | Footage | Count]:
        found, size, time = tracked.found, self.size or self.fit(tracked.size), round(tracked.time, 6)
        assert found.ids is not None
        xywh = found.xywh if tracked.size == size else found.xywh * (size * 2) / (tracked.size * 2)
        boxes = dict(zip(found.ids.tolist(), xywh.tolist(), strict=True))
        if tracked.wall_clock != self._periods.clock:
            self._set_clock(tracked.wall_clock, time)
        if self._recent:
            self._take_step(time, boxes, live=tracked.live)
        self._step = statistics.median_low(self._steps) if self._steps else tracked.duration
        self._end = round(time + self._step, 5)
        self._recent.append(_Moment(time, self._blank()))
        for id, person in list(self._people.items()):
            last = person.walk.last  # Who vanishes at the edge has left, though their id may come back.
            if id not in boxes and time - last.time > (_BRIDGED_GAP if at_edge(last.box, size) else LONGEST_GAP):
                self._let_go(person, gone=True)
        for (id, box), is_person in zip(boxes.items(), tracked.is_person, strict=True):
            self._see(id, box, size)
            if is_person:
                self._confirm(self._people[id])
        for total, tally in zip(self.totals, self._recent[-1].tallies, strict=True):
            total.people = tally.people
        self._settle_until(time - LONGEST_GAP)
        return self._take_events()

    def tick(self, time: float) -> list[Crossing | Footage | Count]:
        if not self._recent or time - LONGEST_GAP < self._periods.around(self._end)[1]:
            return []
        for person in list(self._people.values()):  # The camera has been silent since before its period ended.
            self._let_go(person, gone=True)
        for total in self.totals:
            total.people = 0
        return self.finish()

    def end_sequence(self) -> list[Crossing | Footage | Count]:
        if self._recent:
            self._break_off(list(self._people.values()))
        self._steps.clear()
        return self._take_events()

    def finish(self) -> list[Crossing | Footage | Count]:
        events = self.end_sequence()
        self._close_period(self._end)
        return events + self._take_events()

    def _take_events(self) -> list[Crossing | Footage | Count]:
        events, self._events = self._events, []
        return events

    def _blank(self) -> list[Tally]:
        return [Tally() for _ in self.shapes]

    def _set_clock(self, clock: WallClock | None, time: float) -> None:
        """Start the periods anew, since the time of day has become known, or unknown."""
        self._clocks.append((time if self._period else -math.inf, clock))
        self._close_period(time)
        self._periods = Periods(self._per, clock, time)

    def _take_step(self, time: float, boxes: dict[int, list[float]], *, live: bool) -> None:
        """Note the wait for a frame. After an outage, only those who stand where they stood are known again."""
        step = time - self._recent[-1].time
        longest = max(LONGEST_GAP, _OUTAGE_STEPS * self._step) if self._steps or live else _LONGEST_FIRST_STEP
        if step > longest:
            lost = []
            for id, person in self._people.items():
                person.outages.append((self._end, time))
                if id not in boxes or not person.walk.is_at(boxes[id]):
                    lost.append(person)
            self._break_off(lost)
        self._steps.append(step)

    def _break_off(self, lost: list[_Person]) -> None:
        """End the footage with the last frame. Who is in that was not seen to leave."""
        last = self._recent[-1].time
        for person in lost:
            walk = person.walk
            if walk.last.time == last and last - walk.first.time <= CONFIRMATION_SECONDS:
                self._confirm(person)  # There was no time to tell.
            self._let_go(person, gone=last - walk.last.time > CONFIRMATION_SECONDS)
        self._recent.append(_Moment(min(self._end, self._periods.around(last)[1]), []))
        self._settle_until(math.inf)
        self._recent.clear()

    def _see(self, id: int, box: list[float], size: tuple[int, int]) -> None:
        now = self._recent[-1]
        if (person := self._people.get(id)) is None:
            walk = Walk(self.shapes, size, now.time, box, there_already=len(self._recent) == 1)
            person = self._people[id] = _Person(id, walk)
        before = person.walk.last.time
        self._record(person, person.walk.see(now.time, box, self._step))
        for index in person.walk.zones:
            person.pending.append(now.tallies[index])
            if now.time - before <= _BRIDGED_GAP and person.walk.was_in(index):
                back = -2
                while (moment := self._recent[back]).time > before:
                    person.pending.append(moment.tallies[index])
                    back -= 1

    def _confirm(self, person: _Person) -> None:
        """Count a track as a person, also in the frames in which it was tentative."""
        while person.pending:
            person.pending.pop().people += 1
        self._record(person, person.walk.confirm())

    def _let_go(self, person: _Person, *, gone: bool) -> None:
        self._record(person, self._people.pop(person.id).walk.end(self._step, gone=gone))

    def _record(self, person: _Person, steps: Iterable[Step]) -> None:
        """Add each step to its frame, or to the oldest that can still change."""
        for index, inward, time, since in steps:
            moment = self._recent[bisect.bisect_left(self._recent, time, key=lambda moment: moment.time)]
            stay = None
            if since is not None:
                unseen = sum(max(min(end, time) - max(start, since), 0) for start, end in person.outages)
                stay = round(time - since - unseen, 6)
            for tally in (moment.tallies[index], self.totals[index]):
                tally.in_ += inward
                tally.out += not inward
                tally.stayed += stay or 0
            name = self.shapes[index].name
            self._events.append(Crossing(name, "in" if inward else "out", moment.time, person.id, stay))

    def _settle_until(self, time: float) -> None:
        """Add the frames before `time` to their periods."""
        while len(self._recent) > 1 and self._recent[0].time < time:
            start, tallies = self._recent.popleft()
            end = self._recent[0].time
            self._events.append(Footage(start, end, [tally.people for tally in tallies]))
            period = self._period_at(start)
            period.add_steps(tallies)
            period.add_people(tallies, start, end)
            while period.end < end:
                period = self._period_at(period.end)
                period.add_people(tallies, start, end)

    def _period_at(self, time: float) -> _Period:
        if self._period is None or time >= self._period.end:
            self._close_period(math.inf)
            start, end = self._periods.around(time)
            start = max(start, min(self._periods_end, time))
            self._period = _Period(max(start, 0.0), end, self.clock_at(start), self._blank())
        return self._period

    def _close_period(self, end: float) -> None:
        period, self._period = self._period, None
        if period:
            period.end = self._periods_end = min(period.end, end)
            self._events += period.counts(self.shapes)


class _Period:
    def __init__(self, start: float, end: float, clock: datetime | None, tallies: list[Tally]) -> None:
        self._start, self.end, self._clock, self._tallies = start, end, clock, tallies
        self._seconds, self._person_seconds = 0.0, [0.0] * len(tallies)

    def add_steps(self, tallies: list[Tally]) -> None:
        for total, tally in zip(self._tallies, tallies, strict=True):
            total.in_ += tally.in_
            total.out += tally.out
            total.stayed += tally.stayed

    def add_people(self, tallies: list[Tally], start: float, end: float) -> None:
        seconds = max(min(end, self.end) - max(start, self._start), 1e-6)
        self._seconds += seconds
        for index, (total, tally) in enumerate(zip(self._tallies, tallies, strict=True)):
            self._person_seconds[index] += seconds * tally.people
            total.people = max(total.people, tally.people)

    def counts(self, shapes: list[Shape]) -> list[Count]:
        counts = []
        for shape, tally, person_seconds in zip(shapes, self._tallies, self._person_seconds, strict=True):
            count = Count(self._start, self.end, shape.name, tally.in_, tally.out, None, None, None, self._clock)
            if isinstance(shape, Zone):
                dwell = round(tally.stayed / tally.out, 6) if tally.out else None
                count = count._replace(mean=round(person_seconds / self._seconds, 6), peak=tally.people, dwell=dwell)
            counts.append(count)
        return counts
