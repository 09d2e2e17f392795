"""The planes of a channel descriptor, and how they change in a mirror image."""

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
