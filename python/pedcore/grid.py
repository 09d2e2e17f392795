"""Where a model looks on an image: the geometry that filters and models share."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore._checks import number

MAX_ENLARGEMENT = 8
#: A box as x, y, width and height.
Bounds = tuple[float, float, float, float]


@dataclass(frozen=True)
class Grid:
    """The anchors at which a model may find someone, numbered by level, then row, then column. It holds no pixels.

    Attributes
    ----------
    size, least_size : (width, height)
        Of the image, and of the smallest copy of it that the model can work from.
    pyramid : Pyramid
        The levels, and the window of each anchor.
    box : (x, y, width, height)
        An anchor's nominal box, inside its window.
    family : str
        Of the model. Filters keep their thresholds under it.
    search : Search
        What laid it out.
    reach : float
        How far the centre of a detection may lie from its anchor's, in heights of the nominal box; 0 if it is that box.
    """

    size: tuple[int, int]
    least_size: tuple[int, int]
    pyramid: _core.Pyramid
    box: tuple[float, float, float, float]
    family: str
    search: Search
    reach: float = 0

    def __len__(self) -> int:
        return self.pyramid.windows

    def boxes(self, anchors: ArrayLike) -> NDArray[np.float64]:
        """Return the unclipped nominal box of each anchor, as x, y, width, height in the image."""
        return self.pyramid.boxes(anchors, self.size, self.box)

    def windows(self, anchors: ArrayLike) -> NDArray[np.float64]:
        """Return the whole, unclipped window of each anchor, likewise."""
        return self.pyramid.boxes(anchors, self.size, (0, 0, *self.pyramid.window))


@dataclass(frozen=True)
class Search(ABC):
    """The heights that are sought, with whatever else decides a model's grids. Equal searches give equal grids."""

    min_height: float | None
    max_height: float | None

    @lru_cache(maxsize=64)  # noqa: B019
    def grid(self, size: tuple[int, int]) -> Grid:
        """Return the grid on an image of `size`, or refuse one that would pass a limit."""
        return self._lay_out(size)

    @property
    def scale(self) -> float | None:
        """The factor from level to level, where that can be chosen."""
        return None

    def admits(self, xywh: NDArray[np.float64]) -> NDArray[np.bool_] | bool:
        """Mark the boxes whose heights were sought. A grid of nominal boxes holds no others."""
        return True

    @abstractmethod
    def _lay_out(self, size: tuple[int, int]) -> Grid: ...

    def _check_heights(self, unzoomed: float) -> None:
        """Raise unless the heights suit a model that needs no enlargement for a `min_height` of `unzoomed`."""
        least = unzoomed / MAX_ENLARGEMENT
        if self.min_height is not None and number("min_height", self.min_height) < least:
            raise ValueError(
                f"min_height is {self.min_height}, and the limit is to enlarge an image {MAX_ENLARGEMENT} times; "
                f"pass at least {math.ceil(least)}"
            )
        if self.max_height is not None and number("max_height", self.max_height, 1) < (self.min_height or 0):
            raise ValueError(f"max_height is {self.max_height}; pass at least min_height, which is {self.min_height}")
        for name in ("min_height", "max_height"):
            # A narrow NumPy float would round the levels, and the cache would then hand them to every equal height.
            if getattr(self, name) is not None:
                object.__setattr__(self, name, float(getattr(self, name)))


class Scan(NamedTuple):
    """One image, perhaps shrunk towards the grid's `least_size`, with its grid."""

    image: _core.Image
    grid: Grid
    threads: int


class RawDetections(NamedTuple):
    """The anchors at which a model reached a floor, with their own boxes and raw scores.

    `scoring_share` is the part of the time that did not go to features, and `fresh_share` the part of the work that
    could not be reused from an earlier frame.
    """

    anchors: NDArray[np.int64]
    xywh: NDArray[np.float64]
    scores: NDArray[np.float64]
    scoring_share: float = 1.0
    fresh_share: float = 1.0

    def where(self, keep: NDArray[np.bool_] | NDArray[np.intp]) -> RawDetections:
        """Return some of them."""
        return self._replace(anchors=self.anchors[keep], xywh=self.xywh[keep], scores=self.scores[keep])
