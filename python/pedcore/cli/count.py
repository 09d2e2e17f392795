"""``pedcore count``."""

from __future__ import annotations

from pathlib import Path

import click

from pedcore.cli.guards import FILE
from pedcore.cli.options import numbers_in
from pedcore.cli.request import Request, reads_sources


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
@reads_sources(output="A CSV file.  [default: stdout]", several=False)
def command(
    request: Request, lines: tuple[str, ...], zones: tuple[str, ...], per: float, draw: str | None, plot: Path | None
) -> None:
    """Count people across lines and in zones.

    There is a row for each line and zone in each period. Both options may be repeated, and with neither the whole
    picture is one zone. A person's place is their feet. SOURCE is a video, a camera's number, a stream's address, or
    a folder of frames or recordings. The network uses the motion filter, unless you pass --filter none.
    """
    from pedcore.answers import with_defaults
    from pedcore.cli.count_outputs import CountRows, drawing
    from pedcore.cli.run import Run
    from pedcore.tracking.counter import Counter
    from pedcore.tracking.places import places_of

    places = places_of(_shapes("line", lines), _shapes("zone", zones))
    settings = {
        "--line": list(lines),
        "--zone": list(zones),
        "--per": per,
        "--draw": draw and Path(draw),
        "--plot": plot,
    }
    run = Run(request._replace(options=with_defaults(request.options)), "csv", track=True, settings=settings)
    counter = Counter(places, per, run.detector.threshold, live=run.live)
    run.feed(CountRows(run, counter, plot), *([drawing(run, counter, draw)] if draw else []))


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
