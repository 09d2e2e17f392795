"""What is written of visits: a row and a snapshot for each."""

from __future__ import annotations

import os
import re
import zlib
from pathlib import Path

from pedcore._text import counted
from pedcore.analytics.visits import Visit, VisitEnded, VisitStarted
from pedcore.media.images.files import write_image
from pedcore.outputs.tables import RowTable
from pedcore.pipeline import FrameResult, Playlist

_SNAPSHOT = re.compile(r"(.*)-\d{6,}\.\d{3}\.jpg", re.DOTALL)
_LONGEST_STEM = 200  # Bytes, which leave room for the time in a file name of 255.


class VisitTable(RowTable):
    """Writes each visit when it is over, and first its snapshot, if there is a folder for those."""

    columns = ("source", "start", "end", "people", "score", "snapshot", "clock")

    def __init__(self, path: Path | None, format: str, playlist: Playlist, snapshots: Path | None) -> None:
        super().__init__(path, format)
        self._live = playlist.live
        self._announces = playlist.live and format == "jsonl"
        self._visits, self._source_done = 0, False
        self._stems: dict[str, Path] = {}
        if snapshots:
            self._stems = {name: _shortened(snapshots / short) for name, short in playlist.short_names().items()}

    def targets(self) -> list[Path]:
        stems = set(self._stems.values())
        snapshots = [
            path
            for folder in {stem.parent for stem in stems}
            for path in folder.glob("*.jpg")
            if (match := _SNAPSHOT.fullmatch(path.name)) and folder / match[1] in stems
        ]
        if stems and not snapshots:  # One that is not there, to have the folder checked.
            snapshots = [_snapshot_path(min(stems), 0)]
        return snapshots + super().targets()

    def handle(self, event: object) -> None:
        if isinstance(event, FrameResult):
            self._source_done = event.task.done
        elif isinstance(event, VisitStarted) and self._announces:
            self._write(event.visit, None, None)
        elif isinstance(event, VisitEnded):
            self._write(event.visit, event.visit.end, self._save_snapshot(event.visit) if self._stems else None)
            self._visits += 1

    def summary(self) -> str:
        return counted(self._visits, "event")

    def _save_snapshot(self, visit: Visit) -> str:
        stem = self._stems[visit.source]
        if self._live and (clock := visit.clock):
            path = stem.with_name(f"{clock:%Y-%m-%dT%H-%M-%S}.{clock.microsecond // 1000:03}{clock:%z}.jpg")
        else:
            path = _snapshot_path(stem, visit.start)
        if not self.mode.keeps(path, self._source_done):
            write_image(path, visit.snapshot())
        return str(path)

    def _write(self, visit: Visit, end: float | None, snapshot: str | None) -> None:
        clock = visit.clock.isoformat(timespec="milliseconds") if visit.clock else None
        self.write_row([visit.source, visit.start, end, visit.people, visit.score, snapshot, clock])


def _shortened(stem: Path) -> Path:
    name = os.fsencode(stem.name)
    if len(name) <= _LONGEST_STEM:
        return stem
    return stem.with_name(f"{name[:_LONGEST_STEM].decode(errors='ignore')}~{zlib.crc32(name):08x}")


def _snapshot_path(stem: Path, start: float) -> Path:
    return stem.with_name(f"{stem.name}-{start:010.3f}.jpg")
