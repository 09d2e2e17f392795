"""What the commands that read sources share: their arguments, signals, progress and summary."""

from __future__ import annotations

import functools
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from pedcore._progress import note, progress
from pedcore._text import counted
from pedcore.cli.options import Command, detector_options, option_files
from pedcore.outputs.guards import names_folder

if TYPE_CHECKING:
    from pedcore.outputs import Output
    from pedcore.pipeline import Pipeline, Playlist


class Request(NamedTuple):
    """The shared arguments. `options` are the keywords for `pedcore.Detector`."""

    sources: tuple[str, ...]
    output: str | None
    every: int
    fps: float | None
    insecure: bool
    resume: bool
    overwrite: bool
    scheduler: str | None
    quiet: bool
    options: dict[str, Any]

    @property
    def path(self) -> Path | None:
        """``--output``, or None for standard output."""
        return None if self.output in (None, "-", "/dev/stdout") else Path(self.output or ".")

    def file(self) -> Path | None:
        """Return `path`, which must not be a folder."""
        if self.path and names_folder(self.output or "."):
            raise ValueError(f"--output {self.output} must be a file, and not a folder")
        return self.path

    def folder(self) -> Path:
        """Return `path`, which must be a folder."""
        if self.path is None:
            raise ValueError("a folder of results needs --output")
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"--output {self.path} must be a folder")
        return self.path


start_option = click.option(
    "--start", metavar="TIME", help="When the first file began, as 2027-01-04T09:00.  [default: by its path or tags]"
)


def reads_sources(*, output: str = "The file of results.  [default: stdout]") -> Callable[[Command], Command]:
    """Give a command the shared arguments as one, ``request``. `output` is the help for that option."""
    shared = [
        click.argument("sources", nargs=-1, required=True, metavar="SOURCE..."),
        click.option("-o", "--output", type=click.Path(), help=output),
        click.option("--every", type=click.IntRange(1), default=1, metavar="N", help="Take every Nth frame or photo."),
        click.option("--fps", type=float, metavar="N", help="The real frames a second, of photos or a time-lapse."),
        click.option("--insecure", is_flag=True, help="Accept any certificate, for a camera that signs its own."),
        click.option("--resume", is_flag=True, help="Continue an interrupted run with the same --output."),
        click.option("--overwrite", is_flag=True, help="Replace existing outputs."),
        click.option("--scheduler", metavar="ADDRESS", help="Spread the files over this Dask cluster."),
        click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary."),
        detector_options(),
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> None:
            _import_engine()
            command(request=Request(*map(arguments.pop, Request._fields)), **arguments)

        decorated: Command = gathered
        for option in reversed(shared):
            decorated = option(decorated)
        return decorated

    return decorate


def run(
    request: Request,
    pipeline: Pipeline,
    outputs_for: Callable[[Playlist], list[Output]],
    *,
    thin: bool = False,
    **settings: Any,
) -> None:
    """Run a command's pipeline into its outputs. `settings` are its own options, which a resumed run must repeat."""
    from pedcore.outputs.batch import Batch
    from pedcore.pipeline import Playlist

    playlist = Playlist(
        request.sources,
        request.every,
        thin=thin,
        fps=request.fps,
        insecure=request.insecure,
        one_camera=bool(pipeline.analytics),
        start=settings.get("start"),
    )
    if request.scheduler:
        from pedcore.cluster import search_on_cluster

        pipeline.search = functools.partial(search_on_cluster, request.scheduler, pipeline)
    settings |= request.options | {"every": request.every, "fps": request.fps}
    allowed = {"overwrite": request.overwrite, "resume": request.resume}
    batch = Batch(pipeline, playlist, outputs_for, request.path, settings, inputs=option_files(), **allowed)
    if batch.mode.extend_only:
        note(f"{request.path} has no log of an unfinished run, so everything is done again and checked against it")
    status = _Status(playlist)
    try:
        with handling_signals(pipeline.interrupt), closing(batch.run()) as events:
            total = None if request.quiet else _pictures_in(playlist)
            for _ in progress(status.pictures_in(events), total=total, unit=status.unit, show=not request.quiet):
                pass
    finally:
        parts = [*(output.summary() for output in batch.opened), *status.summary()]
        if any(parts) and not request.quiet:
            note("; ".join(filter(None, parts)))
    if pipeline.stopped:
        raise KeyboardInterrupt
    if status.failures:
        raise SystemExit(1)


@contextmanager
def handling_signals(handler: Callable[..., Any]) -> Iterator[None]:
    """Give Ctrl-C and SIGTERM to `handler` for the block, unless they are ignored or some other program's to handle."""
    usual = signal.default_int_handler, signal.SIG_DFL
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, handler) for number in numbers if signal.getsignal(number) in usual}
    try:
        yield
    finally:
        for number, before in earlier.items():
            signal.signal(number, before)


class _Status:
    """Names bad files as they come, and counts for the closing line."""

    def __init__(self, playlist: Playlist) -> None:
        self.unit, self._files = "photo" if playlist.only_photos else "frame", len(playlist.tasks)
        self._pictures = self._detections = self._cached = self.failures = 0
        self._began = time.perf_counter()

    def pictures_in(self, events: Iterable[object]) -> Iterator[None]:
        """Yield once for each picture, also for those that a thinned recording left out."""
        from pedcore.pipeline import FrameResult, SourceEnded

        source, index = None, 0
        for event in events:
            if isinstance(event, SourceEnded) and event.error:
                self.failures += 1
                note(f"Error: {event.error}")
            elif isinstance(event, FrameResult):
                task = event.task
                thinned = task.thin and task.source == source and task.source.kind == "video"
                pictures = (event.frame.index - index) // task.every if thinned else 1
                source, index = task.source, event.frame.index
                if event.cached:
                    self._cached += pictures
                else:
                    self._pictures += pictures
                    self._detections += len(event.found)
                yield from [None] * pictures

    def summary(self) -> Iterator[str]:
        seconds = time.perf_counter() - self._began
        if self._pictures:
            found = f"{counted(self._detections, 'detection')} in {counted(self._pictures, self.unit)}"
            yield f"{found}, {seconds:.2f} s ({self._pictures / seconds:.1f} a second)"
        if self._cached:
            yield f"{counted(self._cached, self.unit)} done before"
        if self.failures and self._files > 1:
            yield f"{self.failures} of {self._files} files failed"


def _pictures_in(playlist: Playlist) -> int | None:
    """Count the photos or frames, where that is cheap."""
    if playlist.only_photos:
        return len(playlist.tasks)
    first, *others = playlist.tasks
    if not others and Path(first.source.location).is_file():
        from pedcore.media.video.reader import Capture

        with suppress(OSError, ImportError), closing(Capture(first.source)) as capture:
            return len(range(0, capture.count, first.every)) or None
    return None


def _import_engine() -> None:
    """Spare a new process the work that it has no use for, since for one photo start-up is most of the time."""
    if "numpy" in sys.modules:  # the process is some other program's
        return
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or NumPy starts a spinning thread on each core
    gc.disable()
    import pedcore.detector
    import pedcore.outputs.batch  # noqa: F401

    gc.freeze()  # modules are never garbage: no collection need visit them, not even the one at exit
    gc.enable()
