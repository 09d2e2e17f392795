"""A folder of YOLO files, with one for each picture.

Users keep their own labels in such folders, under the same names, and correct ours. So a hidden list there notes each
file that is written, as ``[source, file, checksum]``. Only a file that still matches its line is ever deleted, or
replaced by ``--resume``.
"""

from __future__ import annotations

import glob
import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pedcore._atomic import write_atomically
from pedcore._progress import warn
from pedcore.cli.run import Consumer, Run
from pedcore.cli.text_file import append, other_results
from pedcore.io.formats import check_name_fits, yolo_name
from pedcore.io.records import Record, YoloWriter
from pedcore.streaming.jobs import Seen

_LIST = ".pedcore-written"
_DRAFT = ".pedcore-draft"  # one name, so that the next run clears away what a kill leaves


class _Written(NamedTuple):
    source: str
    file: str
    checksum: int

    def line(self) -> bytes:
        return json.dumps(self).encode() + b"\n"


class YoloFolder(Consumer):
    """Writes each result's file to `folder`, under its source's short name."""

    def __init__(self, run: Run, folder: Path) -> None:
        if not folder.is_dir():
            check_name_fits(folder, "yolo")
        self._run, self._folder = run, folder

    def path(self, name: str, frame: int | None) -> Path:
        """Return the file for a source's name, and for a video its frame's index. Call it after `targets`."""
        return self._writer.path(self._short_names[name], frame)

    def targets(self) -> list[Path]:
        """List the files that would read as results of the sources, whoever wrote them."""
        self._short_names = self._run.short_names()
        self._writer = YoloWriter(self._folder, names=self._short_names.values())
        return list(dict.fromkeys([*self._named_after_sources(), *self._unchanged(self._listed())]))

    def start(self) -> None:
        listed = self._listed()
        self._ours = set(self._unchanged(listed))
        if not self._run.verifying:  # what is still a result is written again, and no stale frame remains
            while self._ours:
                self._ours.pop().unlink()
            replaced = set(self._short_names.values())
            listed = [written for written in listed if written.source not in replaced]
        write_atomically(self._folder / _LIST, b"".join(map(_Written.line, listed)))
        self._known, self._leftovers = set(listed), set(self._named_after_sources())
        self._corrected: list[Path] = []
        self._list = (self._folder / _LIST).open("ab", buffering=0)

    def add(self, seen: Seen) -> None:
        name = seen.frame.name
        path = self.path(name, None if seen.frame.time is None else seen.frame.index)
        data = self._writer.text(Record(name, seen.found, seen.size)).encode()
        self._leftovers.discard(path)
        held = path.read_bytes() if self._run.request.resume and path.is_file() else None
        if held not in (None, data):
            if path in self._ours:
                raise other_results(path)
            self._corrected.append(path)
        written = _Written(self._short_names[name], path.relative_to(self._folder).as_posix(), zlib.crc32(data))
        if written not in self._known:
            append(self._list, written.line())
        if held is None:
            path.parent.mkdir(parents=True, exist_ok=True)
            (self._folder / _DRAFT).write_bytes(data)  # or a file cut by a kill would pass for a corrected one
            (self._folder / _DRAFT).replace(path)

    def close(self, finished: bool) -> None:
        self._list.close()
        (self._folder / _DRAFT).unlink(missing_ok=True)
        if self._corrected:
            warn(f"kept {len(self._corrected)} file(s) that were edited, such as {self._corrected[0]}")
        if finished and self._leftovers:
            warn(f"kept {len(self._leftovers)} file(s) that are no results of this run, such as {min(self._leftovers)}")

    def _named_after_sources(self) -> Iterator[Path]:
        for source in self._run.sources:
            first = self.path(source.name, None if source.kind == "photo" else 0)
            if source.kind != "photo":
                stem, _, number = first.stem.rpartition("_")
                yield from sorted(first.parent.glob(f"{glob.escape(stem)}_{'[0-9]' * len(number)}*.txt"))
            elif first.is_file():
                yield first

    def _listed(self) -> list[_Written]:
        listed = []
        with suppress(FileNotFoundError):
            for line in (self._folder / _LIST).read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a kill may have cut the line
                    source, file, checksum = json.loads(line)
                    if yolo_name(file).as_posix() == file:  # which keeps it inside the folder
                        listed.append(_Written(str(source), file, int(checksum)))
        return listed

    def _unchanged(self, listed: list[_Written]) -> Iterator[Path]:
        """Yield the listed files of the sources that nobody has edited since."""
        shorts = set(self._short_names.values())
        for source, file, checksum in listed:
            path = self._folder / file
            if source in shorts and path.is_file() and zlib.crc32(path.read_bytes()) == checksum:
                yield path
