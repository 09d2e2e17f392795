"""The cells of the tables."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path

from pedcore.detector import Detector
from pedcore.evaluation import Report
from pedcore.filters import Filter
from pedcore.grid import Search
from pedcore.study import published
from pedcore.study.plan import StudyPlan
from pedcore.study.sweep import ThresholdSweep

AS_GIVEN, PAIRED = "as given", "80%"
_PAIRED_SHARE = 0.8
_MIDDLE_SHARES = (0.35, 0.45, 0.55)


@dataclass(eq=False)
class Cell:
    """One model at one scale factor, behind one filter or none.

    Attributes
    ----------
    model, filter : str
        Their names. `filter` is empty where there is none.
    setting : str
        How the filter was set: "30-40%", "41-50%", "51-60%", "80%" or "as given".
    detector : Detector
        The detector that gives this cell's figures.
    baseline : Cell or None
        The same with no filter.
    published : float or None
        The study's miss rate, on the INRIA test set only.
    report : Report
        The whole evaluation.
    windows, kept : int
        In all images, before and after the filter.
    seconds, scoring_seconds : float
        The mean wall time for an image on one thread, and the classifier's part of it. NaN if not timed.
    """

    model: str
    filter: str
    setting: str
    detector: Detector = field(repr=False)
    baseline: Cell | None = field(default=None, repr=False)
    published: float | None = None
    report: Report = field(init=False, repr=False)
    windows: int = 0
    kept: int = 0
    seconds: float = math.nan
    scoring_seconds: float = math.nan

    @property
    def scale(self) -> float | None:
        """The pyramid's factor. The network has none."""
        return self.detector.search.scale

    @property
    def table(self) -> int:
        """1 for the scale factors, 2 for the discard ranges, 3 for filters as given and in pairs."""
        return 1 if self.baseline is None else 2 if self.setting in published.RANGES else 3

    @property
    def miss_rate(self) -> float:
        """At one false positive per image."""
        return self.report.miss_rate_at(1.0)

    @property
    def discarded(self) -> float:
        """The share of windows that the filter dropped."""
        return 1 - self.kept / self.windows if self.windows else 0.0

    @property
    def cost(self) -> float:
        """What the filter adds to the miss rate."""
        return self.miss_rate - (self.baseline or self).miss_rate

    @property
    def speedup(self) -> float:
        """The time with no filter, over the time with this one."""
        return (self.baseline or self).seconds / self.seconds


@dataclass(frozen=True)
class Study:
    """What `run` measured, and the folder that it wrote to."""

    folder: Path
    cells: list[Cell] = field(repr=False)

    @property
    def report_path(self) -> Path:
        """The page with every table and figure."""
        return self.folder / "report.html"

    def table(self, number: int) -> list[Cell]:
        """List the cells of one table; see `Cell.table`."""
        return [cell for cell in self.cells if cell.table == number]


def lay_out_cells(plan: StudyPlan, sweeps: dict[Search, ThresholdSweep]) -> list[Cell]:
    """List the cells, not yet measured. Each comes after its baseline."""
    filters = {search: _set_filters(plan, sweep) for search, sweep in sweeps.items()}
    cells = []
    for model, detector in plan.detectors.items():
        scaled = [detector.replace(scale=scale) for scale in plan.scales] if detector.search.scale else [detector]
        unfiltered = [Cell(model, "", "", each) for each in scaled]
        cells += unfiltered
        for name, setting, filter in filters[detector.search]:
            cells.append(Cell(model, name, setting, detector.replace(filter=filter), unfiltered[0]))
    if (len(plan.data), plan.data.people) == (published.IMAGES, published.PEOPLE):
        for cell in cells:
            if scale := cell.scale:
                cell.published = published.miss_rate(cell.detector.model.name, scale, cell.filter, cell.setting)
    return cells


def _set_filters(plan: StudyPlan, sweep: ThresholdSweep) -> list[tuple[str, str, Filter]]:
    ranged = [
        (tunable.name, setting, sweep.discarding(tunable, share))
        for tunable in plan.singles
        for setting, share in zip(published.RANGES, published.SHARES.get(tunable.name, _MIDDLE_SHARES), strict=True)
    ]
    given = [(name, AS_GIVEN, filter) for name, filter in plan.filters.items()]
    return ranged + given + [(tunable.name, PAIRED, sweep.discarding(tunable, _PAIRED_SHARE)) for tunable in plan.pairs]
