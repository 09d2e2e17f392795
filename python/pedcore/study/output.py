"""The files of a study."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pedcore._atomic import write_atomically
from pedcore.evaluation import plot_curves
from pedcore.io.parsing.spreadsheet import text_cell
from pedcore.study import cache, page
from pedcore.study.cells import AS_GIVEN, Cell, Study
from pedcore.study.plan import StudyPlan
from pedcore.study.sweep import ThresholdSweep

_TABLES = {1: "table1-scales.csv", 2: "table2-filters.csv", 3: "table3-combinations.csv"}
_REGIONS, _WINDOWS, _RULES = "figure1-regions.png", "figure5-windows.png", "figure6-saliency-rules.png"
_RECALL, _CURVES, _TIME = "figure7-ideal-recall.png", "figure8-miss-rate.png", "miss-rate-against-time.png"
_CAPTIONS = {
    _TIME: "Miss rate against time",
    _REGIONS: "Figure 1: discarded windows, in red at their centres (most are far smaller than a near person)",
    _WINDOWS: "Figure 5: windows against scale factor",
    _RULES: "Figure 6: the saliency rules, in their exact form",
    _RECALL: "Figure 7: ideal recall against the share discarded",
    _CURVES: "Figure 8: miss rate against false positives per image, with no filter",
}
_FIGURE_DATA = {name: name.replace(".png", ".csv") for name in (_WINDOWS, _RULES, _RECALL)}


def check_folder(folder: Path) -> None:
    """Refuse a folder in which a result would replace a file that no study wrote."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file; pass a folder for the study's results")
    if not (folder / cache.SCORES).exists():
        for name in ("report.html", *_TABLES.values(), *_CAPTIONS, *_FIGURE_DATA.values()):
            if (folder / name).exists():
                raise FileExistsError(f"{folder / name} exists, and no study is saved beside it; pass another folder")


def write_output(study: Study, plan: StudyPlan, sweep: ThresholdSweep) -> None:
    """Write the tables, the figures and the report. `sweep` is that of the first model's windows."""
    from pedcore.study import figures  # Matplotlib is slow to import.

    folder = study.folder
    for number, name in _TABLES.items():
        _write_csv(folder / name, list(_row(study.cells[0])), (_row(cell).values() for cell in study.table(number)))

    counts, rules = _window_counts(plan), sweep.rules()
    curves = {tunable.name: sweep.curve(tunable) for tunable in plan.singles}
    outcome = ("ideal_recall", "discarded", "windows", "kept")
    _write_csv(folder / _FIGURE_DATA[_WINDOWS], ("scale", "levels", "windows"), counts)
    _write_csv(folder / _FIGURE_DATA[_RULES], ("rule", *outcome), ((rule, *point) for rule, point in rules.items()))
    points = ((name, *point) for name, curve in curves.items() for point in curve)
    _write_csv(folder / _FIGURE_DATA[_RECALL], ("filter", *outcome), points)

    own = [cell for cell in study.cells if cell.model == study.cells[0].model and cell.filter]
    shown = {cell.filter: cell.detector for cell in own if cell.setting == AS_GIVEN}
    sample = next(sample for sample in plan.data if len(sample.boxes))
    drawn = {
        _TIME: None if math.isnan(study.cells[0].seconds) else figures.miss_rate_by_time(study.cells),
        _REGIONS: figures.discarded_regions(sample.image, shown) if shown else None,
        _WINDOWS: figures.windows_by_scale(counts) if counts else None,
        _RULES: figures.saliency_rules(rules),
        _RECALL: figures.ideal_recalls(curves) if curves else None,
        _CURVES: plot_curves(cell.report for cell in study.table(1) if cell.scale in (plan.scales[0], None)),
    }
    for name, figure in drawn.items():
        if figure is None:
            (folder / name).unlink(missing_ok=True)  # An earlier run's would pass for this one's.
        else:
            figures.save(figure, folder / name)
    captions = {name: _CAPTIONS[name] for name, figure in drawn.items() if figure is not None}
    write_atomically(study.report_path, page.render(study, plan, captions))


def _window_counts(plan: StudyPlan) -> list[tuple[float, int, int]]:
    detector = next((each for each in plan.detectors.values() if each.search.scale), None)
    if detector is None:
        return []
    scales = sorted({*(step / 100 for step in range(101, 121)), *plan.scales} - {1})
    pyramids = [detector.replace(scale=scale).search.grid((640, 480)).pyramid for scale in scales]
    return [(scale, len(pyramid.levels), pyramid.windows) for scale, pyramid in zip(scales, pyramids, strict=True)]


def _row(cell: Cell) -> dict[str, Any]:
    return {
        "model": cell.model,
        "scale": cell.scale,
        "filter": cell.filter,
        "setting": cell.setting,
        "windows": cell.windows,
        "discarded": cell.discarded,
        "miss_rate_at_1_fppi": cell.miss_rate,
        "published_miss_rate": cell.published,
        "log_average_miss_rate": cell.report.log_average_miss_rate,
        "milliseconds": 1000 * cell.seconds,
        "scoring_milliseconds": 1000 * cell.scoring_seconds,
        "speedup": cell.speedup,
        "definition": repr(cell.detector.filter) if cell.filter else "",
    }


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    write_atomically(path, "".join(",".join(map(_text, row)) + "\n" for row in (header, *rows)))


def _text(value: str | float | None) -> str:
    if isinstance(value, str):
        return text_cell(value)
    return "" if value is None or math.isnan(value) else str(round(value, 5))
