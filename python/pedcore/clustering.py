"""Merges the windows that fire on one person into one box."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TypeAlias

from pedcore.detections import Detections


class Clustering(ABC):
    """A way to merge boxes."""

    floor: float  # A detector gives it only the windows that score at least this, from 0 to 1.

    @abstractmethod
    def __call__(self, found: Detections) -> Detections:
        """Return new detections, with one box for each cluster."""


ClusteringLike: TypeAlias = "str | Clustering | None"


def resolve_clustering(clustering: ClusteringLike, *, voting: bool = True) -> Clustering | None:
    """Turn a detector's `clustering` option into an object. `voting` is the model's choice for "nms"."""
    if isinstance(clustering, str):
        raise ValueError(f"clustering is {clustering!r}; pass a Clustering or None")
    return clustering
