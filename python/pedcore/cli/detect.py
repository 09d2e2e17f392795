"""``pedcore detect``."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pedcore.cli.run import Request, reads_sources, run
from pedcore.io.formats import FORMATS, format_of


@click.command("detect")
@click.option("--format", type=click.Choice(sorted(FORMATS)), help="[default: by the output's suffix, else csv]")
@click.option("--draw", type=click.Path(), help="Draw the boxes to a picture, a video or a folder.")
@click.option("--track", is_flag=True, help="Follow people from frame to frame, and give each an id.")
@click.option("--blur", type=click.Path(), help="Hide the people, to a picture, a video or a folder.")
@click.option(
    "--blur-threshold",
    type=click.FloatRange(0, 1),
    metavar="SCORE",
    help="The lowest score that --blur covers.  [default: 0.025]",
)
@click.option("--boxes", type=click.Path(), metavar="RESULTS", help="Have --blur cover these boxes, and not search.")
@reads_sources(output="A file, or a folder for yolo.  [default: stdout]")
def command(
    request: Request,
    format: str | None,
    draw: str | None,
    track: bool,
    blur: str | None,
    blur_threshold: float | None,
    boxes: str | None,
) -> None:
    """Find people in photos, folders, videos and cameras.

    A SOURCE is a file, a folder, a glob pattern, a camera's number or a stream's address. A file that cannot be read
    is named and passed over, and the exit status is then 1.
    """
    from pedcore.detector import Detector
    from pedcore.outputs import Output
    from pedcore.outputs.tables import DetectionTable
    from pedcore.pipeline import Pipeline, Playlist

    format = format or format_of(Path(request.output or "")) or "csv"
    if boxes is not None and (blur is None or request.scheduler):
        raise click.UsageError("--boxes needs --blur, and leaves no search for a --scheduler")
    settings: dict[str, Any] = {"draw": draw and Path(draw), "blur": blur and Path(blur)}
    if blur is None:
        pipeline = Pipeline(Detector(**request.options), track=track)
    else:
        from pedcore.pipeline.blurring import blur_pipeline

        pipeline = blurring = blur_pipeline(request.options, blur_threshold, boxes, track=track)
        settings |= blurring.settings
    threads = pipeline.detector.threads

    def outputs_for(playlist: Playlist) -> list[Output]:
        outputs: list[Output] = []
        if blur is not None:
            from pedcore.outputs.blurred import Blurred

            blurring.prepare(playlist)
            outputs.append(Blurred(blur, playlist, threads))
        if draw is not None:
            from pedcore.outputs.pictures import Pictures

            outputs.append(Pictures("--draw", draw, playlist, threads, lambda r: r.listed.draw(r.frame.image)))
        if format == "yolo":
            from pedcore.outputs.yolo_folder import YoloFolder

            return [*outputs, YoloFolder(request.folder(), playlist)]
        return [*outputs, DetectionTable(request.file(), format, playlist, tracked=track)]

    run(request, pipeline, outputs_for, format=format, track=track, **settings)
