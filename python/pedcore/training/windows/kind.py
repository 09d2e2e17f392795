"""What a kind of window model tells the trainer, and what it is given."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pedcore import _core
from pedcore._sliding import Layout
from pedcore.grid import Scan
from pedcore.io.sample import Sample
from pedcore.models.windows import SlidingModel
from pedcore.training.job import Job
from pedcore.training.photos import PixelCache

#: One descriptor to a row.
Rows: TypeAlias = NDArray[Any]


@dataclasses.dataclass(frozen=True)
class Plan:
    """How a kind wants its samples.

    Attributes
    ----------
    layout : Layout
        For a standing person. Objects of another shape get a box of the same area, with the same margins.
    rounds : int
        The number of fits. The first is on random negatives, and each later one follows a round of mining.
    most_positives, least_positives : int
        With jitter, a small data set gets more copies of each object, up to `least_positives` in all.
    copies : int
        Jittered copies of each object and of its mirror image, besides the two exact ones.
    shift, zoom : float
        The most that a jittered copy is moved, in pixels of the window, and the most that its size changes, as a share.
    varied_copies, varied_photos : float
        The shares of jittered copies, and of photos searched for negatives, that go through `augment`.
    grey : float
        The share of those that lose their colour.
    first_negatives, new_negatives, most_negatives : int
        The random negatives; the most that a round mines; and the size to which earlier ones fill up the new ones.
    per_photo : int
        The most negatives from one photo in one round, unless there are too few photos for that.
    most_photos : int
        The most photos that a round searches.
    mining_floor : float
        The lowest raw score of a hard negative.
    near_misses : bool
        Whether negatives also come from photos with people.
    person_overlap, ignore_overlap : float
        A negative's IoU with each person, and with each ignore region, is under these.
    ignore_credit : float
        In calibration, the part of a right detection that one counts for if it fits an ignore region.
    voting : bool
        See `Model`.
    study : bool
        Whether a kind that has settings of the filtering study's should use them.
    """

    layout: Layout = dataclasses.field(default_factory=lambda: Layout(padding=(16, 16)))
    rounds: int = 3
    most_positives: int = 8000
    least_positives: int = 1500
    copies: int = 2
    shift: float = 2.0
    zoom: float = 0.04
    varied_copies: float = 0.5
    varied_photos: float = 0.2
    grey: float = 0.2
    first_negatives: int = 5000
    new_negatives: int = 6000
    most_negatives: int = 14000
    per_photo: int = 25
    most_photos: int = 2000
    mining_floor: float = -1.0
    near_misses: bool = True
    person_overlap: float = 0.3
    ignore_overlap: float = 0.25
    ignore_credit: float = 0.0
    voting: bool = True
    study: bool = False


@dataclasses.dataclass(frozen=True)
class WindowJob(Job):
    """A job, made ready for a window model.

    Attributes
    ----------
    plan : Plan
        Its layout is already fitted to the objects.
    photos : sequence of Sample
        Those to learn from, with or without people. Their pixels are read through `cache`.
    least_height : float
        Of the objects that matter, in pixels of the photos.
    """

    plan: Plan
    photos: Sequence[Sample]
    least_height: float
    cache: PixelCache = dataclasses.field(default_factory=PixelCache)

    @property
    def layout(self) -> Layout:
        """The window, and how it moves."""
        return self.plan.layout


class Kind(ABC):
    """Fits one kind of model. An object serves one job, so it may remember things from round to round."""

    plan: ClassVar[Plan] = Plan()
    dtype: ClassVar[DTypeLike] = np.float32  # in which samples are stored

    def __init__(self, job: WindowJob) -> None:
        self.job = job

    @classmethod
    def study_plan(cls) -> Plan:
        """Return the filtering study's plain bootstrapping: no jitter, augmentation, near misses or box voting."""
        return dataclasses.replace(cls.plan, copies=0, varied_photos=0.0, near_misses=False, voting=False, study=True)

    @cached_property
    def features(self) -> _core.Features:
        """The features, for the job's window."""
        return _core.Hog(self.job.layout.window)

    def describe(self, image: _core.Image, pyramid: _core.Pyramid, numbers: NDArray[np.int64] | None) -> Rows:
        """Return the samples of some windows, in increasing order, or of all, as they are stored."""
        return self.features.describe(image, pyramid, numbers, self.job.threads).astype(self.dtype, copy=False)

    @abstractmethod
    def fit(self, round: int, positives: Rows, negatives: Rows) -> SlidingModel:
        """Return the model of a round, counted from 0. The newest negatives come first."""

    def search(self, model: SlidingModel, scan: Scan) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Return the numbers and raw scores of the windows that may be hard negatives."""
        return model.score(scan, None, self.job.plan.mining_floor)[:2]


def labelled(positives: Rows, negatives: Rows, dtype: DTypeLike | None = None) -> tuple[Rows, NDArray[np.int8]]:
    """Join the samples, and label the positives 1 and the negatives 0."""
    labels = np.repeat(np.array([1, 0], np.int8), [len(positives), len(negatives)])
    return np.concatenate([positives, negatives], dtype=dtype), labels
