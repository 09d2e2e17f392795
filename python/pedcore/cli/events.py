"""``pedcore events``."""

from __future__ import annotations

from pathlib import Path

import click

from pedcore.cli.request import Request, reads_sources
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
@reads_sources()
def command(request: Request, gap: float, snapshots: Path | None, format: str | None) -> None:
    """List the times when someone was in view.

    There is a row for each visit. A SOURCE is a recording, a folder of them, a glob pattern, a camera's number or a
    stream's address. For a live source, JSON lines also tell of each visit as it starts, in a line with no end.
    Unless you pass --filter none, the network uses the motion filter, on about ten frames a second of a recording.
    """
    from pedcore.answers import with_defaults
    from pedcore.cli.run import Run
    from pedcore.cli.visit_rows import VisitRows

    format = format or ("jsonl" if format_of(Path(request.output or "")) == "jsonl" else "csv")
    settings = {"--gap": gap, "--snapshots": snapshots}
    run = Run(
        request._replace(options=with_defaults(request.options), thin=True), format, track=True, settings=settings
    )
    run.feed(VisitRows(run, format, gap, snapshots))
