"""Cuts time into periods: from the first frame on, or by the wall clock."""

from __future__ import annotations

import math
from datetime import date, timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pedcore.media.wall_clock import WallClock

_HAIR = 2e-6  # Seconds. Times are rounded, and one on the bound of two periods is in the later.
_LONGEST = 1e9  # Seconds. A longer period ends on a date that cannot be named.


class Periods:
    """Periods of `per` seconds. With a `clock`, they run from the midnight before `first`, as its hands show them.

    So a day on which the clocks go back is one period of 25 hours, or 25 periods of one.
    """

    def __init__(self, per: float, clock: WallClock | None = None, first: float = 0) -> None:
        self._per, self.clock = per, clock
        day = clock.at(first).toordinal() if clock else 0
        self._midnight = (day - date(1970, 1, 1).toordinal()) * 86_400

    def around(self, time: float) -> tuple[float, float]:
        """Return the start and the end of the period that holds `time`."""
        lead = self._lead(time)
        index = math.floor((time + lead + _HAIR) / self._per)
        start, end = (self._when_shown(each * self._per, lead) for each in (index, index + 1))
        return round(start, 6), round(end, 6)

    def _lead(self, time: float) -> float:
        """Return by how much the seconds that the clock shows since the first midnight exceed `time`."""
        if self.clock is None:
            return 0
        offset = self.clock.at(time).utcoffset() or timedelta()
        return round(self.clock.origin - self._midnight + offset.total_seconds(), 5)

    def _when_shown(self, shown: float, lead: float) -> float:
        """Return when the clock shows a period's bound, given its `lead` inside the period."""
        time = shown - lead
        if self._per > _LONGEST:
            return time
        change = round(self._lead(time) - lead)
        if change % self._per and round(self._lead(time - change) - lead) == change:
            return time - change
        return time
