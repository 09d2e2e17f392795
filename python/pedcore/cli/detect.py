"""``pedcore detect``."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pedcore.cli.options import detector_options


@click.command("detect")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--format",
    type=click.Choice(["csv", "jsonl", "counts", "coco", "yolo", "mot"]),
    help="[default: by the output's suffix, else csv]",
)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="A file, or a folder for yolo.  [default: stdout]"
)
@click.option("--draw", type=click.Path(path_type=Path), help="Draw the boxes to a picture, a video or a folder.")
@click.option("--every", type=click.IntRange(min=1), default=1, metavar="N", help="Take every Nth frame or photo.")
@click.option("--resume", is_flag=True, help="Continue an interrupted run with the same --output.")
@click.option("--overwrite", is_flag=True, help="Replace existing outputs.")
@click.option("--scheduler", metavar="ADDRESS", help="Spread the files over this Dask cluster.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")
@detector_options()
def command(**arguments: Any) -> None:
    """Find people in photos, folders, videos and cameras.

    A SOURCE is a file, a folder, a glob pattern, a camera's number or a stream's address. A file that cannot be read
    is named and passed over, and the exit status is then 1.
    """
    with _quick_imports():
        from pedcore.cli.detect_plan import Plan, Request
        from pedcore.cli.detect_run import run
        from pedcore.detector import Detector

    request = Request(**arguments)
    if not run(Detector(**request.options), Plan(request)):
        raise SystemExit(1)


@contextmanager
def _quick_imports() -> Iterator[None]:
    """Spare a new process the work that it has no use for, since for one photo start-up is most of the time."""
    if "numpy" in sys.modules:  # the process is some other program's
        yield
        return
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or NumPy starts a spinning thread on each core
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # modules are never garbage: no collection need visit them, not even the one at exit
        gc.enable()
