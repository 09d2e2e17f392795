"""``pedcore count``."""

from __future__ import annotations

from pathlib import Path

import click

from pedcore.cli.options import FILE, numbers_in
from pedcore.cli.run import Request, reads_sources, run, start_option


@click.command("count")
@click.option(
    "--line",
    "lines",
    multiple=True,
    metavar="[NAME=]X1,Y1,X2,Y2",
    help="Count its crossings. Going from the first point to the second, in is from your right to your left.",
)
@click.option(
    "--zone",
    "zones",
    multiple=True,
    metavar="[NAME=]POINTS",
    help="Count the people in X,Y,WIDTH,HEIGHT, or in a polygon X1,Y1,X2,Y2,X3,Y3...",
)
@click.option("--per", type=float, default=60, show_default=True, metavar="SECONDS", help="The length of a period.")
@click.option(
    "--draw",
    type=click.Path(),
    help="A video, for the ids and running totals; or a picture, for the lines and zones on the first frame.",
)
@click.option("--plot", type=FILE, help="Plot the counts over time to a .png, .svg or .pdf file.")
@click.option("--report", type=FILE, help="Write a report to hand over, as one .html file that shows nobody.")
@start_option
@reads_sources(output="A CSV file.  [default: stdout]")
def command(
    request: Request,
    lines: tuple[str, ...],
    zones: tuple[str, ...],
    per: float,
    start: str | None,
    draw: str | None,
    plot: Path | None,
    report: Path | None,
) -> None:
    """Count people across lines and in zones.

    There is a row for each line and zone in each period. Both options may be repeated, and with neither the whole
    picture is one zone. A person's place is their feet. A SOURCE is a camera's number, a stream's address, or one
    camera's videos or frames. The network uses the motion filter, unless you pass --filter none.
    """
    from pedcore.analytics.counting import Counter
    from pedcore.analytics.shapes import shapes_of
    from pedcore.detector import Detector
    from pedcore.outputs import Output
    from pedcore.outputs.counts import CountPlot, CountTable, drawing
    from pedcore.pipeline import Pipeline, Playlist, fixed_camera_options

    request = request._replace(options=fixed_camera_options(request.options))
    detector = Detector(**request.options)
    counter = Counter(shapes_of(_shapes("line", lines), _shapes("zone", zones)), per)

    def outputs_for(playlist: Playlist) -> list[Output]:
        outputs: list[Output] = [CountTable(request.file(), counter)]
        if plot:
            outputs.append(CountPlot(plot, counter))
        if report:
            from pedcore.outputs.report import CountReport

            outputs.append(CountReport(report, playlist, counter))
        if draw:
            outputs.append(drawing(draw, playlist, counter, detector.threads))
        return outputs

    pipeline = Pipeline(detector, analytics=[counter])
    run(
        request,
        pipeline,
        outputs_for,
        line=lines,
        zone=zones,
        per=per,
        start=start,
        draw=draw and Path(draw),
        plot=plot,
        report=report,
    )


def _shapes(kind: str, texts: tuple[str, ...]) -> dict[str, list[float]]:
    shapes = {}
    for number, text in enumerate(texts, 1):
        name, _, points = text.rpartition("=")
        name, numbers = name.strip() or f"{kind}{number}", numbers_in(points)
        if len(numbers) < 4 or len(numbers) % 2 or (kind == "line" and len(numbers) > 4):
            form = "X1,Y1,X2,Y2" if kind == "line" else "X,Y,WIDTH,HEIGHT, or three or more X,Y corners"
            raise click.BadParameter(f"{points!r} is not {form}", param_hint=f"--{kind}")
        if name in shapes:
            raise click.BadParameter(f"two are named {name!r}; give each a name of its own", param_hint=f"--{kind}")
        shapes[name] = numbers
    return shapes
