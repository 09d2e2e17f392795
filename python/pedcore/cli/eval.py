"""``pedcore eval``: score models and saved detections on a labelled data set."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import Any

import click

from pedcore.cli.labelled import EXISTING, ListCommand, label_options, naming_options, read_dataset
from pedcore.cli.options import FILE, MODEL_HELP, detector_options, option_files
from pedcore.outputs.guards import check_targets


def _parse_aspect(ctx: click.Context, param: click.Parameter, text: str) -> float | str | None:
    if text in ("auto", "none"):
        return None if text == "none" else text
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number, auto or none") from None


def _names(paths: tuple[Path, ...]) -> list[str]:
    stems = [path.stem for path in paths]
    return stems if len(set(stems)) == len(stems) else list(map(str, paths))


@click.command("eval", cls=ListCommand)
@click.argument("dataset", type=EXISTING)
@click.option("--model", "models", multiple=True, metavar="NAME...", help=f"{MODEL_HELP}  [default: default]")
@click.option("--detections", multiple=True, type=EXISTING, metavar="FILE...", help="Results files or YOLO folders.")
@click.option("--plot", type=FILE, help="Save the curves as .png, .svg or .pdf.")
@click.option("--mistakes", type=FILE, help="Save the worst false positives and misses as .png or .jpg.")
@click.option("--overwrite", is_flag=True, help="Replace the files of --plot and --mistakes if they exist.")
@click.option("--json", "as_json", is_flag=True, help="Print a list with one object for each detector.")
@label_options
@click.option(
    "--detection-class", "found_classes", multiple=True, metavar="NAME", help="Like --class, in --detections."
)
@click.option("--reasonable", is_flag=True, help="Count only people of 50 px or more, at least 65% visible.")
@click.option("--heights", type=(float, float), metavar="MIN MAX", help="Count only people of these heights.")
@click.option("--min-visibility", type=click.FloatRange(0, 1), help="Count only people who are this visible.")
@click.option(
    "--aspect",
    default="auto",
    callback=_parse_aspect,
    metavar="RATIO",
    help="Force boxes to this width over height for the miss rate, or none.  [default: as the labels' protocol does]",
)
@click.option("--iou", type=click.FloatRange(0, 1, min_open=True), default=0.5, show_default=True, help="Of a match.")
@click.option("--fppi", type=click.FloatRange(0, 1e6), default=1.0, show_default=True, help="Where to read the curve.")
@click.option("--resamples", type=click.IntRange(min=0), default=1000, show_default=True, help="For the interval.")
@detector_options(without=("model", "threshold"))
def command(
    *,
    dataset: Path,
    models: tuple[str, ...],
    detections: tuple[Path, ...],
    plot: Path | None,
    mistakes: Path | None,
    overwrite: bool,
    as_json: bool,
    found_classes: tuple[str, ...],
    every: int,
    reasonable: bool,
    heights: tuple[float, float] | None,
    min_visibility: float | None,
    aspect: Any,
    iou: float,
    fppi: float,
    resamples: int,
    options: dict[str, Any],
    **labels: Any,
) -> None:
    """Score models, or saved detections, on a labelled DATASET."""
    from pedcore import Detector
    from pedcore._atomic import check_suffix
    from pedcore.evaluation import REASONABLE, Setting, evaluate, plot_curves
    from pedcore.evaluation.comparison import comparison_table, summarise
    from pedcore.evaluation.plots import PLOT_SUFFIXES
    from pedcore.io.results import read_results

    if options and detections and not models:
        raise click.UsageError(
            f"--{next(iter(options)).replace('_', '-')} is an option of a model, and does nothing to --detections; "
            "to choose the people who count, use --heights"
        )
    if plot:
        check_suffix(plot, PLOT_SUFFIXES)
    if mistakes:
        from pedcore.evaluation.contact_sheet import SHEET_SUFFIXES  # loads Pillow's drawing

        check_suffix(mistakes, SHEET_SUFFIXES)
    setting = REASONABLE if reasonable else Setting()
    if heights is not None:
        setting = dataclasses.replace(setting, min_height=heights[0], max_height=heights[1])
    if min_visibility is not None:
        setting = dataclasses.replace(setting, min_visibility=min_visibility)

    # Whatever can fail quickly does so before the first long run.
    models = models if models or detections else ("default",)
    detectors: list[tuple[str, Any]] = [(model, Detector(model, **options)) for model in models]
    data = read_dataset(dataset, **labels)
    with naming_options("detection-class"):
        for name, path in zip(_names(detections), detections, strict=True):
            results = read_results(path, data, classes=found_classes or None)
            detectors.append((name, results[::every] if every > 1 else results))

    sheets = [mistakes] if mistakes else []
    if mistakes and len(detectors) > 1:
        sheets = [mistakes.with_stem(f"{mistakes.stem}-{number + 1}") for number in range(len(detectors))]
    if plot and plot.resolve() in [sheet.resolve() for sheet in sheets]:
        raise click.UsageError("--plot and --mistakes name the same file")
    inputs = [*option_files(), *(str(sample.path) for sample in data if sample.path)]
    check_targets(filter(None, [plot, *sheets]), inputs, may_replace=overwrite, hint="pass --overwrite to replace it")

    data = data[::every]
    reports = [evaluate(data, found, name=name, setting=setting, aspect=aspect, iou=iou) for name, found in detectors]
    summaries = [summarise(report, fppi, resamples) for report in reports]
    click.echo(json.dumps(summaries, indent=2) if as_json else comparison_table(summaries))
    if plot is not None:
        plot_curves(reports, plot)
    for report, sheet in zip(reports, sheets, strict=False):
        report.contact_sheet(sheet)
