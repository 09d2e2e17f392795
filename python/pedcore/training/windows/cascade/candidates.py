"""The features that a tree may test: single values of a channel descriptor, and differences within one plane."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from pedcore.training.windows.cascade.planes import BLURS, CHANNELS


def draw_pairs(
    cells: tuple[int, int], count: int, rng: np.random.Generator
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Draw `count` pairs of descriptor indices. The second is -1 for a single value."""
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
