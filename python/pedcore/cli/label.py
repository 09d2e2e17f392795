"""``pedcore label``."""

from __future__ import annotations

import click

from pedcore.cli.run import Request, reads_sources, run


@click.command("label")
@click.option(
    "--format",
    type=click.Choice(["yolo", "coco"]),
    default="yolo",
    show_default=True,
    help="Of the labels. CVAT imports coco, and Label Studio either.",
)
@reads_sources(output="The data set's folder.  [required]")
def command(request: Request, format: str) -> None:
    """Make a model-labelled data set of photos and videos, to correct and to train on.

    New sources may be added to an earlier data set. Labels that were corrected are never replaced, not even by
    --overwrite. For a video, --every 30 gives about one picture a second.
    """
    from pedcore.detector import Detector
    from pedcore.outputs.labels import Prelabels
    from pedcore.pipeline import Pipeline

    if request.output is None:
        raise click.UsageError("Missing option '--output'.")
    pipeline = Pipeline(Detector(**request.options))
    run(request, pipeline, lambda playlist: [Prelabels(request.folder(), format, playlist)], format=format)
