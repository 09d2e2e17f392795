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
    help="The lowest score that --blur covers.  [default: 0.03]",
)
@reads_sources(output="A file, or a folder for yolo.  [default: stdout]")
def command(
    request: Request, format: str | None, draw: str | None, track: bool, blur: str | None, blur_threshold: float | None
) -> None:
    """Find people in photos, folders, videos and cameras.

    A SOURCE is a file, a folder, a glob pattern, a camera's number or a stream's address. A file that cannot be read
    is named and passed over, and the exit status is then 1.
    """
    from pedcore._checks import number
    from pedcore.detector import Detector
    from pedcore.outputs import Output
    from pedcore.outputs.tables import DetectionTable
    from pedcore.pipeline import Pipeline, Playlist

    format, min_score = format or format_of(Path(request.output or "")) or "csv", 1.0
    if blur is not None:
        from pedcore.analytics.redaction import BLUR_THRESHOLD

        min_score = BLUR_THRESHOLD if blur_threshold is None else number("--blur-threshold", blur_threshold, 0, 1)
    detector = Detector(**request.options)

    def outputs_for(playlist: Playlist) -> list[Output]:
        outputs: list[Output] = []
        if blur is not None:
            from pedcore.outputs.blurred import Blurred

            outputs.append(Blurred(blur, playlist, detector.threads, min(min_score, detector.threshold)))
        if draw is not None:
            from pedcore.outputs.pictures import Pictures

            outputs.append(Pictures("--draw", draw, playlist, detector.threads, lambda r: r.found.draw(r.frame.image)))
        if format == "yolo":
            from pedcore.outputs.yolo_folder import YoloFolder

            return [*outputs, YoloFolder(request.folder(), playlist)]
        return [*outputs, DetectionTable(request.file(), format, playlist, tracked=track)]

    pipeline = Pipeline(detector, track=track, min_score=min_score)
    paths: dict[str, Any] = {"draw": draw and Path(draw), "blur": blur and Path(blur)}
    run(request, pipeline, outputs_for, format=format, track=track, blur_threshold=min_score, **paths)
