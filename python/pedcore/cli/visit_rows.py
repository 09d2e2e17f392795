"""What ``pedcore events`` writes: a row and a snapshot for each visit."""

from __future__ import annotations

import os
import re
import zlib
from datetime import datetime, timedelta
from pathlib import Path

from pedcore.cli.rows import Cell, Rows
from pedcore.cli.run import Consumer, Run, counted
from pedcore.streaming.jobs import Seen
from pedcore.tracking.visits import Visit, Watcher

_COLUMNS = ("source", "start", "end", "people", "score", "snapshot")
_SNAPSHOT = re.compile(r"(.*)-\d{6,}\.\d{3}\.jpg", re.DOTALL)
_LONGEST_STEM = 200  # Bytes, which leave room for the time in a file name of 255.


class VisitRows(Consumer):
    """Writes each visit when it is over. A snapshot is there before its row is."""

    def __init__(self, run: Run, format: str, gap: float, snapshots: Path | None) -> None:
        self._run, self._format, self._folder = run, format, snapshots
        self._watcher = Watcher(gap, run.detector.threshold)
        self._announced: Visit | None = None
        self._clock: datetime | None = None
        self._visits = 0

    def targets(self) -> list[Path]:
        if self._folder is None:
            return []
        self._stems = {name: _shortened(self._folder / short) for name, short in self._run.short_names().items()}
        stems = set(self._stems.values())
        earlier = [
            path
            for folder in {stem.parent for stem in stems}
            for path in folder.glob("*.jpg")
            if (match := _SNAPSHOT.fullmatch(path.name)) and folder / match[1] in stems
        ]
        return earlier or [_snapshot_path(min(stems), 0)]  # One that is not there, to have the folder checked.

    def start(self) -> None:
        self._rows = Rows(self._run, self._format, _COLUMNS + ("clock",) * self._run.live)

    def add(self, seen: Seen) -> None:
        assert seen.size is not None
        self._job = seen.job
        for visit in self._watcher.update(seen.frame, seen.found, seen.size):
            self._complete(visit)
        if self._run.live and (begun := self._watcher.visit) and begun is not self._announced:
            self._announced = begun
            self._clock = datetime.now().astimezone() - timedelta(seconds=begun.end - begun.start)
            if self._format == "jsonl":
                self._write(begun, None, None)

    def end(self) -> None:
        for visit in self._watcher.end_recording():
            self._complete(visit)

    def summary(self) -> str:
        return counted(self._visits, "event")

    def _complete(self, visit: Visit) -> None:
        path = None
        if self._folder is not None:
            from pedcore.media.images.files import write_image

            if self._clock:
                path = (
                    self._folder
                    / f"{self._clock:%Y-%m-%dT%H-%M-%S}.{self._clock.microsecond // 1000:03}{self._clock:%z}.jpg"
                )
            else:
                path = _snapshot_path(self._stems[visit.source], visit.start)
            if not self._run.keeps(self._job, path):
                write_image(path, visit.snapshot())
        self._visits += 1
        self._write(visit, visit.end, None if path is None else str(path))

    def _write(self, visit: Visit, end: float | None, snapshot: str | None) -> None:
        cells: list[Cell] = [visit.source, visit.start, end, visit.people, visit.score, snapshot]
        self._rows.write([*cells, self._clock.isoformat(timespec="milliseconds")] if self._clock else cells)


def _shortened(stem: Path) -> Path:
    name = os.fsencode(stem.name)
    if len(name) <= _LONGEST_STEM:
        return stem
    return stem.with_name(f"{name[:_LONGEST_STEM].decode(errors='ignore')}~{zlib.crc32(name):08x}")


def _snapshot_path(stem: Path, start: float) -> Path:
    return stem.with_name(f"{stem.name}-{start:010.3f}.jpg")
