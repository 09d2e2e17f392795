"""Many filters on one image, for the price of few."""

from __future__ import annotations

from collections.abc import Hashable
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from pedcore.filters import Custom, Entropy, Filter, Magnitude, Random, Saliency, ScoredFilter
from pedcore.grid import Scan
from pedcore.study.plan import parts_of

# A subclass may have its own `keep`, so it is asked each time.
_PLAIN_THRESHOLDS = (Entropy, Magnitude, Saliency, Random, Custom)


class Masks:
    """Says which windows of one scan a filter keeps. Filters that differ only in threshold share their scores."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        # Each entry holds on to its filter, which keeps the ids in its key from being used again.
        self._scores: dict[Hashable, tuple[Filter, NDArray[np.float32]]] = {}

    def of(self, filter: Filter) -> NDArray[np.bool_]:
        """Return ``filter.keep(scan)``."""
        return reduce(np.logical_and, map(self._of_one, parts_of(filter)))

    def _of_one(self, filter: Filter) -> NDArray[np.bool_]:
        moves_windows = isinstance(filter, Random) and filter.regression
        if not isinstance(filter, ScoredFilter) or type(filter) not in _PLAIN_THRESHOLDS or moves_windows:
            return filter.keep(self.scan)
        settings = (id(value) for name, value in vars(filter).items() if name not in ("threshold", "discard"))
        key = (type(filter), isinstance(filter, Custom) and filter.discard is None, *settings)
        if key not in self._scores:
            self._scores[key] = filter, filter.scores(self.scan)
        return self._scores[key][1] >= np.float32(filter.threshold)
