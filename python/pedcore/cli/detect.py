"""``pedcore detect``."""

from __future__ import annotations

from pathlib import Path

import click

from pedcore.cli.request import Request, reads_sources
from pedcore.io.formats import FORMATS, format_of

BLUR_THRESHOLD = 0.03  # docs/reports/blur-accuracy.md has what it misses


@click.command("detect")
@click.option("--format", type=click.Choice(sorted(FORMATS)), help="[default: by the output's suffix, else csv]")
@click.option("--draw", type=click.Path(), help="Draw the boxes to a picture, a video or a folder.")
@click.option("--track", is_flag=True, help="Follow people from frame to frame, and give each an id.")
@click.option("--blur", type=click.Path(), help="Hide the people, to a picture, a video or a folder.")
@click.option(
    "--blur-threshold",
    type=click.FloatRange(0, 1),
    default=BLUR_THRESHOLD,
    show_default=True,
    metavar="SCORE",
    help="The lowest score that --blur covers.",
)
@reads_sources(output="A file, or a folder for yolo.  [default: stdout]")
def command(
    request: Request, format: str | None, draw: str | None, track: bool, blur: str | None, blur_threshold: float
) -> None:
    """Find people in photos, folders, videos and cameras.

    A SOURCE is a file, a folder, a glob pattern, a camera's number or a stream's address. A file that cannot be read
    is named and passed over, and the exit status is then 1.
    """
    from pedcore._checks import number
    from pedcore.cli.result_text import ResultText
    from pedcore.cli.run import Consumer, Run

    format = format or format_of(Path(request.output or "")) or "csv"
    faint = 1 if blur is None else number("--blur-threshold", blur_threshold, 0, 1)
    settings = {"--draw": draw and Path(draw), "--blur": blur and Path(blur), "--blur-threshold": blur and faint}
    run = Run(request, None if format == "yolo" else format, track=track, faint=faint, settings=settings)
    consumers: list[Consumer] = []
    if blur is not None:
        from pedcore.cli.blurred import Blurred

        consumers.append(Blurred(run, blur, min(faint, run.detector.threshold)))
    if draw is not None:
        from pedcore.cli.pictures import Pictures

        consumers.append(Pictures(run, "--draw", draw, lambda seen: seen.found.draw(seen.frame.image)))
    if format == "yolo":
        from pedcore.cli.yolo_folder import YoloFolder

        assert run.output is not None
        consumers.append(YoloFolder(run, run.output))
    else:
        consumers.append(ResultText(run, format))
    run.feed(*consumers)
