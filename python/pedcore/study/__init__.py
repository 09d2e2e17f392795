"""Which filter suits which detector: the filtering study's experiments, with wall times, on any data set."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from pedcore.evaluation.run import as_dataset
from pedcore.filters import FilterLike
from pedcore.io.dataset import Dataset
from pedcore.models import ModelLike
from pedcore.study.cache import SCORES, TIMES, open_cache
from pedcore.study.cells import Cell, Study, lay_out_cells
from pedcore.study.measure import measure_accuracy, measure_times
from pedcore.study.output import check_folder, write_output
from pedcore.study.plan import COMBINATION, FILTERS, MODELS, SCALES, make_plan
from pedcore.study.sweep import sweep_thresholds

__all__ = ["COMBINATION", "FILTERS", "MODELS", "SCALES", "Cell", "Study", "run"]


def run(
    data: Dataset | str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    models: Iterable[ModelLike] | ModelLike = MODELS,
    filters: Iterable[FilterLike] | FilterLike = FILTERS,
    scales: Iterable[float] | float | None = None,
    exact: bool = False,
    quick: bool = False,
    timing: bool = True,
    min_height: float = 96,
    stride: int | None = None,
    threads: int | None = None,
    progress: bool = True,
) -> Study:
    """Measure each model at each scale factor and behind each filter, and write tables, figures and a report.

    Parameters
    ----------
    data : Dataset or path
    folder : path
        Where to write. It also keeps scores and times, so a second run does only what the first did not finish.
    models : list of names, paths or models
    filters : list of names, filters or lists of them
        Each is measured as it is given. One with a threshold is also set to the three discard ranges, and paired with
        each other such filter to discard 80%. An inner list is one combination.
    scales : list of float, optional
        The pyramid factors, `SCALES` by default. Filters are measured at the first. The network has none.
    exact : bool
        Take the filters that are given by name in their exact form, which is the study's definition.
    quick : bool
        Use 24 of the images, time 3, and by default take only the first two scale factors.
    timing : bool
        Time each cell on 20 of the images, on one thread. On a busy machine, pass False and run again later.
    min_height, stride, threads
        As for `pedcore.Detector`.
    progress : bool
        Whether to show progress on standard error.

    Raises
    ------
    FileExistsError
        If `folder` has a file with the name of a result, and no study wrote it.
    """
    options = {"min_height": min_height, "stride": stride, "threads": threads}
    plan = make_plan(as_dataset(data), models, filters, scales, exact=exact, quick=quick, options=options)
    folder = Path(folder)
    check_folder(folder)
    with open_cache(folder / SCORES) as cache:
        sweeps = sweep_thresholds(plan, progress)
        cells = lay_out_cells(plan, sweeps)
        measure_accuracy(cells, plan.data, cache, progress)
    if timing:
        with open_cache(folder / TIMES) as cache:
            measure_times(cells, plan.timed, cache, progress)
    study = Study(folder, cells)
    write_output(study, plan, sweeps[plan.first.search])
    return study
