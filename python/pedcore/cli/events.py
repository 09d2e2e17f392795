"""``pedcore events``."""

from __future__ import annotations

from pathlib import Path

import click

from pedcore.cli.run import Request, reads_sources, run, start_option
from pedcore.io.formats import format_of


@click.command("events")
@click.option(
    "--gap", type=float, default=2, show_default=True, metavar="SECONDS", help="So long with no one ends a visit."
)
@click.option(
    "--snapshots",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save the best frame of each visit in this folder.",
)
@click.option("--format", type=click.Choice(["csv", "jsonl"]), help="[default: by the output's suffix, else csv]")
@start_option
@reads_sources()
def command(request: Request, gap: float, start: str | None, snapshots: Path | None, format: str | None) -> None:
    """List the times when someone was in view.

    There is a row for each visit. A SOURCE is a recording, a folder of them, a glob pattern, a camera's number or a
    stream's address. For a live source, JSON lines also tell of each visit as it starts, in a line with no end.
    Unless you pass --filter none, the network uses the motion filter, on about ten frames a second of a recording.
    """
    from pedcore.analytics.visits import VisitDetector
    from pedcore.detector import Detector
    from pedcore.outputs import Output
    from pedcore.outputs.visits import VisitTable
    from pedcore.pipeline import Pipeline, Playlist, fixed_camera_options

    format = format or ("jsonl" if format_of(Path(request.output or "")) == "jsonl" else "csv")
    request = request._replace(options=fixed_camera_options(request.options))

    def outputs_for(playlist: Playlist) -> list[Output]:
        return [VisitTable(request.file(), format, playlist, snapshots)]

    pipeline = Pipeline(Detector(**request.options), analytics=[VisitDetector(gap)])
    run(request, pipeline, outputs_for, thin=True, format=format, gap=gap, start=start, snapshots=snapshots)
