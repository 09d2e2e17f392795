"""A folder of YOLO files, with one for each picture.

Users keep their own labels in such folders, under the same names, and correct ours. So a hidden list there notes each
file that is written, as ``[source, file, checksum]``. Only a file that still matches its line is ever deleted, or
replaced by ``--resume``.
"""

from __future__ import annotations

import glob
import zlib
from collections.abc import Iterator
from pathlib import Path

from pedcore._progress import warn
from pedcore.io.formats import check_name_fits, yolo_name
from pedcore.io.records import Record, YoloWriter, yolo_text
from pedcore.outputs import Output, WriteMode
from pedcore.outputs.guards import Manifest, other_results
from pedcore.pipeline import FrameResult, Playlist

_DRAFT = ".pedcore-draft"  # one name, so that the next run clears away what a kill leaves


class YoloFolder(Output):
    """Writes each result's file to `folder`, under its source's short name."""

    def __init__(self, folder: Path, playlist: Playlist) -> None:
        if not folder.is_dir():
            check_name_fits(folder, "yolo")
        self._folder, self._sources, self._short_names = folder, playlist.sources, playlist.short_names()
        self._writer = YoloWriter(folder, names=self._short_names.values())
        self._manifest = Manifest(folder / ".pedcore-written", names=2)
        self._corrected: list[Path] = []

    def targets(self) -> list[Path]:
        """List the files that would read as results of the sources, whoever wrote them."""
        return list(dict.fromkeys([*self._named_after_sources(), *self._unchanged()]))

    def open(self, mode: WriteMode) -> None:
        super().open(mode)
        self._ours = set(self._unchanged())
        if not mode.extend_only:  # what is still a result is written again, and no stale frame remains
            while self._ours:
                self._ours.pop().unlink()
            replaced = set(self._short_names.values())
            self._manifest.entries = {entry: None for entry in self._manifest.entries if entry[0] not in replaced}
        self._manifest.save()
        self._leftovers = set(self._named_after_sources())

    def handle(self, event: object) -> None:
        if not isinstance(event, FrameResult):
            return
        short = self._short_names[event.frame.name]
        path = self._writer.path(short, None if event.task.is_photo else event.frame.index)
        data = yolo_text(Record(short, event.listed, event.size)).encode()
        self._leftovers.discard(path)
        held = path.read_bytes() if self.mode.resume and path.is_file() else None
        if held not in (None, data):
            if path in self._ours:
                raise other_results(path)
            self._corrected.append(path)
        self._manifest.add(short, path.relative_to(self._folder).as_posix(), zlib.crc32(data))
        if held is None:
            path.parent.mkdir(parents=True, exist_ok=True)
            (self._folder / _DRAFT).write_bytes(data)  # or a file cut by a kill would pass for a corrected one
            (self._folder / _DRAFT).replace(path)

    def close(self, finished: bool) -> None:
        (self._folder / _DRAFT).unlink(missing_ok=True)
        if self._corrected:
            warn(f"kept {len(self._corrected)} file(s) that were edited, such as {self._corrected[0]}")
        if finished and self._leftovers:
            warn(f"kept {len(self._leftovers)} file(s) that are no results of this run, such as {min(self._leftovers)}")

    def _named_after_sources(self) -> Iterator[Path]:
        for source in self._sources:
            first = self._writer.path(self._short_names[source.name], None if source.kind == "photo" else 0)
            if source.kind != "photo":
                stem, _, number = first.stem.rpartition("_")
                yield from sorted(first.parent.glob(f"{glob.escape(stem)}_{'[0-9]' * len(number)}*.txt"))
            elif first.is_file():
                yield first

    def _unchanged(self) -> Iterator[Path]:
        """Yield the listed files of the sources that nobody has edited since."""
        shorts = set(self._short_names.values())
        for source, file, checksum in self._manifest.entries:
            path, inside = self._folder / file, yolo_name(file).as_posix() == file
            if source in shorts and inside and path.is_file() and zlib.crc32(path.read_bytes()) == checksum:
                yield path
