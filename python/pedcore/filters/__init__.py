"""Filters that discard windows before the model sees them."""

from __future__ import annotations

from typing import TypeAlias

from numpy.typing import ArrayLike

from pedcore.filters.base import Filter

__all__ = ["Filter", "FilterLike", "resolve_filter"]

FilterLike: TypeAlias = "Filter | None"


def resolve_filter(filter: FilterLike, roi: ArrayLike | None = None) -> Filter | None:
    """Turn a detector's `filter` and `roi` options into one filter, or None if every window is kept."""
    if roi is not None or not (filter is None or isinstance(filter, Filter)):
        raise TypeError("pass a Filter, and no roi")
    return filter
