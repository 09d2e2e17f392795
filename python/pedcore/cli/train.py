"""``pedcore train``: train a detector on a labelled data set, and save it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pedcore.cli.guards import FILE, check_targets
from pedcore.cli.labelled import EXISTING, label_options, read_dataset
from pedcore.training import KINDS, MOST_ROUNDS, RECIPES, train


@click.command("train")
@click.argument("dataset", type=EXISTING)
@click.option("-o", "--output", required=True, type=FILE, help="The model file.")
@click.option("--kind", type=click.Choice(list(KINDS)), help="Of model.  [default: cascade]")
@click.option("--negatives", multiple=True, metavar="PATH", help="Photos or a video without people. May be repeated.")
@click.option("--recipe", type=click.Choice(RECIPES), default="best", show_default=True, help="How samples are chosen.")
@click.option("--rounds", type=click.IntRange(1, MOST_ROUNDS), help="Of fitting.  [default: the kind's]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Decides every random choice.")
@click.option("--threads", type=click.IntRange(min=1), help="[default: PEDCORE_THREADS, else every core]")
@click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")
@label_options
def command(
    *,
    dataset: Path,
    output: Path,
    kind: str | None,
    negatives: tuple[str, ...],
    recipe: str,
    rounds: int | None,
    seed: int,
    threads: int | None,
    overwrite: bool,
    every: int,
    **labels: Any,
) -> None:
    """Train a detector on a labelled DATASET, and report how it does on images that it held out."""
    data = read_dataset(dataset, **labels)[::every]
    # Now, and not after the training.
    inputs = [dataset, *negatives, labels["ignore"], labels["images"], *(sample.path for sample in data)]
    check_targets(
        [output], map(str, filter(None, inputs)), may_replace=overwrite, hint="pass --overwrite to replace it"
    )
    train(data, kind=kind, negatives=negatives, recipe=recipe, rounds=rounds, seed=seed, threads=threads).save(output)
    click.echo(f"Saved {output}", err=True)
