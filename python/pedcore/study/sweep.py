"""What the filters do before any classifier: the windows that they discard, and the people that they leave in reach."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from pedcore import _progress
from pedcore.evaluation.ideal import IdealRecall, anchors_in_reach
from pedcore.filters import Custom, Entropy, Filter, Magnitude, Random, Saliency, ScoredFilter
from pedcore.grid import Scan, Search
from pedcore.study.plan import StudyPlan, TunableFilter, parts_of

_DISCARDS = np.linspace(0, 1, 41)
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


class ThresholdSweep:
    """Sums over the images the kept windows and reachable people at each threshold, and by each saliency rule."""

    def __init__(self, tunables: Iterable[TunableFilter], rules: Iterable[str]) -> None:
        self._steps = {tunable: [tunable.at(discard) for discard in _DISCARDS.tolist()] for tunable in tunables}
        self._rules = {rule: Saliency(rule=rule, exact=True) for rule in rules}
        self._filters = [*self._rules.values(), *(filter for steps in self._steps.values() for filter in steps)]
        self._sums = {id(filter): np.zeros(2, np.int64) for filter in self._filters}
        self._windows = self._people = 0

    def add(self, scan: Scan, people: NDArray[np.float64], aspect: float | None) -> None:
        """Count one image."""
        good = anchors_in_reach(people, scan.grid.boxes(np.arange(len(scan.grid))), scan.grid.reach, aspect)
        masks = Masks(scan)
        for filter in self._filters:
            mask = masks.of(filter)
            self._sums[id(filter)] += np.array([np.count_nonzero(mask), sum(mask[numbers].any() for numbers in good)])
        self._windows += len(scan.grid)
        self._people += len(people)

    def curve(self, tunable: TunableFilter) -> list[IdealRecall]:
        """Return the outcome at each step of the threshold."""
        return [self._outcome(filter) for filter in self._steps[tunable]]

    def rules(self) -> dict[str, IdealRecall]:
        """Return the outcome of each saliency rule, at the study's threshold."""
        return {rule: self._outcome(filter) for rule, filter in self._rules.items()}

    def discarding(self, tunable: TunableFilter, share: float) -> Filter:
        """Return the filter that discards `share` of these images' windows, as nearly as it can. No label is used."""
        shares = np.maximum.accumulate([point.discarded for point in self.curve(tunable)])
        return tunable.at(round(float(np.interp(share, shares, _DISCARDS)), 3))

    def _outcome(self, filter: Filter) -> IdealRecall:
        kept, found = self._sums[id(filter)].tolist()
        return IdealRecall(found / self._people, 1 - kept / self._windows if self._windows else 0, self._windows, kept)


def sweep_thresholds(plan: StudyPlan, progress: bool) -> dict[Search, ThresholdSweep]:
    """Sweep the thresholds for each search that the plan's models have."""
    detectors = {detector.search: detector for detector in plan.detectors.values()}
    sweeps = {
        search: ThresholdSweep(
            plan.singles + plan.pairs, Saliency.STUDY_THRESHOLDS if search == plan.first.search else ()
        )
        for search in detectors
    }
    for sample in _progress.progress(plan.data, "filters", show=progress):
        image = sample.image
        for search, detector in detectors.items():
            sweeps[search].add(detector.prepare(image), sample.boxes, detector.model.aspect)
    return sweeps
