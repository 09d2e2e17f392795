"""What is written of a count: its rows, its plot and its drawings."""

from __future__ import annotations

from pathlib import Path

from pedcore._atomic import atomic_path, check_suffix
from pedcore._progress import warn
from pedcore.analytics.counting import Count, Counter
from pedcore.media.frame import srgb_image
from pedcore.media.images.files import WRITABLE_SUFFIXES, write_image
from pedcore.outputs import Output, WriteMode
from pedcore.outputs.guards import names_folder
from pedcore.outputs.pictures import Pictures
from pedcore.outputs.tables import RowTable
from pedcore.pipeline import FrameResult, Playlist


class CountTable(RowTable):
    """A row for each line and zone in each period."""

    columns = ("start", "end", "name", "in", "out", "mean", "peak", "dwell", "clock")

    def __init__(self, path: Path | None, counter: Counter) -> None:
        super().__init__(path, "csv")
        self._counter = counter

    def handle(self, event: object) -> None:
        if isinstance(event, Count):
            self.write_row([*event[:-1], event.clock.isoformat() if event.clock else None])

    def summary(self) -> str:
        totals = zip(self._counter.shapes, self._counter.totals, strict=True)
        return "; ".join(f"{shape.name}: {total.in_} in, {total.out} out" for shape, total in totals)


class CountPlot(Output):
    """The counts over time."""

    def __init__(self, path: Path, counter: Counter) -> None:
        check_suffix(path, (".png", ".svg", ".pdf"))
        self._path, self._counter = path, counter
        self._counts: list[Count] = []

    def targets(self) -> list[Path]:
        return [self._path]

    def handle(self, event: object) -> None:
        if isinstance(event, Count):
            self._counts.append(event)

    def close(self, finished: bool) -> None:
        from pedcore.outputs.figures import plot_counts

        if self._counts and not _is_kept("--plot", self._path, self.mode):
            with atomic_path(self._path) as draft:
                plot_counts(self._counts, self._counter.shapes).savefig(draft, dpi=130)


def drawing(target: str, playlist: Playlist, counter: Counter, threads: int) -> Output:
    """Return the output for the lines and zones: on the first frame, or on every frame with their running totals."""
    from pedcore.outputs.figures import draw_shapes

    if Path(target).suffix.lower() in WRITABLE_SUFFIXES and not names_folder(target):
        return _FirstFrame(Path(target), counter)
    return Pictures("--draw", target, playlist, threads, lambda r: draw_shapes(r.found.draw(r.frame.image), counter))


def _is_kept(option: str, path: Path, mode: WriteMode) -> bool:
    """Tell whether a file must stay, since no log says that the run that is resumed wrote it."""
    if kept := mode.keeps(path, done=False):
        warn(f"{option} kept {path}, which was there, without checking it")
    return kept


class _FirstFrame(Output):
    def __init__(self, path: Path, counter: Counter) -> None:
        self._path, self._counter, self._written = path, counter, False

    def targets(self) -> list[Path]:
        return [self._path]

    def handle(self, event: object) -> None:
        if isinstance(event, FrameResult) and not self._written:
            from pedcore.outputs.figures import draw_shapes, with_axes

            image = event.found.draw(srgb_image(event.frame))
            if not _is_kept("--draw", self._path, self.mode):
                write_image(self._path, with_axes(draw_shapes(image, self._counter, totals=False)))
            self._written = True
