"""Filters that discard windows before the model sees them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeAlias

from numpy.typing import ArrayLike

from pedcore.filters.base import All, Filter, ScoredFilter
from pedcore.filters.cues import Entropy, Magnitude, Saliency
from pedcore.filters.custom import Custom, LevelView
from pedcore.filters.motion import Motion
from pedcore.filters.region import Region
from pedcore.filters.sampling import Random, sample_size

__all__ = [
    "NAMES",
    "All",
    "Custom",
    "Entropy",
    "Filter",
    "FilterLike",
    "LevelView",
    "Magnitude",
    "Motion",
    "Random",
    "Region",
    "Saliency",
    "ScoredFilter",
    "resolve_filter",
    "sample_size",
]

FilterLike: TypeAlias = "str | Filter | Sequence[str | Filter] | None"

_KINDS: dict[str, Callable[[], Filter]] = {
    "entropy": Entropy,
    "magnitude": Magnitude,
    "random": Random,
    "saliency": Saliency,
    "motion": Motion,
}
NAMES = tuple(_KINDS)


def resolve_filter(filter: FilterLike, roi: ArrayLike | None = None) -> Filter | None:
    """Turn a detector's `filter` and `roi` options into one filter, or None if every window is kept."""
    given = [] if filter is None else filter if isinstance(filter, list | tuple) else [filter]
    filters = [_one_filter(item) for item in given]
    if roi is not None:
        filters.append(Region(roi))
    return All(filters) if len(filters) > 1 else next(iter(filters), None)


def _one_filter(filter: object) -> Filter:
    if isinstance(filter, Filter):
        return filter
    if isinstance(filter, str):
        return _named(filter)
    if isinstance(filter, type) and issubclass(filter, Filter):
        raise TypeError(f"filter is the class {filter.__name__}; pass an object of it, as in {filter.__name__}()")
    if callable(filter):
        raise TypeError("filter is a function; pass pedcore.filters.Custom(function)")
    raise TypeError(f"filter is {filter!r}; pass a name, an object of pedcore.filters, a list of those, or None")


@cache
def _named(name: str) -> Filter:
    if name not in _KINDS:
        raise ValueError(f"filter is {name!r}; pass one of {', '.join(map(repr, NAMES))}")
    return _KINDS[name]()
