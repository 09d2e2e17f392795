"""The upright box around each kind of shape that labelling tools draw."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

from pedcore.io.labels.annotation import Label
from pedcore.io.parsing.rows import MAX_COORDINATE

Box: TypeAlias = tuple[float, ...]
#: For a point or a line. It is left out with a warning, as any box without area is.
NO_BOX: Box = (0.0, 0.0, 0.0, 0.0)
_IGNORE_FLAGS = {"ignore", "ignored", "difficult", "iscrowd", "is_crowd"}


def bounds(points: Iterable[Iterable[Any]]) -> Box:
    """Return the box around pairs of x and y."""
    pairs = [(float(x), float(y)) for x, y in points]
    if not pairs or not all(abs(value) < MAX_COORDINATE for pair in pairs for value in pair):
        raise ValueError(f"a shape needs points of two finite numbers, each under {MAX_COORDINATE:.0e}")
    xs, ys = zip(*pairs, strict=True)
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def rectangle(xywh: Iterable[Any], degrees: Any = 0, pivot: tuple[float, float] | None = None) -> Box:
    """Return the box around a rectangle that is turned clockwise about `pivot`, by default its centre."""
    x, y, width, height = map(float, xywh)
    corners = [(x, y), (x + width, y), (x, y + height), (x + width, y + height)]
    if angle := math.radians(float(degrees or 0)):
        px, py = pivot or (x + width / 2, y + height / 2)
        cos, sin = math.cos(angle), math.sin(angle)
        corners = [(px + (a - px) * cos - (b - py) * sin, py + (a - px) * sin + (b - py) * cos) for a, b in corners]
    return bounds(corners)


def ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: Any = 0) -> Box:
    """Return the box around an ellipse with its centre at `x`, `y`."""
    angle = math.radians(float(degrees or 0))
    cos, sin = math.cos(angle), math.sin(angle)
    across, down = math.hypot(radius_x * cos, radius_y * sin), math.hypot(radius_x * sin, radius_y * cos)
    return bounds([(x - across, y - down), (x + across, y + down)])


def flagged(attributes: Mapping[str, Any]) -> bool:
    """Tell whether a shape's attributes make it an ignore region."""
    return any(key.lower() in _IGNORE_FLAGS and str(on).lower() in ("1", "true") for key, on in attributes.items())


def join_parts(shapes: Iterable[tuple[Label, Hashable | None]]) -> list[Label]:
    """Give one label to the outlines of a class that share a group, such as the two sides of someone behind a post."""
    joined: dict[Hashable, Label] = {}
    for place, (label, group) in enumerate(shapes):
        key = place if group is None else (label.category, group)
        if key in joined:
            boxes = label.xywh, joined[key].xywh
            label = label._replace(xywh=bounds(p for x, y, w, h in boxes for p in ((x, y), (x + w, y + h))))
        joined[key] = label
    return list(joined.values())
