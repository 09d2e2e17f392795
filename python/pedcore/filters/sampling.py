"""The random filter."""

from __future__ import annotations

import math
from bisect import bisect_left
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import flag, number, whole_number
from pedcore.filters.base import ScoredFilter
from pedcore.filters.location import move_towards_people

if TYPE_CHECKING:
    from pedcore.grid import Grid, Scan

_DEFAULT_DISCARD = 0.5
_GOOD_WINDOWS, _GOOD_CELLS = 50, 8
# Bayer's dither matrix. Its cells from any rank up lie far apart: the upper half is a chessboard.
_DITHER = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]], np.uint8)
# Keeps the sum of a rank and a draw from being rounded up to the next rank.
_UNDER_ONE = np.float32(1 - 2**-20)


def sample_size(windows: int, good_windows: int, confidence: float) -> int:
    """Return how many windows to draw so that one of the good ones is among them: the Maximum Search Problem's bound.

    This is ``ceil(ln(1 - confidence) / ln(1 - good_windows / windows))``, and at most `windows`.

    Examples
    --------
    >>> sample_size(15_000, 50, 0.95)
    898
    """
    windows, good_windows = whole_number("windows", windows, 0), whole_number("good_windows", good_windows, 1)
    if number("confidence", confidence, 0, 1) == 1:
        return windows
    if good_windows >= windows:
        return min(windows, 1)
    return min(windows, math.ceil(math.log1p(-confidence) / math.log1p(-good_windows / windows)))


def _dithered_scores(scan: Scan, seed: int) -> NDArray[np.float32]:
    """Give the windows of every 4x4 block one score in each sixteenth of [0, 1), shifted at random on each level."""
    levels, windows, side = scan.grid.pyramid.levels, len(scan.grid), len(_DITHER)
    draws = _core.random_filter(windows + len(levels), seed, scan.threads)
    scores: NDArray[np.float32] = draws[:windows]
    if not windows:
        return scores
    grids = [level.grid for level in levels]
    most_columns, most_rows = map(max, zip(*grids, strict=True))
    pattern = np.tile(_DITHER, (most_rows // side + 2, most_columns // side + 2))
    shifts = [divmod(int(draw * _DITHER.size), side) for draw in draws[windows:].tolist()]
    ranks = [pattern[y : y + rows, x : x + columns] for (y, x), (columns, rows) in zip(shifts, grids, strict=True)]
    scores *= _UNDER_ONE
    scores += np.concatenate(ranks, axis=None)
    scores /= _DITHER.size
    return scores


class Random(ScoredFilter):
    """Keeps a random sample of the windows of all levels, without looking at the image.

    Parameters
    ----------
    threshold, discard : float, optional
        The share to drop, 0.5 by default. Scores are spread evenly from 0 to 1, so the two are the same.
    confidence : float, optional
        Instead, keep just enough windows to find any one person with this probability; see `sample_size`.
    good_windows : int, optional
        For `confidence`: how many windows would find a person. The default is 50, as so many overlap one by half at
        stride 8 and scale 1.15, but a real model fires on fewer. For the network it is 8.
    seed : int
        The same seed picks the same windows in every image of one size.
    exact : bool
        Draw exactly the kept share, rounded up, from all windows alike, as the filtering study does. Otherwise every
        4x4 block of windows keeps that share, evenly spaced, which loses fewer people. `confidence` implies it.
    regression : bool
        Move each kept window to where a linear model of its HOG expects a person (de Melo et al.). This takes longer
        than most models do, and `scores` describes the windows before the move.
    """

    def __init__(
        self,
        threshold: float | None = None,
        *,
        discard: float | None = None,
        confidence: float | None = None,
        good_windows: int | None = None,
        seed: int = 0,
        exact: bool = False,
        regression: bool = False,
    ) -> None:
        self.good_windows = None if good_windows is None else whole_number("good_windows", good_windows, 1)
        self.seed = whole_number("seed", seed, 0, 2**64 - 1)
        self.exact = flag("exact", exact) or confidence is not None
        self.regression = flag("regression", regression)
        self.confidence = None if confidence is None else number("confidence", confidence, 0, 1)
        if confidence is not None:
            if threshold is not None or discard is not None:
                raise ValueError("confidence sets how many windows are kept; pass it without threshold or discard")
            threshold = 0.5  # The sample's size depends on the image, and `scores` puts its edge here.
        elif threshold is None and discard is None:
            discard = _DEFAULT_DISCARD
        super().__init__(None if threshold is None else number("threshold", threshold, 0, 1), discard)

    def scores(self, scan: Scan) -> NDArray[np.float32]:
        if not self.exact:
            return _dithered_scores(scan, self.seed)
        draws = self._draw(scan)
        draws[draws.argsort(kind="stable")] = self._score_of_rank(np.arange(len(draws)), scan.grid)
        return draws

    def keep(self, scan: Scan) -> NDArray[np.bool_]:
        mask = self._keep_by_rank(scan) if self.exact else super().keep(scan)
        return move_towards_people(scan, mask) if self.regression else mask

    def _draw(self, scan: Scan) -> NDArray[np.float32]:
        return _core.random_filter(len(scan.grid), self.seed, scan.threads)

    def _score_of_rank(self, ranks: Any, grid: Grid) -> Any:
        """Return just under the share of windows that rank no higher; or for `confidence`, 1 inside the sample."""
        windows = len(grid)
        if self.confidence is not None:
            good = self.good_windows or (_GOOD_CELLS if grid.family == "network" else _GOOD_WINDOWS)
            return ranks >= windows - sample_size(windows, good, self.confidence)
        return np.nextafter(np.float32((ranks + 1) / max(windows, 1)), np.float32(0))

    def _keep_by_rank(self, scan: Scan) -> NDArray[np.bool_]:
        """Return ``scores >= threshold`` without a sort."""
        draws, windows, threshold = self._draw(scan), len(scan.grid), np.float32(self.threshold)
        dropped = bisect_left(range(windows), threshold, key=lambda rank: self._score_of_rank(rank, scan.grid))
        if dropped == windows:
            return np.zeros(windows, bool)
        edge = np.partition(draws, dropped)[dropped]
        mask: NDArray[np.bool_] = draws >= edge
        mask[np.flatnonzero(draws == edge)[: np.count_nonzero(mask) - (windows - dropped)]] = False
        return mask

    def with_discard(self, discard: float) -> Random:
        return Random(discard=discard, seed=self.seed, exact=self.exact, regression=self.regression)

    def _settings(self) -> dict[str, Any]:
        by_bound = {"confidence": self.confidence, "good_windows": self.good_windows}
        options = {name: getattr(self, name) for name in ("seed", "exact", "regression") if getattr(self, name)}
        return (super()._settings() if self.confidence is None else by_bound) | options
