"""Results as text, in a file or on standard output: detections, counts and visits."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO, cast

from pedcore._atomic import append
from pedcore.io.formats import check_name_fits, delimiter_of, distinct_ids
from pedcore.io.parsing.spreadsheet import text_cell
from pedcore.io.records import Record, StreamWriter, text_format
from pedcore.media.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from pedcore.outputs import Output, WriteMode
from pedcore.outputs.guards import other_results
from pedcore.pipeline import FrameResult, Playlist


class _TextFile(io.TextIOBase):
    """An unbuffered text file. To `extend` it, what it holds must be written to it again first."""

    def __init__(self, path: Path, *, extend: bool) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file, self._extend = path.open("r+b" if extend else "wb", buffering=0), extend

    def write(self, text: str) -> int:
        data = text.encode(errors="surrogateescape")
        held = self._file.read(len(data)) if self._extend else b""
        if not data.startswith(held):
            raise other_results(self._file.name)
        append(self._file, data[len(held) :])
        return len(text)

    def check_end(self) -> None:
        if self._extend and self._file.read(1):
            raise other_results(self._file.name)

    def close(self) -> None:
        """Close the file, as the garbage collector does too if opening an output has failed half way."""
        if hasattr(self, "_file"):
            self._file.close()


class TextOutput(Output):
    """Opens `path`, or standard output if that is None, as `stream`."""

    def __init__(self, path: Path | None, format: str) -> None:
        if path and path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
            raise ValueError(f"--output {path} would hold text; for a picture or video of the boxes, use --draw")
        if path:
            check_name_fits(path, format)
        self.path, self.format = path, format

    def targets(self) -> list[Path]:
        return [self.path] if self.path else []

    def open(self, mode: WriteMode) -> None:
        super().open(mode)
        if self.path is None and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
        self._file = self.path and _TextFile(self.path, extend=mode.extend_only)
        self.stream = cast(TextIO, self._file or sys.stdout)

    def write_footer(self) -> None:
        """End the text, if its format has an end."""

    def close(self, finished: bool) -> None:
        try:
            if finished or not self.mode.extend_only:  # or it would land among earlier results
                self.write_footer()
            if self._file and finished:
                self._file.check_end()
        finally:
            if self._file:
                self._file.close()


class DetectionTable(TextOutput):
    """The people in each picture, in any format that fits one file."""

    def __init__(self, path: Path | None, format: str, playlist: Playlist, *, tracked: bool) -> None:
        super().__init__(path, format)
        self._several = len(playlist.tasks) > 1
        if format == "mot" and self._several and not playlist.only_photos:
            raise ValueError("--format mot has no column for the video's name; give it one video, or only photos")
        self._layout = text_format(
            format, video=not playlist.only_photos, tracked=tracked, delimiter=delimiter_of(path)
        )
        self._photo_ids: dict[str, int | str] = {}
        if playlist.only_photos and format == "coco":
            names = [task.source.name for task in playlist.tasks]
            self._photo_ids = dict(zip(names, distinct_ids(names, [None] * len(names)), strict=True))

    def open(self, mode: WriteMode) -> None:
        super().open(mode)
        self._writer = StreamWriter(self.stream, self._layout)

    def handle(self, event: object) -> None:
        if not isinstance(event, FrameResult):
            return
        frame = event.frame
        number = None if event.task.is_photo else frame.index
        image_id = self._photo_ids.get(frame.name)
        if image_id is None and self._several:  # no two pictures may share one
            image_id = frame.name if number is None else f"{frame.name}#{number}"
        boxes = event.found if self.format == "counts" else event.listed
        self._writer.write(Record(frame.name, boxes, event.size, number, frame.time, frame.index, image_id))

    def write_footer(self) -> None:
        self._writer.close()


class RowTable(TextOutput):
    """Rows under `columns`, as CSV or JSON lines. Each reaches its reader at once."""

    columns: tuple[str, ...]

    def open(self, mode: WriteMode) -> None:
        super().open(mode)
        if self.format == "csv":
            self.write_row(self.columns)

    def write_row(self, cells: Iterable[str | float | None]) -> None:
        """Write a row. Fractions are rounded to thousandths, and None leaves a cell empty."""
        cells = [round(cell, 3) if isinstance(cell, float) else cell for cell in cells]
        if self.format == "jsonl":
            line = json.dumps(dict(zip(self.columns, cells, strict=True)))
        else:
            line = delimiter_of(self.path).join(map(_csv_cell, cells))
        self.stream.write(line + "\n")
        self.stream.flush()


def _csv_cell(cell: str | float | None) -> str:
    if cell is None:
        return ""
    return text_cell(cell) if isinstance(cell, str) else str(cell).removesuffix(".0")
