"""The report's figures, gathered from a counter's events. They grow by one record an hour, however many people come."""

from __future__ import annotations

import bisect
import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

from pedcore.analytics.counting import Counter, Crossing, Footage, Tally

_HOUR = 3600
_LEAST_GAP = 1.0  # Seconds. Recorders state their times no more finely.
_GAPS_LISTED = 30
_EMPTY_DAYS_SHOWN = 14  # In a row.
_STAY_BINS = {
    0: "Under 5 s",
    5: "5 to 15 s",
    15: "15 to 30 s",
    30: "30 to 60 s",
    60: "1 to 2 min",
    120: "2 to 5 min",
    300: "5 to 15 min",
    900: "15 to 30 min",
    1800: "30 to 60 min",
    3600: "1 h or more",
}


class Day(NamedTuple):
    """A date, by its ordinal. Where the clock is unknown, so many times 24 hours from the start."""

    dated: bool
    number: int

    def __str__(self) -> str:
        return day_name(date.fromordinal(self.number)) if self.dated else f"Day {self.number + 1}"


class Hour(NamedTuple):
    """An hour of the day. Where the clock is unknown, so many hours from the start."""

    dated: bool
    number: int

    def __str__(self) -> str:
        return f"{self.number:02}:00" if self.dated else f"Hour {self.number + 1}"


def day_name(day: date) -> str:
    """Return such as "Mon 4 Jan"."""
    return f"{day:%a} {day.day} {day:%b}"


class Totals:
    """The seconds of footage in some time, and the traffic of each line and zone, whose `people` is the peak."""

    def __init__(self, shapes: int) -> None:
        self.seconds, self.traffic = 0.0, [Tally() for _ in range(shapes)]

    def add(self, other: Totals) -> None:
        self.seconds += other.seconds
        for total, traffic in zip(self.traffic, other.traffic, strict=True):
            total.in_ += traffic.in_
            total.out += traffic.out
            total.people = max(total.people, traffic.people)
            total.stayed += traffic.stayed


class Stays:
    """How long people stayed in one zone."""

    def __init__(self) -> None:
        self.longest, self.bins = 0.0, [0] * len(_STAY_BINS)

    def add(self, seconds: float) -> None:
        self.longest = max(self.longest, seconds)
        self.bins[_bin_of(seconds)] += 1

    def histogram(self) -> dict[str, int]:
        """Return the people in each bin, up to that of the longest stay."""
        return dict(zip(_STAY_BINS.values(), self.bins[: _bin_of(self.longest) + 1], strict=False))


class Gaps:
    """The times with no footage: how many and how long in all, and the length, start and end of the `longest`."""

    def __init__(self) -> None:
        self.count, self.seconds = 0, 0.0
        self.longest: list[tuple[float, float, float]] = []

    def add(self, start: float, end: float) -> None:
        self.count += 1
        self.seconds += end - start
        push = heapq.heappush if len(self.longest) < _GAPS_LISTED else heapq.heappushpop
        push(self.longest, (end - start, start, end))


class Figures:
    """All that the report says in numbers. Times are on the counter's clock."""

    def __init__(self, counter: Counter) -> None:
        self._counter, self._names = counter, [shape.name for shape in counter.shapes]
        self._hours: defaultdict[tuple[Day, Hour], Totals] = defaultdict(self._blank)
        self.stays = [Stays() for _ in self._names]
        self.gaps = Gaps()
        self.span: tuple[float, float] | None = None

    def add_crossing(self, crossing: Crossing) -> None:
        index = self._names.index(crossing.name)
        traffic = self._hour_at(crossing.time)[0].traffic[index]
        if crossing.direction == "in":
            traffic.in_ += 1
        else:
            traffic.out += 1
        if crossing.stay is not None:
            traffic.stayed += crossing.stay
            self.stays[index].add(crossing.stay)

    def add_footage(self, footage: Footage) -> None:
        first, last = self.span or (footage.start, footage.start)
        if footage.start - last >= _LEAST_GAP:
            self.gaps.add(last, footage.start)
        self.span = first, footage.end
        time = footage.start
        while time == footage.start or time < footage.end:  # a frame of a time-lapse may last for hours
            totals, left = self._hour_at(time)
            totals.seconds += min(left, footage.end - time)
            for traffic, people in zip(totals.traffic, footage.people, strict=True):
                traffic.people = max(traffic.people, people)
            time = round(time + left, 6)

    def coverage(self) -> dict[Day, list[float]]:
        """Return, for each day, the share of each of its hours that has footage."""
        days: dict[Day, list[float]] = {}
        for (day, hour), totals in self._hours.items():
            days.setdefault(day, [0] * 24)[hour.number % 24] = min(totals.seconds / _HOUR, 1)
        for before, after in itertools.pairwise(sorted(days)):
            if after.number - before.number <= _EMPTY_DAYS_SHOWN:
                days |= {Day(after.dated, number): [] for number in range(before.number + 1, after.number)}
        return dict(sorted(days.items()))

    def grouped(self, key: Callable[[Day, Hour], Any]) -> dict[Any, Totals]:
        """Add up the hours that have the same key, in the order of the keys."""
        groups: defaultdict[Any, Totals] = defaultdict(self._blank)
        for (day, hour), totals in self._hours.items():
            groups[key(day, hour)].add(totals)
        return dict(sorted(groups.items()))

    def _blank(self) -> Totals:
        return Totals(len(self._names))

    def _hour_at(self, time: float) -> tuple[Totals, float]:
        """Return the totals of the hour that `time` is in, and the seconds that are left of it."""
        if (clock := self._counter.clock_at(time)) is None:
            hours = int(time // _HOUR)
            return self._hours[Day(False, hours // 24), Hour(False, hours)], _HOUR - time % _HOUR
        passed = 60 * clock.minute + clock.second + clock.microsecond / 1e6
        return self._hours[Day(True, clock.toordinal()), Hour(True, clock.hour)], _HOUR - passed


def _bin_of(seconds: float) -> int:
    return bisect.bisect(list(_STAY_BINS), seconds) - 1
