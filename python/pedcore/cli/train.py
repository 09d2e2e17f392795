"""``pedcore train``: fine-tune or train a detector, and save it."""

from __future__ import annotations

import itertools
import os
from pathlib import Path
from typing import Any

import click

from pedcore.cli.labelled import EXISTING, label_options, read_dataset
from pedcore.cli.options import FILE
from pedcore.outputs.guards import check_targets
from pedcore.training import KINDS, MINUTES, MOST_ROUNDS, RECIPES, chosen_kind, train

_OF_TRAINING = ("kind", "negatives", "start", "minutes", "min_height", "recipe", "rounds", "seed", "threads")


@click.command("train")
@click.argument("dataset", type=EXISTING, required=False)
@click.option("-o", "--output", required=True, type=FILE, help="The model file.")
@click.option("--kind", type=click.Choice(KINDS), help="Of model.  [default: network]")
@click.option("--negatives", multiple=True, metavar="PATH", help="Photos or a video without people. May be repeated.")
@click.option("--start", default="default", metavar="MODEL", help="The network to fine-tune, or none for a new one.")
@click.option("--minutes", type=float, metavar="N", help=f"The most that a network takes.  [default: {MINUTES:g}]")
@click.option("--min-height", type=float, metavar="PIXELS", help="The one that you will detect with, if any.")
@click.option("--recipe", type=click.Choice(RECIPES), default="best", show_default=True, help="Of a window kind.")
@click.option("--rounds", type=click.IntRange(1, MOST_ROUNDS), help="Of fitting a window kind.  [default: the kind's]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Decides every random choice.")
@click.option("--threads", type=click.IntRange(min=1), help="[default: PEDCORE_THREADS, else every core]")
@click.option("--overwrite", is_flag=True, help="Replace the output and its picture if they exist.")
@label_options
def command(*, dataset: Path | None, output: Path, overwrite: bool, every: int, **options: Any) -> None:
    """Teach a detector a labelled DATASET, or --negatives alone, and report how it does on pictures that it held out.

    A network's report has a picture, which is saved beside the model: mine.report.jpg for mine.npz.
    """
    labels = {name: options.pop(name) for name in list(options) if name not in _OF_TRAINING}
    if dataset is None and (any(labels.values()) or every > 1):
        raise click.UsageError("the options that say how to read labels, such as --every, need a DATASET")
    data = None if dataset is None else read_dataset(dataset, **labels)[::every]
    named = [dataset, *options["negatives"], options["start"], labels["ignore"], labels["images"]]
    inputs = [str(path) for path in (*named, *(sample.path for sample in data or ())) if path]
    picture = checkpoint = None
    is_device = output.exists() and not output.is_file()
    if chosen_kind(options["kind"], options["recipe"], options["rounds"]) == "network" and not is_device:
        picture, checkpoint = output.with_name(f"{output.stem}.report.jpg"), _free_checkpoint(output)

    def check(*targets: Path | None) -> None:
        check_targets(filter(None, targets), inputs, may_replace=overwrite, hint="pass --overwrite to replace it")

    check(output, picture)
    try:
        model = train(data, checkpoint=checkpoint, picture=picture, **options)
        if checkpoint:
            check(output)  # Minutes have passed, and the checkpoint has the model if something took its place.
        model.save(output)
    except BaseException:
        if checkpoint and checkpoint.exists():
            click.echo(f"The best model so far is in {checkpoint}", err=True)
        raise
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    click.echo(f"Saved {output}" + (f", and a picture of both models in {picture}" if picture else ""), err=True)
    if model.info.get("interrupted"):
        raise KeyboardInterrupt


def _free_checkpoint(output: Path) -> Path:
    """Return a name that no file has, as an earlier run's checkpoint may be all that is left of it."""
    numbers = itertools.chain([""], map(str, itertools.count(2)))
    paths = (output.with_name(f"{output.stem}.checkpoint{number}.npz") for number in numbers)
    return next(path for path in paths if not os.path.lexists(path))
