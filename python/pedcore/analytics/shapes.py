"""Lines and zones, and where a point stands to them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pedcore._progress import warn

Point: TypeAlias = tuple[float, float]
Edge: TypeAlias = tuple[Point, Point]
ShapesLike: TypeAlias = Mapping[str, ArrayLike] | Iterable[ArrayLike]

#: Pixels from the picture's border that count as on it, as people type 575 for a height of 576.
BORDER = 1.5
_FARTHEST = 1e6


class Line:
    """A line segment. Its inner side is on the left of someone who goes from `points[0]` to `points[1]`."""

    depth = math.inf

    def __init__(self, name: str, points: ArrayLike) -> None:
        self.name, self.points = name, _points(f"line {name!r}", points)
        if len(self.points) != 2:
            raise ValueError(f"line {name!r} has {len(self.points)} points; pass its two ends, as x1, y1, x2, y2")
        (x1, y1), (x2, y2) = self.points
        if not (length := math.hypot(x2 - x1, y2 - y1)):
            raise ValueError(f"line {name!r} starts where it ends; pass two different points")
        self.inward = (y2 - y1) / length, (x1 - x2) / length

    def fit(self, size: tuple[int, int]) -> None:
        """Refuse a picture that this line does not lie in."""
        _check_fit(f"line {self.name!r}", self.points, size, _enters((self.points[0], self.points[1]), size))

    def distance(self, point: Point) -> float:
        """Return the distance from the line, which is positive on its inner side."""
        x, y = self.points[0]
        return (point[0] - x) * self.inward[0] + (point[1] - y) * self.inward[1]

    def cuts(self, start: Point, end: Point) -> bool:
        """Tell whether a step from one side to the other passes between the line's ends."""
        return _turn(start, end, self.points[0]) * _turn(start, end, self.points[1]) <= 0


class Zone:
    """A polygon, or a box (x, y, width, height)."""

    def __init__(self, name: str, points: ArrayLike) -> None:
        self.name, self.points = name, _points(f"zone {name!r}", points)
        if len(self.points) == 2 and np.ndim(points) == 1:
            (x, y), (width, height) = self.points
            if min(width, height) <= 0:
                raise ValueError(f"zone {name!r} is {width:g} wide and {height:g} high; pass sizes over 0")
            self.points = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
        if len(self.points) < 3:
            raise ValueError(f"zone {name!r} is neither x, y, width, height nor three or more corners")
        self._edges = self._walls = list(zip(self.points, self.points[1:] + self.points[:1], strict=True))
        if any(_cross(one, other) for one in self._edges for other in self._edges):
            raise ValueError(f"zone {name!r} has sides that cross; list its corners in order, going round it")
        if not (area := abs(sum(_turn(self.points[0], *edge) for edge in self._edges)) / 2):
            raise ValueError(f"zone {name!r} has all its corners on one line; pass a shape with an inside")
        #: How far inside one can surely get.
        self.depth = area / sum(math.dist(*edge) for edge in self._edges)

    def fit(self, size: tuple[int, int]) -> None:
        """Refuse a picture that this zone does not lie in. Nobody steps over a side that is on the picture's border."""
        self._walls = [edge for edge in self._edges if _enters(edge, size)]
        seen = bool(self._walls) or self.distance((size[0] / 2, size[1] / 2)) > 0
        _check_fit(f"zone {self.name!r}", self.points, size, seen)

    def distance(self, point: Point) -> float:
        """Return the distance from the outline, which is positive inside."""
        x, y = point
        inside = False
        for (x1, y1), (x2, y2) in self._edges:
            inside ^= (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1)
        nearest = min((_distance(point, wall) for wall in self._walls), default=math.inf)
        return nearest if inside else -nearest

    def cuts(self, start: Point, end: Point) -> bool:
        """Tell whether a step meets the outline."""
        return bool(self._cuts_along(start, end))

    def share_of(self, start: Point, end: Point, depth: float) -> float:
        """Return the share of a straight way that is in the zone, but for stretches that do not get `depth` into it."""
        share = 0.0
        for low, high in itertools.pairwise([0, *sorted(self._cuts_along(start, end)), 1]):
            x, y = (a + (b - a) * (low + high) / 2 for a, b in zip(start, end, strict=True))
            if self.distance((x, y)) >= depth:
                share += high - low
        return share

    def _cuts_along(self, start: Point, end: Point) -> list[float]:
        """Return where a step meets the outline, from 0 at its start to 1 at its end."""
        cuts = []
        for a, b in self._edges:
            before, after = _turn(a, b, start), _turn(a, b, end)
            if (before > 0) != (after > 0) and _turn(start, end, a) * _turn(start, end, b) <= 0:
                cuts.append(before / (before - after))
        return cuts


Shape: TypeAlias = Line | Zone


def shapes_of(lines: ShapesLike, zones: ShapesLike) -> list[Shape]:
    """Make the lines and then the zones, and name those that have no name."""
    shapes: list[Shape] = [Line(*named) for named in _named("line", lines)]
    shapes += [Zone(*named) for named in _named("zone", zones)]
    names = [shape.name for shape in shapes]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two lines or zones are named {twice[0]!r}; give each a name of its own")
    return shapes


def at_edge(xywh: list[float], size: tuple[int, int]) -> bool:
    """Tell whether the picture's edge may cut a box."""
    x, y, width, height = xywh
    return min(x, y, size[0] - x - width, size[1] - y - height) < max(2 * BORDER, 0.02 * height)


def _named(kind: str, shapes: ShapesLike) -> list[tuple[str, ArrayLike]]:
    if isinstance(shapes, Mapping):
        return [(str(name), points) for name, points in shapes.items()]
    named = [(f"{kind}{number}", points) for number, points in enumerate(shapes, 1)]
    if any(np.isscalar(points) for _, points in named):
        raise TypeError(f"{kind}s is {shapes!r:.80}; pass a list of {kind}s, or a dict of them by name")
    return named


def _points(what: str, points: ArrayLike) -> list[Point]:
    try:
        pairs = np.asarray(points, np.float64).reshape(-1, 2)
    except (TypeError, ValueError):
        raise ValueError(f"{what} is {points!r:.80}; pass pairs of x and y") from None
    if not (np.abs(pairs) <= _FARTHEST).all():
        raise ValueError(f"{what} holds {np.abs(pairs).max():g}; pass coordinates in pixels")
    if pairs.any() and np.abs(pairs).max() <= 1:
        raise ValueError(
            f"{what} is no larger than one pixel; pass coordinates in pixels, not as shares of the picture"
        )
    return [(x, y) for x, y in pairs.tolist()]


def _check_fit(what: str, points: list[Point], size: tuple[int, int], seen: bool) -> None:
    width, height = size
    if not seen:
        raise ValueError(f"{what} lies outside the picture, or along its edge; the picture is {width}x{height} pixels")
    if not all(-BORDER <= x <= width + BORDER and -BORDER <= y <= height + BORDER for x, y in points):
        warn(f"{what} reaches outside the picture, which is {width}x{height} pixels")


def _enters(edge: Edge, size: tuple[int, int]) -> bool:
    """Tell whether some of `edge` is in the picture, and not on its border."""
    right, bottom = size[0] - BORDER, size[1] - BORDER
    diagonals = ((BORDER, BORDER), (right, bottom)), ((BORDER, bottom), (right, BORDER))
    return any(BORDER < x < right and BORDER < y < bottom for x, y in edge) or any(_cross(edge, d) for d in diagonals)


def _turn(a: Point, b: Point, c: Point) -> float:
    """Return twice the signed area of a triangle."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _cross(one: Edge, other: Edge) -> bool:
    return _turn(*one, other[0]) * _turn(*one, other[1]) < 0 and _turn(*other, one[0]) * _turn(*other, one[1]) < 0


def _distance(point: Point, edge: Edge) -> float:
    (x, y), ((x1, y1), (x2, y2)) = point, edge
    across, down = x2 - x1, y2 - y1
    along = min(max(((x - x1) * across + (y - y1) * down) / (across * across + down * down or 1), 0), 1)
    return math.hypot(x - x1 - along * across, y - y1 - along * down)
