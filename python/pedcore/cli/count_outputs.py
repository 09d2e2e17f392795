"""What ``pedcore count`` writes: its rows, its plot and its drawings."""

from __future__ import annotations

from pathlib import Path

from pedcore._atomic import atomic_path
from pedcore.cli.guards import names_folder
from pedcore.cli.rows import Rows
from pedcore.cli.run import Consumer, Run
from pedcore.streaming.jobs import Seen
from pedcore.tracking.counter import Count, Counter

_COLUMNS = ("start", "end", "name", "in", "out", "mean", "peak")


class CountRows(Consumer):
    """Feeds the counter, and writes its rows and, if asked for, their plot."""

    def __init__(self, run: Run, counter: Counter, plot: Path | None) -> None:
        if plot:
            from pedcore._atomic import check_suffix
            from pedcore.evaluation.plots import PLOT_SUFFIXES

            check_suffix(plot, PLOT_SUFFIXES)
        self._run, self._counter, self._plot = run, counter, plot
        self._plotted: list[Count] = []

    def targets(self) -> list[Path]:
        return [self._plot] if self._plot else []

    def check(self, first: Seen) -> None:
        assert first.size is not None
        self._counter.fit(first.size)

    def start(self) -> None:
        self._rows = Rows(self._run, "csv", _COLUMNS)

    def add(self, seen: Seen) -> None:
        assert seen.size is not None
        self._write(self._counter.update(seen.frame, seen.found, seen.size))

    def end(self) -> None:
        self._write(self._counter.end_recording())

    def close(self, finished: bool) -> None:
        self._write(self._counter.finish())
        if self._plot and self._plotted:
            from pedcore.tracking.figures import plot_counts

            with atomic_path(self._plot) as draft:
                plot_counts(self._plotted, self._counter.places).savefig(draft, dpi=130)

    def summary(self) -> str:
        totals = zip(self._counter.places, self._counter.totals, strict=True)
        return "; ".join(f"{place.name}: {total.in_} in, {total.out} out" for place, total in totals)

    def _write(self, counts: list[Count]) -> None:
        for count in counts:
            self._rows.write(count)
        if self._plot:
            self._plotted += counts


def drawing(run: Run, counter: Counter, target: str) -> Consumer:
    """Return what writes ``--draw``. It must come after the `CountRows` that feeds `counter`."""
    from pedcore.cli.pictures import Pictures
    from pedcore.media.images.files import WRITABLE_SUFFIXES
    from pedcore.tracking.figures import draw_places

    if Path(target).suffix.lower() in WRITABLE_SUFFIXES and not names_folder(target):
        return _FirstFrame(counter, Path(target))
    return Pictures(run, "--draw", target, lambda seen: draw_places(seen.found.draw(seen.frame.image), counter))


class _FirstFrame(Consumer):
    def __init__(self, counter: Counter, path: Path) -> None:
        self._counter, self._path, self._written = counter, path, False

    def targets(self) -> list[Path]:
        return [self._path]

    def add(self, seen: Seen) -> None:
        if not self._written:
            from pedcore.media.images.files import write_image
            from pedcore.tracking.figures import draw_places, with_axes

            image = seen.found.draw(seen.frame.image)
            write_image(self._path, with_axes(draw_places(image, self._counter, totals=False)))
            self._written = True
