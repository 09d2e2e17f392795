"""Merges the windows that fire on one person into one box. Every method works on any detector's boxes."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import flag, number, whole_number
from pedcore.detections import Detections

__all__ = ["NAMES", "NMS", "Clustering", "ClusteringLike", "MeanShift", "Overlap"]

_Columns: TypeAlias = "tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]"


class Clustering(ABC):
    """A way to merge boxes. Subclass it to give a detector your own.

    Attributes
    ----------
    floor : float
        A detector gives it only the windows that score at least this, from 0 to 1. A direct call takes in every box.
    """

    floor: float = 0.001

    @abstractmethod
    def __call__(self, found: Detections) -> Detections:
        """Return new detections, with one box for each cluster."""


class _CoreClustering(Clustering):
    """A method that runs in the core, which returns checked columns, best first."""

    def __call__(self, found: Detections) -> Detections:
        if not isinstance(found, Detections):
            raise TypeError(f"found is of type {type(found).__name__}; pass pedcore.Detections(xywh, scores)")
        merged = Detections.__new__(Detections)  # Checking and sorting again would cost more than the clustering.
        merged.xywh, merged.scores, merged.votes = self._merge(found)
        merged.stats = found.stats
        return merged

    @abstractmethod
    def _merge(self, found: Detections) -> _Columns: ...


@dataclass(frozen=True)
class NMS(_CoreClustering):
    """Greedy non-maximum suppression: the best box suppresses those that it overlaps, then the next best, and so on.

    Each winner keeps its score, and its `votes` count the boxes that it suppressed too.

    Parameters
    ----------
    overlap : float
        A box is suppressed if it shares more than this with a winner, from 0 to 1.
    measure : "smaller" or "union"
        Whether the shared area is a part of the smaller box, or of the union of the two.
    voting : bool
        Move each winner to the score-weighted mean of itself and the suppressed boxes that agree with it.
        A score of 0 or less carries no weight.
    agreement : float
        The least intersection over union with the winner for a box to vote.
    floor : float
        See `Clustering`.
    """

    overlap: float = 0.65
    measure: Literal["smaller", "union"] = "smaller"
    voting: bool = True
    _: KW_ONLY
    agreement: float = 0.5
    floor: float = 0.001

    def __post_init__(self) -> None:
        for name in ("overlap", "agreement", "floor"):
            number(name, getattr(self, name), 0, 1)
        if self.measure not in ("smaller", "union"):
            raise ValueError(f"measure is {self.measure!r}; pass 'smaller' or 'union'")
        if self.voting not in (True, False):
            raise TypeError(f"voting is {self.voting!r}; pass True or False")

    def _merge(self, found: Detections) -> _Columns:
        return _core.suppress_non_maxima(
            found.xywh, found.scores, found.votes, self.overlap, self.measure == "union", self.voting, self.agreement
        )


@dataclass(frozen=True)
class Overlap(_CoreClustering):
    """OpenCV's window-overlap method, without its rounding to whole pixels.

    Similar boxes are chained into clusters. Each becomes its mean box, with its best score. A cluster inside another
    is dropped, if it has fewer than 3 boxes or fewer than the other.

    Parameters
    ----------
    eps : float
        Two boxes are similar if no edge differs by more than ``eps * (smaller width + smaller height) / 2``.
    min_size : int
        Clusters of fewer boxes are dropped. This is OpenCV's ``groupThreshold`` plus one.
    weighted : bool
        Weigh each box by its score in the mean, which OpenCV does not.
    keep_nested : bool
        Keep a cluster that lies inside another, as someone in front of a nearer person does.
    floor : float
        See `Clustering`. Weak windows would chain neighbouring people together, so it is far above that of `NMS`.
    """

    eps: float = 0.2
    min_size: int = 3
    _: KW_ONLY
    weighted: bool = False
    keep_nested: bool = False
    floor: float = 0.02

    def __post_init__(self) -> None:
        number("eps", self.eps, 0)
        whole_number("min_size", self.min_size, 1, 2**31)
        flag("weighted", self.weighted)
        flag("keep_nested", self.keep_nested)
        number("floor", self.floor, 0, 1)

    def _merge(self, found: Detections) -> _Columns:
        return _core.group_overlaps(
            found.xywh, found.scores, found.votes, self.eps, self.min_size, self.weighted, self.keep_nested
        )


@dataclass(frozen=True)
class MeanShift(_CoreClustering):
    """Mean shift in position and scale: each box climbs the score-weighted density of all boxes to a peak.

    Each peak becomes a box, with the best score of those that reached it. A score of 0 or less carries no weight.
    The defaults are OpenCV's 8 and 16 pixels, for a person 96 pixels tall.

    Parameters
    ----------
    across, down : float
        The deviation of each box's Gaussian along x and along y, as a share of its height.
    scale : float
        Its deviation in size, as a factor above 1.
    floor : float
        See `Clustering`.

    Notes
    -----
    The time grows linearly with the number of objects, and with the square of the number of boxes on each.
    """

    across: float = 1 / 12
    down: float = 1 / 6
    scale: float = 1.3
    _: KW_ONLY
    floor: float = 0.01

    def __post_init__(self) -> None:
        number("across", self.across, 0.001, 1000)
        number("down", self.down, 0.001, 1000)
        number("scale", self.scale, 1.001, 1000)
        number("floor", self.floor, 0, 1)

    def _merge(self, found: Detections) -> _Columns:
        return _core.group_by_mean_shift(
            found.xywh, found.scores, found.votes, self.across, self.down, math.log(self.scale)
        )


ClusteringLike: TypeAlias = "str | Clustering | None"

#: Each model has its own settings for these.
NAMES = ("nms", "overlap", "meanshift")
