"""Where the results of ``pedcore detect`` go: standard output, a file, or a folder of YOLO files."""

from __future__ import annotations

import io
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Literal, TextIO, cast

from pedcore.io.records import Record, StreamWriter, text_format, yolo_text
from pedcore.io.result_names import default_image_id, yolo_name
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
def _open_file(path: Path, policy: Policy) -> Iterator[_File]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("r+b" if path.is_file() else "wb", buffering=0) as file:
        text = _File(file, policy)
        yield text
        text.end_here()


@contextmanager
def open_text(path: Path | None, format: str, jobs: list[Job], policy: Policy) -> Iterator[Write]:
    """Write one of the single-stream formats to `path`, or to standard output."""
    layout = text_format(format, video=not only_photos(jobs))
    ids_clash = format == "coco" and _ids_clash(jobs)
    with ExitStack() as stack:
        file = stack.enter_context(_open_file(path, policy)) if path else None
        if file is None and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
        writer = StreamWriter(sys.stdout if file is None else cast(TextIO, file), layout)
        try:
            yield lambda seen: writer.write(_record(seen, ids_clash))
        except KeyboardInterrupt:
            # Ctrl-C is how a camera's run ends, so leave valid JSON; but never in the midst of earlier results.
            if file is None or (policy == "replace" and not file.comparing):
                with suppress(OSError):
                    writer.close()
            raise
        writer.close()


def yolo_paths(folder: Path, short_names: dict[str, str]) -> Callable[[str, int | None], Path]:
    """Return the YOLO file of a source's name and frame. Of ``a.jpg`` and ``a.png``, each keeps its suffix."""
    uses = Counter(str(yolo_name(short)).casefold() for short in short_names.values())

    def path_of(name: str, frame: int | None) -> Path:
        short = short_names[name]
        return folder / yolo_name(f"{short}.txt" if uses[str(yolo_name(short)).casefold()] > 1 else short, frame)

    return path_of


def write_yolo(path_of: Callable[[str, int | None], Path], policy: Policy, seen: Seen) -> None:
    """Write one picture's YOLO file."""
    record = _record(seen)
    with _open_file(path_of(record.name, record.frame), policy) as file:
        file.write(yolo_text(record))


def _ids_clash(jobs: list[Job]) -> bool:
    if not only_photos(jobs):
        return len(jobs) > 1
    ids = {default_image_id(job.source.name) for job in jobs}
    return len(ids) < len(jobs) or len(set(map(type, ids))) > 1


def _record(seen: Seen, name_as_id: bool = False) -> Record:
    frame = seen.frame
    number = None if frame.time is None else frame.index
    full_name = frame.name if number is None else f"{frame.name}#{number}"
    return Record(frame.name, seen.found, seen.size, number, frame.time, frame.index, full_name if name_as_id else None)
