"""What the filters do before any classifier: the windows that they discard, and the people that they leave in reach."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pedcore import _progress
from pedcore.evaluation.ideal import IdealRecall, sites_in_reach
from pedcore.filters import Filter, Saliency
from pedcore.grid import Scan, Search
from pedcore.study.masks import Masks
from pedcore.study.plan import Dial, Plan

_POSITIONS = np.linspace(0, 1, 41)


class Survey:
    """Sums, over the images, the kept windows and reachable people of every dial's positions and of fixed filters."""

    def __init__(self, dials: Iterable[Dial], rules: Iterable[str]) -> None:
        self._turned = {dial: [dial.at(position) for position in _POSITIONS.tolist()] for dial in dials}
        self._rules = {rule: Saliency(rule=rule, exact=True) for rule in rules}
        filters = [*self._rules.values(), *(filter for turned in self._turned.values() for filter in turned)]
        self._filters: list[Filter] = filters
        self._sums = {id(filter): np.zeros(2, np.int64) for filter in filters}
        self._windows = self._people = 0

    def add(self, scan: Scan, people: NDArray[np.float64], aspect: float | None) -> None:
        """Count one image."""
        good = sites_in_reach(people, scan.grid.boxes(np.arange(len(scan.grid))), scan.grid.reach, aspect)
        masks = Masks(scan)
        for filter in self._filters:
            mask = masks.of(filter)
            self._sums[id(filter)] += np.array([np.count_nonzero(mask), sum(mask[numbers].any() for numbers in good)])
        self._windows += len(scan.grid)
        self._people += len(people)

    def curve(self, dial: Dial) -> list[IdealRecall]:
        """Return the outcome at each position of a dial."""
        return [self._outcome(filter) for filter in self._turned[dial]]

    def rules(self) -> dict[str, IdealRecall]:
        """Return the outcome of each saliency rule, at the study's threshold."""
        return {rule: self._outcome(filter) for rule, filter in self._rules.items()}

    def discarding(self, dial: Dial, share: float) -> Filter:
        """Return the filter that discards `share` of these images' windows, as nearly as it can. No label is used."""
        shares = np.maximum.accumulate([point.discarded for point in self.curve(dial)])
        return dial.at(round(float(np.interp(share, shares, _POSITIONS)), 3))

    def _outcome(self, filter: Filter) -> IdealRecall:
        kept, found = self._sums[id(filter)].tolist()
        return IdealRecall(found / self._people, 1 - kept / self._windows if self._windows else 0, self._windows, kept)


def survey_windows(plan: Plan, progress: bool) -> dict[Search, Survey]:
    """Survey each search that the plan's models have."""
    detectors = {detector.search: detector for detector in plan.detectors.values()}
    surveys = {
        search: Survey(plan.singles + plan.pairs, Saliency.STUDY_THRESHOLDS if search == plan.first.search else ())
        for search in detectors
    }
    for sample in _progress.progress(plan.data, "filters", show=progress):
        image = sample.image
        for search, detector in detectors.items():
            surveys[search].add(detector.prepare(image), sample.boxes, detector.model.aspect)
    return surveys
