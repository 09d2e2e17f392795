"""``pedcore study``: measure which filter suits which model."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pedcore.cli.labelled import EXISTING, ListCommand, label_options, read_dataset
from pedcore.cli.options import MODEL_HELP


@click.command("study", cls=ListCommand)
@click.argument("dataset", type=EXISTING)
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write."
)
@click.option("--model", "models", multiple=True, metavar="NAME...", help=f"{MODEL_HELP}  [default: the last four]")
@click.option(
    "--filter",
    "filters",
    multiple=True,
    metavar="NAME...",
    help="entropy, magnitude, random, saliency, or some joined by +.  [default: each, and the best mix]",
)
@click.option(
    "--scale",
    "scales",
    multiple=True,
    type=float,
    metavar="FACTOR...",
    help="Filters are measured at the first.  [default: 1.15 1.1 1.05 1.01]",
)
@click.option("--exact", is_flag=True, help="Use the filters as the study defines them, not their fast forms.")
@click.option("--quick", is_flag=True, help="Use 24 images and two scale factors.")
@click.option("--timing/--no-timing", default=True, help="Time each cell, which needs an idle machine.  [default: on]")
@click.option(
    "--min-height", type=float, metavar="PIXELS", default=96, show_default=True, help="Of the smallest person sought."
)
@click.option("--stride", type=int, metavar="PIXELS", help="The window's step.  [default: the model's]")
@click.option("--threads", type=click.IntRange(min=1), help="For scoring; times are always of one thread.")
@label_options
def command(
    *,
    dataset: Path,
    output: Path,
    models: tuple[str, ...],
    filters: tuple[str, ...],
    scales: tuple[float, ...],
    every: int,
    **options: Any,
) -> None:
    """Measure models and filters on a labelled DATASET, and write tables, figures and a report.

    The same command resumes an interrupted study.
    """
    from pedcore import study

    labels = {name: options.pop(name) for name in ("format", "images", "split", "classes", "ignore")}
    result = study.run(
        read_dataset(dataset, **labels)[::every],
        output,
        models=models or study.MODELS,
        filters=[names.split("+") for names in filters] or study.FILTERS,
        scales=scales or None,
        **options,
    )
    click.echo(result.report_path)
