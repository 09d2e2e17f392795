"""The report of a count: one HTML file that needs nothing else, and shows nobody."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from pedcore import __version__
from pedcore._atomic import check_suffix, write_atomically
from pedcore._text import counted
from pedcore.analytics.counting import Counter, Crossing, Footage
from pedcore.analytics.shapes import Shape, Zone
from pedcore.media.sources import Source
from pedcore.outputs import Output, WriteMode
from pedcore.outputs.guards import other_results
from pedcore.outputs.report.figures import Figures, day_name
from pedcore.outputs.report.scene import HEAT_COLOURS, Scene
from pedcore.pipeline import FrameResult, Playlist, SourceEnded


class CountReport(Output):
    """It reads crossings and footage, and no `Count`, so the length of the table's periods changes nothing in it."""

    def __init__(self, path: Path, playlist: Playlist, counter: Counter) -> None:
        check_suffix(path, (".html", ".htm"))
        self._path, self._sources, self._counter = path, playlist.sources, counter
        self._failed: list[str] = []

    def targets(self) -> list[Path]:
        return [self._path]

    def open(self, mode: WriteMode) -> None:
        super().open(mode)
        assert self._counter.size is not None
        self._figures, self._scene = Figures(self._counter), Scene(self._counter.size)

    def handle(self, event: object) -> None:
        if isinstance(event, FrameResult):
            self._scene.update(event)
        elif isinstance(event, Footage):
            self._figures.add_footage(event)
        elif isinstance(event, Crossing):
            self._figures.add_crossing(event)
        elif isinstance(event, SourceEnded) and event.error:
            self._failed.append(_name(event.task.source))

    def close(self, finished: bool) -> None:
        if self._figures.span is None or (self.mode.extend_only and not finished):
            return
        page = self._page(*self._figures.span, finished).encode(errors="replace")  # a file's name may be any bytes
        if self.mode.keeps(self._path, done=False) and self._path.read_bytes() != page:
            raise other_results(self._path)
        write_atomically(self._path, page)

    def _page(self, start: float, end: float, finished: bool) -> str:
        figures, counter = self._figures, self._counter
        assert counter.size is not None
        return _template().render(
            sources=_describe(self._sources),
            failed=self._failed,
            finished=finished or self._sources[0].kind == "live",  # a camera has no other end than a stop
            span=self._span(start, end),
            end=self._moment(end),
            size=counter.size,
            places=[self._place(index, shape, counter.size) for index, shape in enumerate(counter.shapes)],
            totals=figures.grouped(lambda day, hour: 0)[0],
            hours=figures.grouped(lambda day, hour: hour),
            days=figures.grouped(lambda day, hour: day),
            coverage=figures.coverage(),
            gaps=figures.gaps,
            longest_gaps=[
                (self._moment(begun), self._moment(over), seconds)
                for seconds, begun, over in sorted(figures.gaps.longest, key=lambda gap: gap[1])
            ],
            view=self._scene.view(),
            heat=self._scene.heat(),
            heat_colours=HEAT_COLOURS,
            version=__version__,
        )

    def _place(self, index: int, shape: Shape, size: tuple[int, int]) -> dict[str, Any]:
        stays, is_zone = self._figures.stays[index], isinstance(shape, Zone)
        return {"index": index, "shape": shape, "is_zone": is_zone, "anchor": _anchor(shape, size), "stays": stays}

    def _span(self, start: float, end: float) -> str:
        first, last = self._counter.clock_at(start), self._counter.clock_at(end)
        if not (first and last):
            return "Date and time partly unknown" if first or last else "Date and time unknown"
        until = f"{last:%H:%M}" if first.date() == last.date() else f"{day_name(last)} {last:%Y, %H:%M}"
        return f"{day_name(first)} {first:%Y, %H:%M} to {until} {last:%Z}"

    def _moment(self, time: float) -> str:
        if clock := self._counter.clock_at(round(time, 3)):
            return f"{day_name(clock)}, {clock:%H:%M:%S}"
        minutes, seconds = divmod(round(time), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _template() -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"duration": _duration, "number": "{:,}".format, "counted": counted}
    return environment.get_template("page.html")


def _name(source: Source) -> str:
    """Return a file's name without its folders. No part of an address is for a stranger's eyes."""
    return "a camera" if source.kind == "live" or "://" in source.name else os.path.basename(source.name)  # noqa: PTH119


def _describe(sources: list[Source]) -> str:
    return _name(sources[0]) if len(sources) == 1 else counted(len(sources), "file")


def _duration(seconds: float) -> str:
    """Return such as "4.5 s", "2 min 5 s" or "63 h"."""
    if seconds < 59.95:
        return f"{round(seconds, 1):g} s"
    if round(seconds) < 3600:
        (large, small), units = divmod(round(seconds), 60), ("min", "s")
    else:
        (large, small), units = divmod(round(seconds / 60), 60), ("h", "min")
    return f"{large:,} {units[0]}" + (f" {small} {units[1]}" if small else "")


def _anchor(shape: Shape, size: tuple[int, int]) -> list[float]:
    """Return where a shape's number goes: a zone's first corner, or the middle of what is seen of a line."""
    points = (
        np.array(shape.points[:1]) if isinstance(shape, Zone) else np.linspace(shape.points[0], shape.points[1], 101)
    )
    margin = 0.04 * max(size)
    seen = points[((points >= 0) & (points <= size)).all(axis=1)]
    middle = (seen if len(seen) else points).mean(axis=0)
    return [round(value, 1) for value in middle.clip(margin, np.subtract(size, margin)).tolist()]
