"""The folder of ``--format yolo``, with a file for each picture.

Users keep their own labels in such folders, under the same names. So a hidden list there notes each file that is
written, as ``[source, file, checksum]``, and only a file that still matches its line is ever deleted.
"""

from __future__ import annotations

import glob
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pedcore._atomic import write_atomically
from pedcore._progress import note
from pedcore.cli.sinks import Policy, Write, append, open_file, record_of
from pedcore.results.names import yolo_name
from pedcore.results.records import yolo_text
from pedcore.streaming.jobs import Seen
from pedcore.video.sources import Source

_LIST = ".pedcore-written"


class _Written(NamedTuple):
    source: str
    file: str
    checksum: int

    def line(self) -> bytes:
        return json.dumps(self).encode() + b"\n"


class YoloFolder:
    """The files of `sources` in `folder`. They are named by `short_names`, which has a relative path for each."""

    def __init__(self, folder: Path, sources: list[Source], short_names: dict[str, str]) -> None:
        self._folder, self._sources, self._short_names = folder, sources, short_names
        self._uses = Counter(str(yolo_name(short)).casefold() for short in short_names.values())

    def existing(self) -> list[Path]:
        """List the files that would read as results of the sources, whoever wrote them."""
        return [*self._named_after_sources(), *self._unchanged(self._listed())]

    @contextmanager
    def open(self, policy: Policy) -> Iterator[Write]:
        """Write each result's file. To "replace" is first to delete what earlier runs wrote for the same sources."""
        listed = self._listed()
        if policy == "replace":
            for path in self._unchanged(listed):
                path.unlink()
            replaced = set(self._short_names.values())
            listed = [written for written in listed if written.source not in replaced]
        write_atomically(self._folder / _LIST, b"".join(map(_Written.line, listed)))
        known, leftovers = set(listed), set(self._named_after_sources())

        def write(seen: Seen) -> None:
            record = record_of(seen)
            name, text = self._file_name(record.name, record.frame), yolo_text(record)
            written = _Written(self._short_names[record.name], name.as_posix(), zlib.crc32(text.encode()))
            if written not in known:
                append(list_file, written.line())
            with open_file(self._folder / name, policy) as file:
                file.write(text)
            leftovers.discard(self._folder / name)

        with (self._folder / _LIST).open("ab", buffering=0) as list_file:
            yield write
        if leftovers:
            note(f"Warning: kept {len(leftovers)} file(s) that are no results of this run, such as {min(leftovers)}")

    def _file_name(self, name: str, frame: int | None) -> Path:
        """Of ``a.jpg`` and ``a.png``, each keeps its suffix."""
        short = self._short_names[name]
        return yolo_name(f"{short}.txt" if self._uses[str(yolo_name(short)).casefold()] > 1 else short, frame)

    def _named_after_sources(self) -> Iterator[Path]:
        for source in self._sources:
            first = self._folder / self._file_name(source.name, None if source.kind == "photo" else 0)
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
