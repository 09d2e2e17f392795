"""The field's standard plot: miss rate against false positives per image, both on log scales."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from pedcore._atomic import atomic_path, check_suffix
from pedcore.evaluation.metrics import REFERENCE_FPPI, Curve, read_curve
from pedcore.io.formats import REPORT_MARK

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_FPPI_RANGE = (1e-3, 10.0)
_MISS_TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.64, 0.8, 1.0)
_DASHES = ("-", "--", "-.", ":")


def plot_curves(reports: Iterable[Curve], path: str | os.PathLike[str] | None = None, *, title: str = "") -> Figure:
    """Draw several detectors' curves, with their log-average miss rates in the legend, worst first.

    Parameters
    ----------
    reports : iterable of Report
    path : path
        Where to save it, as .png, .svg or .pdf.
    title : str

    Returns
    -------
    matplotlib.figure.Figure
        It needs no display, and pyplot does not know of it.
    """
    from matplotlib.figure import Figure

    ranked = sorted(reports, key=lambda report: -report.log_average_miss_rate)
    if not ranked:
        raise ValueError("reports is empty; pass at least one")
    if path is not None:
        check_suffix(path, PLOT_SUFFIXES)
    lowest = min(report.miss_rate_at(_FPPI_RANGE[1]) for report in ranked)
    bottom = max((tick for tick in _MISS_TICKS if tick <= min(0.8 * lowest, 0.1)), default=_MISS_TICKS[0])

    figure = Figure(figsize=(6.4, 4.8), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlim=_FPPI_RANGE, ylim=(bottom, 1.03))
    axes.axvspan(REFERENCE_FPPI[0], REFERENCE_FPPI[-1], color="0.96", zorder=0)
    lines = []
    for rank, report in enumerate(ranked):
        # Only the corners are drawn, so a million detections make a small file.
        corners = report.fppi[np.diff(report.miss_rate, prepend=1.0) < 0]
        fppi = np.unique(np.clip([0, *corners, report.fppi.max(initial=0)], *_FPPI_RANGE))
        if fppi[-1] < REFERENCE_FPPI[-1]:  # the last miss rate carries on, as it does in the average
            fppi = np.append(fppi, REFERENCE_FPPI[-1])
        miss_rate = np.maximum(read_curve(report.fppi, report.miss_rate, fppi), bottom)
        lines += axes.step(fppi, miss_rate, where="post", linewidth=2, linestyle=_DASHES[rank % len(_DASHES)])
    legend = axes.legend(lines, [f"{r.log_average_miss_rate:.1%}  {r.name}" for r in ranked], loc="best")
    for text in legend.get_texts():
        text.set_parse_math(False)
    ticks = [tick for tick in _MISS_TICKS if tick >= bottom]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_yticks([], minor=True)
    axes.set(xlabel="false positives per image", ylabel="miss rate")
    axes.set_title(title, parse_math=False)
    axes.grid(color="0.85")
    if path is not None:
        with atomic_path(path) as draft:
            figure.savefig(draft, dpi=130, metadata={"Creator": REPORT_MARK})
    return figure
