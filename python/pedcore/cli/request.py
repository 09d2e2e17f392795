"""The arguments of every command that reads sources. `pedcore.cli.run` tells how to write one."""

from __future__ import annotations

import functools
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import click

from pedcore.cli.options import Command, detector_options


class Request(NamedTuple):
    """The shared arguments. A command gives its own defaults with ``_replace``."""

    sources: tuple[str, ...]
    output: str | None
    every: int
    resume: bool
    overwrite: bool
    scheduler: str | None
    quiet: bool
    options: dict[str, Any]
    """The keywords for `pedcore.Detector` that the user gave."""
    thin: bool = False
    """See `Job.thin`. It is no argument, but a command's own choice."""


def reads_sources(
    *, output: str = "The file of results.  [default: stdout]", several: bool = True
) -> Callable[[Command], Command]:
    """Give a command the shared arguments, which it receives as one, ``request``.

    Parameters
    ----------
    output : str
        The help for ``--output``.
    several : bool
        Whether it takes more than one SOURCE. A single one may still be a folder or a pattern.
    """
    shared = [
        click.argument("sources", nargs=-1 if several else 1, required=True, metavar="SOURCE" + "..." * several),
        click.option("-o", "--output", type=click.Path(), help=output),
        click.option(
            "--every", type=click.IntRange(min=1), default=1, metavar="N", help="Take every Nth frame or photo."
        ),
        click.option("--resume", is_flag=True, help="Continue an interrupted run with the same --output."),
        click.option("--overwrite", is_flag=True, help="Replace existing outputs."),
        click.option("--scheduler", metavar="ADDRESS", help="Spread the files over this Dask cluster."),
        click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary."),
        detector_options(),
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> None:
            with _quick_imports():
                import_module("pedcore.cli.run")
            if not several:
                arguments["sources"] = (arguments["sources"],)
            request = Request(*(arguments.pop(name) for name in Request._fields if name in arguments))
            command(request=request, **arguments)

        decorated: Command = gathered
        for option in reversed(shared):
            decorated = option(decorated)
        return decorated

    return decorate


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
