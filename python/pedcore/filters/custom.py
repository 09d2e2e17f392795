"""Filters written in Python."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore.filters.base import ScoredFilter

if TYPE_CHECKING:
    from pedcore.grid import Scan


class LevelView:
    """One level of the pyramid and its grid of windows, as a `Custom` filter's function sees it.

    Attributes
    ----------
    shape : (rows, columns)
        Of the grid, and so of the scores.
    x, y : ndarray of int
        The left edge of each column of windows and the top edge of each row, in pixels of the level. Where a model
        lets windows reach past the image, the first are negative.
    size, window : (width, height)
        Of the level and of a window.
    scale : float
        Pixels of the image for each pixel of the level.
    """

    def __init__(self, scan: Scan, level: _core.Level) -> None:
        self._image = scan.image
        self.shape = level.grid[::-1]
        self.x, self.y = (level.origin[i] + level.stride[i] * np.arange(level.grid[i]) for i in (0, 1))
        self.size = level.size
        self.window = scan.grid.pyramid.window
        self.scale = scan.grid.size[1] / level.size[1]

    @cached_property
    def image(self) -> NDArray[np.uint8]:
        """The (height, width, 3) pixels, in the caller's channel order. A grey image has three equal channels."""
        pixels = self._image.resized(self.size).array()
        return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=2)

    @cached_property
    def grey(self) -> NDArray[np.uint8]:
        """The (height, width) grey pixels."""
        return self._image.grey().resized(self.size).array()

    def means(self, values: ArrayLike) -> NDArray[np.float64]:
        """Return each window's mean of a (height, width) array, over its part inside the level."""
        values = np.asarray(values)
        if values.shape != self.size[::-1]:
            raise ValueError(
                f"values has shape {values.shape}; pass one for each pixel of the level, {self.size[::-1]}"
            )
        means = values
        for starts, length in ((self.y, self.window[1]), (self.x, self.window[0])):
            begin, end = starts.clip(0, len(means) - 1), (starts + length).clip(1, len(means))
            sums = np.pad(means.cumsum(axis=0, dtype=np.float64), ((1, 0), (0, 0)))
            means = (sums[end] - sums[begin]).T / (end - begin)
        return means


class Custom(ScoredFilter):
    """Makes a filter of a Python function.

    Parameters
    ----------
    score : callable
        Takes a `LevelView`, and returns an array of its `shape` with a score or a flag for each window.
    threshold : float, optional
        The lowest score that is kept. The default, 0.5, keeps the flags that are true.
    discard : float, optional
        Instead, drop this share of each image's windows, lowest first. Windows that tie at the edge all stay.
        `scores` then gives the share of the image's windows that score no higher.
    name : str, optional
        What reports call the filter. By default, the function's name.

    Examples
    --------
    >>> not_too_dark = Custom(lambda level: level.means(level.grey), threshold=20)
    """

    def __init__(
        self,
        score: Callable[[LevelView], ArrayLike],
        threshold: float | None = None,
        *,
        discard: float | None = None,
        name: str | None = None,
    ) -> None:
        if not callable(score):
            raise TypeError(f"score is {score!r}; pass a function that scores the windows of one level")
        self.score = score
        self._name = name or str(getattr(score, "__name__", "custom")).replace("<lambda>", "custom")
        super().__init__(0.5 if threshold is None and discard is None else threshold, discard)

    @property
    def name(self) -> str:
        return self._name

    def scores(self, scan: Scan) -> NDArray[np.float32]:
        scores = np.empty(len(scan.grid), np.float32)
        for level in scan.grid.pyramid.levels:
            if level.windows:
                scores[level.first : level.first + level.windows] = self._score_level(LevelView(scan, level)).ravel()
        if self.discard is None:
            return scores
        _, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
        return np.asarray((counts.cumsum() - 0.5) / max(len(scores), 1), np.float32)[places]

    def _score_level(self, level: LevelView) -> NDArray[Any]:
        scores = np.asarray(self.score(level))
        if scores.dtype.kind not in "biuf":
            raise TypeError(f"filter {self.name!r} returned dtype {scores.dtype}; return an array of numbers or flags")
        if scores.shape != level.shape:
            raise ValueError(
                f"filter {self.name!r} returned shape {scores.shape}; return one score for each window, {level.shape}"
            )
        if np.isnan(scores).any():
            raise ValueError(f"filter {self.name!r} returned NaN; return a number for every window")
        return scores

    def _settings(self) -> dict[str, Any]:
        return {"name": self.name} | super()._settings()
