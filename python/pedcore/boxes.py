"""Geometry of boxes, which are rows of x, y, width and height: their overlap, and matching them to true ones."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcore import _core

#: Width over height of a standing person in the Caltech benchmark.
PEDESTRIAN_ASPECT = 0.41
#: What `match_images` gives a detection that claims nobody.
WRONG, IGNORED = -1, -2


class BoxesByImage(NamedTuple):
    """The boxes of many images: image ``i`` has the rows ``starts[i]:starts[i + 1]`` of `xywh`."""

    starts: NDArray[np.int64]
    xywh: NDArray[np.float64]

    @classmethod
    def join(cls, boxes: Sequence[NDArray[np.float64]]) -> BoxesByImage:
        """Join an (N, 4) array for each image."""
        return cls(np.cumsum([0, *map(len, boxes)], dtype=np.int64), np.concatenate([np.empty((0, 4)), *boxes]))

    @property
    def image(self) -> NDArray[np.intp]:
        """The image of each row."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def where(self, keep: NDArray[np.bool_]) -> BoxesByImage:
        """Return the rows that are marked in `keep`."""
        return BoxesByImage(np.concatenate([[0], np.cumsum(keep)])[self.starts], self.xywh[keep])


def areas(xywh: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the area of each box."""
    return xywh[..., 2] * xywh[..., 3]


def shared_areas(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (N, M) areas that each of the N boxes `a` shares with each of the M boxes `b`."""
    (ax, ay, aw, ah), (bx, by, bw, bh) = a.T[:, :, None], b.T
    across = np.minimum(ax + aw, bx + bw) - np.maximum(ax, bx)
    down = np.minimum(ay + ah, by + bh) - np.maximum(ay, by)
    return np.asarray(np.maximum(across, 0) * np.maximum(down, 0))


def overlaps(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the (N, M) intersections over union, which are 0 for two boxes with no area."""
    shared = shared_areas(a, b)
    return np.asarray(shared / np.maximum(areas(a)[:, None] + areas(b) - shared, np.finfo(float).tiny))


def standardise(xywh: NDArray[np.float64], aspect: float | None) -> NDArray[np.float64]:
    """Give boxes the width ``aspect * height``, about their centres. With None, leave them as they are."""
    if aspect is None:
        return xywh
    out = xywh.astype(np.float64)
    out[:, 2] = aspect * xywh[:, 3]
    out[:, 0] += (xywh[:, 2] - out[:, 2]) / 2
    return out


def match_images(
    detections: BoxesByImage,
    scores: NDArray[np.float64],
    people: BoxesByImage,
    ignore: BoxesByImage,
    least_overlaps: Iterable[float],
    *,
    aspect: float | None = None,
    most_detections: int | None = None,
    closest_only: bool = False,
) -> NDArray[np.int32]:
    """Return, for each overlap and detection, the claimed person's place in its image, or `WRONG` or `IGNORED`.

    The rules are those of ``cpp/evaluation/matching.hpp``.
    """
    return _core.match_detections(
        (detections.starts, standardise(detections.xywh, aspect)),
        scores,
        (people.starts, standardise(people.xywh, aspect)),
        ignore,
        list(least_overlaps),
        most_detections,
        closest_only,
    )
