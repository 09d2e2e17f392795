"""One person's way past the lines and zones: where their feet are, and when they have surely crossed."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pedcore.analytics.shapes import BORDER, Point, Shape, Zone

_MARGIN = 0.15  # How far past a line someone must get, in their own heights,
_SETTLING = 0.15  # and how many seconds after they were last on the other side.
_SHRINKING = 0.3  # The most heights a second by which someone seems to shrink as they walk away.
_CUT = 0.02  # Heights from the bottom of the picture, within which a box may be cut by it.
_NEAR_EDGE = 0.1  # Heights from an edge, within which a detector may lose someone.
_COURSE = 0.5  # Seconds over which someone's speed and direction are measured.
_UNSEEN = 2.0  # The most seconds that someone's feet are in the picture before they are found, or after they are lost.


class _Footprint(NamedTuple):
    """Someone's box in one frame, and where they stand."""

    time: float
    box: list[float]
    feet: Point


class Step(NamedTuple):
    """Someone went in or out at a `shape`, by its index. After a zone's exit, `since` is when they had entered."""

    shape: int
    inward: bool
    time: float
    since: float | None = None


@dataclass(slots=True)
class _Standing:
    """Where someone stands to one line or zone."""

    counted: bool  # On the inner side, as far as the counts know.
    seen: bool  # On the inner side, by their last box.
    since: float  # When they came to that side,
    left: float = -math.inf  # when they were last on the other one,
    through: bool = True  # and whether they came between the ends of the line.
    was_clear: bool = False
    entered: float = -math.inf
    outside: _Footprint | None = None  # Their last sure place outside a zone,
    touched: float | None = None  # and when their way first met it after that.


class Walk:
    """Follows one track. It gives no steps until it is `confirmed`, and then also those that it took before.

    Someone who is first or last seen at an edge of the picture, unless `there_already`, came from it or went to it.
    """

    def __init__(
        self, shapes: Sequence[Shape], size: tuple[int, int], time: float, box: list[float], *, there_already: bool
    ) -> None:
        self._shapes, self._size, self._arriving, self.confirmed = shapes, size, not there_already, False
        self.first = self.last = _Footprint(time, box, self._feet(box, None, time))
        self._marks = deque([self.first], maxlen=2)
        self._standings = []
        for shape in shapes:
            inside, is_zone = shape.distance(self.first.feet) > 0, isinstance(shape, Zone)
            outside = self.first if is_zone and not inside else None
            self._standings.append(_Standing(inside and not is_zone, inside, time, outside=outside))

    @property
    def zones(self) -> list[int]:
        """The indices of the zones that they were last seen in."""
        return [i for i, shape in enumerate(self._shapes) if self._standings[i].seen and isinstance(shape, Zone)]

    def was_in(self, index: int) -> bool:
        """Tell whether they were in that zone at the sighting before the last, too."""
        return self._standings[index].since < self.last.time

    def is_at(self, box: list[float]) -> bool:
        """Tell whether a box is where they were last seen."""
        return math.dist(self._feet(box, None, 0), self.last.feet) < _MARGIN * box[3]

    def see(self, time: float, box: list[float], step: float) -> Iterator[Step]:
        """Take their next box, from frames that come `step` seconds apart."""
        yield from self._move(_Footprint(time, box, self._feet(box, self.last, time)))
        if time - self._marks[-1].time >= _COURSE:
            self._marks.append(self.last)
        if self.confirmed and time - self.first.time >= _COURSE:
            yield from self._arrive(step)

    def confirm(self) -> Iterator[Step]:
        """Learn that the track is a person."""
        if not self.confirmed:
            self.confirmed = True
            for index, standing in enumerate(self._standings):
                if standing.left == -math.inf:  # They came into view where they are.
                    yield from self._count(index)

    def end(self, step: float, *, gone: bool) -> Iterator[Step]:
        """Give the last steps, which were too short to be sure of, and the exits of someone who is `gone`."""
        if not self.confirmed:
            return
        yield from self._arrive(step)
        if gone and (edge := self._edge_ahead(self._marks[0], self.last, step)):
            yield from self._move(self.last._replace(feet=edge))
        for index, (shape, standing) in enumerate(zip(self._shapes, self._standings, strict=True)):
            if standing.was_clear:
                yield from self._count(index)
                yield from self._pass(index)
            if gone and isinstance(shape, Zone) and standing.counted:  # They stayed for as long as their last frame.
                yield Step(index, False, self.last.time, standing.entered - step)

    def _move(self, now: _Footprint) -> Iterator[Step]:
        before, self.last = self.last, now
        for index, (shape, standing) in enumerate(zip(self._shapes, self._standings, strict=True)):
            distance = shape.distance(now.feet)
            if (distance > 0) != standing.seen:
                standing.seen, standing.since, standing.left = distance > 0, now.time, before.time
                standing.through = isinstance(shape, Zone) or shape.cuts(before.feet, now.feet)
            if standing.outside and standing.touched is None:
                near = -distance < math.dist(before.feet, now.feet)
                if standing.seen or (near and shape.cuts(before.feet, now.feet)):
                    standing.touched = now.time
            if not self._is_clear(shape, distance, _MARGIN * now.box[3]):
                continue
            standing.was_clear = True
            if self.confirmed and now.time - standing.left >= _SETTLING:
                yield from self._count(index)
                if standing.touched is not None and now.time - standing.touched >= _SETTLING:
                    yield from self._pass(index)
            if isinstance(shape, Zone) and not (standing.seen or standing.counted) and standing.touched is None:
                standing.outside = now

    def _is_clear(self, shape: Shape, distance: float, margin: float) -> bool:
        """Tell whether they are past a shape by `margin`, or by half the room that it and the picture's edge leave."""
        if abs(distance) >= (min(margin, shape.depth / 2) if distance > 0 else margin):
            return True
        x, y = self.last.feet
        around = itertools.product((x - margin, x + margin), (y - margin, y + margin))
        room = max(math.copysign(1, distance) * shape.distance(self._within(point)) for point in around)
        return 0 < room <= 2 * abs(distance)

    def _count(self, index: int) -> Iterator[Step]:
        """Bring the counts into line with the side that they were last seen on."""
        standing = self._standings[index]
        if standing.counted != standing.seen and standing.through:
            leaves_zone = isinstance(self._shapes[index], Zone) and not standing.seen
            yield Step(index, standing.seen, standing.since, standing.entered if leaves_zone else None)
            standing.entered, standing.outside, standing.touched = standing.since, None, None
        standing.counted = standing.seen

    def _pass(self, index: int) -> Iterator[Step]:
        """Count a way right through a zone, in which they were seen too briefly or not at all."""
        standing = self._standings[index]
        if standing.outside and standing.touched is not None and not standing.seen:
            yield from self._passage(index, standing.outside, self.last, standing.touched)
            standing.outside, standing.touched = self.last, None

    def _passage(self, index: int, start: _Footprint, end: _Footprint, time: float) -> Iterator[Step]:
        zone = self._shapes[index]
        assert isinstance(zone, Zone)
        if share := zone.share_of(start.feet, end.feet, min(_MARGIN * end.box[3], zone.depth / 2)):
            yield Step(index, True, time)
            yield Step(index, False, time, time - share * (end.time - start.time))

    def _arrive(self, step: float) -> Iterator[Step]:
        """Count, once, the way from the edge to where they were first seen."""
        arriving, self._arriving, first = self._arriving, False, self.first
        if not arriving or not (edge := self._edge_ahead(self.last, first, step)):
            return
        for index, (shape, standing) in enumerate(zip(self._shapes, self._standings, strict=True)):
            inside = shape.distance(first.feet) > 0
            if isinstance(shape, Zone):
                if not inside or (not standing.seen and standing.entered == -math.inf):  # or they left it unconfirmed
                    start = _Footprint(first.time - step, first.box, edge)
                    yield from self._passage(index, start, self.last if inside else first, first.time)
            elif (shape.distance(edge) > 0) != inside and standing.counted == inside and shape.cuts(edge, first.feet):
                standing.counted = not inside

    def _edge_ahead(self, start: _Footprint, end: _Footprint, step: float) -> Point | None:
        """Return where a course from `start` to `end` takes their feet out of the picture, if `end` is at that edge."""
        if not (seconds := abs(end.time - start.time)):
            return None
        velocity = [(b - a) / seconds for a, b in zip(start.feet, end.feet, strict=True)]
        waits = []
        for axis, speed in enumerate(velocity):
            side, place, low = self._size[axis], end.feet[axis], end.box[axis]
            gap, way = (side - low - end.box[axis + 2], side - BORDER - place) if speed > 0 else (low, place - BORDER)
            if gap < _NEAR_EDGE * end.box[3] + abs(speed) * step and 0 < way < abs(speed) * max(_UNSEEN, step):
                waits.append(way / abs(speed))
        if not waits:
            return None
        return self._within((end.feet[0] + velocity[0] * min(waits), end.feet[1] + velocity[1] * min(waits)))

    def _feet(self, box: list[float], before: _Footprint | None, time: float) -> Point:
        """Return where someone stands. Their feet rise no faster than their head, so hidden legs do not move them."""
        left, top, width, height = box
        y = math.inf if top + (1 + _CUT) * height > self._size[1] else top + height
        if before is not None and top > BORDER:
            y = max(y, before.feet[1] + min(top - before.box[1], 0) - _SHRINKING * height * (time - before.time))
        return self._within((left + width / 2, y))

    def _within(self, point: Point) -> Point:
        return min(max(point[0], BORDER), self._size[0] - BORDER), min(max(point[1], BORDER), self._size[1] - BORDER)
