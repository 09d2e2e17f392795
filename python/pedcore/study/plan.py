"""What a study is to measure. Everything that a user can get wrong is refused here, before the long work."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pedcore._checks import number
from pedcore.detector import Detector
from pedcore.evaluation.protocol import counted_people
from pedcore.evaluation.run import EVALUATION_THRESHOLD
from pedcore.filters import All, Entropy, Filter, FilterLike, Motion, Random, Saliency, ScoredFilter, resolve_filter
from pedcore.io.dataset import Dataset

T = TypeVar("T")

MODELS = ("hog-svm", "pls-qda", "orf-pls", "orf-svm")
#: A way to discard 80% that loses few people, chosen on INRIA's training photos.
COMBINATION = (Saliency(discard=0.5), Entropy(discard=0.45), Random(discard=0.375))
FILTERS: tuple[FilterLike, ...] = ("entropy", "magnitude", "random", "saliency", COMBINATION)
SCALES = (1.15, 1.10, 1.05, 1.01)

_TIMED_IMAGES = 20
_QUICK_IMAGES, _QUICK_TIMED_IMAGES, _QUICK_SCALES = 24, 3, SCALES[:2]


@dataclass(frozen=True, eq=False)
class TunableFilter:
    """A filter, or a pair of them, whose thresholds follow one number: the `discard` of each."""

    name: str
    filters: tuple[ScoredFilter, ...]

    def at(self, discard: float) -> Filter:
        """Return the filter that is set to `discard`."""
        parts = [filter.with_discard(discard) for filter in self.filters]
        return All(parts) if len(parts) > 1 else parts[0]


@dataclass(frozen=True)
class StudyPlan:
    """The images, and the detectors and filters by their names in the report. Window models have the first scale."""

    data: Dataset
    timed: Dataset
    detectors: dict[str, Detector]
    scales: list[float]
    filters: dict[str, Filter]
    singles: list[TunableFilter]
    pairs: list[TunableFilter]
    quick: bool

    @property
    def first(self) -> Detector:
        """The detector whose windows the figures about windows show."""
        return next(iter(self.detectors.values()))


def make_plan(
    data: Dataset, models: Any, filters: Any, scales: Any, *, exact: bool, quick: bool, options: dict[str, Any]
) -> StudyPlan:
    """Check and resolve the arguments of `run`."""
    counted_people(data)
    if quick:
        few = _spread(data, _QUICK_IMAGES)
        data = few if few.people else _spread(data[[len(sample.boxes) > 0 for sample in data]], _QUICK_IMAGES)
    if scales is None:
        scales = _QUICK_SCALES if quick else SCALES
    scales = list(dict.fromkeys(number("scale", scale, 1) for scale in _listed(scales)))
    models = _listed(models)
    for argument, items in (("models", models), ("scales", scales)):
        if not items:
            raise ValueError(f"{argument} is empty; pass at least one")

    detectors = [_at_scale(Detector(model, threshold=EVALUATION_THRESHOLD, **options), scales[0]) for model in models]
    for detector in detectors:
        _at_scale(detector, min(set(scales) - {1}, default=1)).check()
    names = [_model_name(model, detector) for model, detector in zip(models, detectors, strict=True)]
    resolved = [found for given in _listed(filters) if (found := resolve_filter(_in_form(given, exact)))]
    if any(isinstance(part, Motion) for filter in resolved for part in parts_of(filter)):
        raise ValueError("filters has 'motion', and a study takes each image alone; measure it with pedcore.evaluate")
    named = _by_name([filter.name for filter in resolved], resolved)
    singles = [TunableFilter(name, (filter,)) for name, filter in named.items() if isinstance(filter, ScoredFilter)]
    pairs = [
        TunableFilter(f"{one.name}+{other.name}", one.filters + other.filters)
        for one, other in combinations(singles, 2)
    ]
    timed = _spread(data, _QUICK_TIMED_IMAGES if quick else _TIMED_IMAGES)
    return StudyPlan(data, timed, _by_name(names, detectors), scales, named, singles, pairs, quick)


def parts_of(filter: Filter) -> list[Filter]:
    """List the single filters in a combination."""
    return [part for inner in filter.filters for part in parts_of(inner)] if isinstance(filter, All) else [filter]


def _at_scale(detector: Detector, scale: float) -> Detector:
    return detector if detector.search.scale is None else detector.replace(scale=scale)


def _spread(data: Dataset, count: int) -> Dataset:
    return data[np.linspace(0, len(data) - 1, min(count, len(data))).round().astype(int)]


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _in_form(given: Any, exact: bool) -> Any:
    if exact and isinstance(given, list | tuple):
        return [_in_form(item, exact) for item in given]
    if exact and isinstance(given, str) and isinstance(fast := resolve_filter(given), ScoredFilter):
        filter_class: Any = type(fast)
        return filter_class(exact=True)
    return given


def _model_name(given: Any, detector: Detector) -> str:
    return Path(given).stem if isinstance(given, str | os.PathLike) else detector.model.name


def _by_name(names: list[str], items: list[T]) -> dict[str, T]:
    named: dict[str, T] = {}
    for name, item in zip(names, items, strict=True):
        free, copies = name, 1
        while free in named:
            copies += 1
            free = f"{name} ({copies})"
        named[free] = item
    return named
