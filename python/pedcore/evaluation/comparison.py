"""Several detectors' figures side by side, as ``pedcore eval`` prints them."""

from __future__ import annotations

import math
from typing import Any

from pedcore._text import format_table
from pedcore.evaluation.report import Report


def summarise(report: Report, fppi: float, resamples: int) -> dict[str, Any]:
    """Return `Report.summary`, with the interval and the curve's point at `fppi`."""
    threshold = report.threshold_at(fppi)
    return report.summary() | {
        "log_average_miss_rate_interval": report.interval(resamples=resamples) if resamples else None,
        "fppi": fppi,
        "miss_rate_at_fppi": report.miss_rate_at(fppi),
        "threshold_at_fppi": None if math.isnan(threshold) else threshold,
    }


def comparison_table(summaries: list[dict[str, Any]]) -> str:
    """Lay out what `summarise` gives for each detector on one data set."""
    first = summaries[0]
    miss = f"miss at {first['fppi']:g} FPPI"
    rows = [["", "log-average miss rate", "95% interval", miss, "threshold", "AP", "COCO AP", "aspect"]]
    for summary in summaries:
        interval, threshold = summary["log_average_miss_rate_interval"], summary["threshold_at_fppi"]
        rows.append(
            [
                summary["name"],
                f"{summary['log_average_miss_rate']:.2%}",
                f"{interval[0]:.1%} to {interval[1]:.1%}" if interval else "-",
                f"{summary['miss_rate_at_fppi']:.2%}",
                "-" if threshold is None else f"{threshold:.5g}",
                f"{summary['average_precision']:.2%}",
                f"{summary['coco_ap']:.2%}",
                "as given" if summary["aspect"] is None else f"forced to {summary['aspect']:.2f}",
            ]
        )
    return f"{first['images']} images, {first['people']} people\n{format_table(rows)}"
