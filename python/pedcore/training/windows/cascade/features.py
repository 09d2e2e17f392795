"""The planes of a channel descriptor, their mirror images, and the features of them that a tree may test."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

CHANNELS, BLURS = 10, 3


def as_planes(samples: NDArray[np.uint8], cells: tuple[int, int]) -> NDArray[np.uint8]:
    """View descriptors of a window that is `cells` wide and high as (N, planes, rows, columns)."""
    return samples.reshape(len(samples), BLURS * CHANNELS, cells[1], cells[0])


def mirror_planes(planes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the planes that take the place of these in a mirror image, where 30 degrees becomes 150."""
    channel = planes % CHANNELS
    return np.where(channel > 4, planes + 14 - 2 * channel, planes)


def with_mirror_images(samples: NDArray[np.uint8], cells: tuple[int, int], count: int) -> NDArray[np.uint8]:
    """Return the descriptors, followed by those of the mirror images of the first `count`."""
    grids = as_planes(samples, cells)
    both = np.empty((len(grids) + min(count, len(grids)), *grids.shape[1:]), np.uint8)
    both[: len(grids)] = grids
    for plane, source in enumerate(mirror_planes(np.arange(BLURS * CHANNELS))):
        both[len(grids) :, plane] = grids[:count, source, :, ::-1]
    return both.reshape(len(both), -1)


def draw_pairs(
    cells: tuple[int, int], count: int, rng: np.random.Generator
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Draw `count` differences within a plane, as pairs of descriptor indices. The second is -1 for a single value."""
    width, height = cells
    blur, channel = rng.integers(BLURS, size=count), rng.integers(CHANNELS, size=count)
    x, y = rng.integers(width, size=count), rng.integers(height, size=count)
    # Near pairs act as edge filters as wide as the blur. Pairs in one row compare the body with its sides.
    reach = np.array([1, 2, 4])[blur]
    kind = rng.choice(["single", "near", "row", "far"], size=count, p=[0.3, 0.4, 0.15, 0.15])
    other_x = np.where(kind == "near", x + rng.integers(-reach, reach + 1), rng.integers(width, size=count))
    other_y = y + np.select(
        [kind == "near", kind == "far"], [rng.integers(-reach, reach + 1), rng.integers(-8, 9, count)]
    )
    first = (blur * CHANNELS + channel) * height * width
    plus = first + y * width + x
    minus = first + other_y.clip(0, height - 1) * width + other_x.clip(0, width - 1)
    return plus.astype(np.int32), np.where((kind == "single") | (minus == plus), -1, minus).astype(np.int32)
