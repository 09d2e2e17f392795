"""What every filter is."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pedcore._checks import SetOnce, number

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.grid import Bounds, Grid, Scan
    from pedcore.models import Model

Scored = TypeVar("Scored", bound="ScoredFilter")


class Filter(ABC):
    """Decides which anchors are worth scoring. The built-in filters can be pickled, and never change.

    Attributes
    ----------
    stateful : bool
        Whether, in a stream, it remembers earlier frames. Only then is `for_stream` called.
    """

    stateful: bool = False

    @abstractmethod
    def keep(self, scan: Scan) -> NDArray[np.bool_]:
        """Return one flag for each window of the scan, by its number."""

    def admits(self, grid: Grid, xywh: NDArray[np.float64]) -> NDArray[np.bool_] | bool:
        """Mark the people who may be reported, where that does not follow from their anchors."""
        return True

    def roi_bounds(self, grid: Grid) -> Bounds | None:
        """Return a box outside which `admits` refuses every centre, if there is one."""
        return None

    def for_stream(self, model: Model) -> tuple[Filter | None, Model]:
        """Return the filter and the model to use on the frames of one stream. Either may hold its memory."""
        return self, model

    def observe(self, scan: Scan, hits: NDArray[np.int64], found: Detections) -> None:  # noqa: B027
        """Learn which of the kept windows reached the detector's floor, and the people that they gave."""

    @property
    def name(self) -> str:
        """What reports call this filter."""
        return type(self).__name__.lower()


class ScoredFilter(SetOnce, Filter):
    """Gives each window a score, and keeps those that reach a threshold.

    Attributes
    ----------
    threshold : float
        The lowest score that is kept.
    discard : float or None
        The share of windows that the threshold was chosen to drop, if it was chosen that way.
    """

    threshold: float
    discard: float | None

    def __init__(self, threshold: float | None, discard: float | None) -> None:
        if threshold is not None and discard is not None:
            raise ValueError("threshold and discard each set the threshold; pass only one of them")
        self.discard = None if discard is None else number("discard", discard, 0, 1)
        if self.discard is None:
            limit = float(np.finfo(np.float32).max)
            self.threshold = number("threshold", number("threshold", threshold), -limit, limit)
        else:
            self.threshold = self._threshold_for(self.discard)

    @abstractmethod
    def scores(self, scan: Scan) -> NDArray[np.float32]:
        """Return one score for each window, by its number. `keep` is ``scores >= threshold``, in float32."""

    def keep(self, scan: Scan) -> NDArray[np.bool_]:
        return self.scores(scan) >= np.float32(self.threshold)

    def with_discard(self: Scored, discard: float) -> Scored:
        """Return a filter like this one that drops the share `discard`."""
        other = copy.copy(self)
        del other.threshold, other.discard
        ScoredFilter.__init__(other, None, number("discard", discard))
        return other

    def _threshold_for(self, discard: float) -> float:
        """Return the score that the share `discard` of windows is under. By default, scores are spread from 0 to 1."""
        return discard

    def _settings(self) -> dict[str, Any]:
        return {"threshold": self.threshold} if self.discard is None else {"discard": self.discard}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._settings().items())})"


class All(Filter):
    """Keeps the windows that every one of `filters` keeps. A list of filters becomes this."""

    def __init__(self, filters: Iterable[Filter]) -> None:
        self.filters = tuple(filters)
        if not self.filters or not all(isinstance(filter, Filter) for filter in self.filters):
            raise TypeError(f"filters is {self.filters!r}; pass one or more objects of pedcore.filters")
        self.stateful = any(filter.stateful for filter in self.filters)

    def keep(self, scan: Scan) -> NDArray[np.bool_]:
        mask = self.filters[0].keep(scan)
        for filter in self.filters[1:]:
            mask = mask & filter.keep(scan)
        return mask

    def admits(self, grid: Grid, xywh: NDArray[np.float64]) -> NDArray[np.bool_] | bool:
        return reduce(and_, (filter.admits(grid, xywh) for filter in self.filters))

    def roi_bounds(self, grid: Grid) -> Bounds | None:
        for filter in self.filters:
            if bounds := filter.roi_bounds(grid):
                return bounds
        return None

    def for_stream(self, model: Model) -> tuple[Filter | None, Model]:
        parts = []
        for filter in self.filters:
            part, model = filter.for_stream(model) if filter.stateful else (filter, model)
            parts += [part] if part else []
        return All(parts) if parts else None, model

    def observe(self, scan: Scan, hits: NDArray[np.int64], found: Detections) -> None:
        for filter in self.filters:
            filter.observe(scan, hits, found)

    @property
    def name(self) -> str:
        return "+".join(filter.name for filter in self.filters)

    def __repr__(self) -> str:
        return f"All({list(self.filters)!r})"
