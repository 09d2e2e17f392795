"""Where the results of ``pedcore detect`` go: standard output or a file."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Literal, TextIO, cast

from pedcore.results.names import delimiter_of, distinct_ids
from pedcore.results.records import Record, StreamWriter, text_format
from pedcore.streaming.jobs import Job, Seen, only_photos

Write = Callable[[Seen], None]
Policy = Literal["replace", "extend"]
"""What to do where a file holds other text than is written: replace it, or stop, leaving it as it is."""


def append(file: IO[bytes], data: bytes) -> None:
    """Write all of `data` to an unbuffered file, and name the file if that fails."""
    try:
        while data:
            data = data[file.write(data) :]
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(file.name)) from error


class _File(io.TextIOBase):
    """A text file that is read, not written, for as long as it already holds what is written to it."""

    def __init__(self, file: IO[bytes], policy: Policy) -> None:
        self._file, self._policy = file, policy
        self.comparing = file.seekable() and file.readable()

    def write(self, text: str) -> int:
        data = text.encode(errors="surrogateescape")
        if self.comparing:
            held = self._file.read(len(data))
            if data.startswith(held):
                data = data[len(held) :]
                self.comparing = not data
            else:
                self._file.seek(-len(held), io.SEEK_CUR)
                self.end_here()
        append(self._file, data)
        return len(text)

    def end_here(self) -> None:
        if self.comparing and self._file.read(1):
            self._file.seek(-1, io.SEEK_CUR)
            if self._policy == "extend":
                raise ValueError(
                    f"cannot resume: {self._file.name} holds other results than this run gives, and is left as it "
                    "is; pass --overwrite to replace it"
                )
            self._file.truncate()
        self.comparing = False


@contextmanager
def open_file(path: Path, policy: Policy) -> Iterator[_File]:
    """Open a file that ends up holding just what is written to it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("r+b" if path.is_file() else "wb", buffering=0) as file:
        text = _File(file, policy)
        yield text
        text.end_here()


@contextmanager
def open_text(path: Path | None, format: str, jobs: list[Job], policy: Policy) -> Iterator[Write]:
    """Write one of the single-stream formats to `path`, or to standard output."""
    layout = text_format(format, video=not only_photos(jobs), delimiter=delimiter_of(path))
    record = _coco_records(jobs) if format == "coco" else record_of
    with ExitStack() as stack:
        file = stack.enter_context(open_file(path, policy)) if path else None
        if file is None and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
        writer = StreamWriter(sys.stdout if file is None else cast(TextIO, file), layout)
        try:
            yield lambda seen: writer.write(record(seen))
        except KeyboardInterrupt:
            # Ctrl-C is how a camera's run ends, so leave valid JSON; but never in the midst of earlier results.
            if file is None or (policy == "replace" and not file.comparing):
                with suppress(OSError):
                    writer.close()
            raise
        writer.close()


def record_of(seen: Seen, image_id: int | str | None = None) -> Record:
    """Return what the writers need of a result."""
    frame = seen.frame
    number = None if frame.time is None else frame.index
    return Record(frame.name, seen.found, seen.size, number, frame.time, frame.index, image_id)


def _coco_records(jobs: list[Job]) -> Callable[[Seen], Record]:
    """Return a `record_of` that gives no two pictures of these jobs one id."""
    names = [job.source.name for job in jobs]
    if only_photos(jobs):
        ids = dict(zip(names, distinct_ids(names, [None] * len(names)), strict=True))
        return lambda seen: record_of(seen, ids[seen.frame.name])
    if len(jobs) == 1:
        return record_of
    return lambda seen: record_of(seen, seen.frame.name + f"#{seen.frame.index}" * (seen.frame.time is not None))
