"""Writers that put each record out as it comes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from pedcore.io.atomic import atomic_path
from pedcore.io.results.formats import (
    Record,
    TextFormat,
    default_image_id,
    format_of,
    text_format,
    yolo_name,
    yolo_text,
)

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.io.dataset import Dataset


class StreamWriter:
    """Writes records to a text stream, flushing each one.

    Parameters
    ----------
    stream : text stream
        It stays the caller's to close.
    format : TextFormat
    has_header, has_records : bool
        To append: whether the stream already holds the header, and the text of any record. It must hold no footer.
    """

    def __init__(
        self, stream: TextIO, format: TextFormat, *, has_header: bool = False, has_records: bool = False
    ) -> None:
        self._stream, self._format, self._has_records = stream, format, has_records
        if not (has_header or has_records):
            self._put(format.header)

    def write(self, record: Record) -> None:
        """Write one record."""
        if text := self._format.text(record):
            self._put(self._format.separator * self._has_records + text)
            self._has_records = True

    def close(self) -> None:
        """Write the footer."""
        self._put(self._format.footer)

    def _put(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()


class YoloWriter:
    """Writes one file for each record into `folder`, at `yolo_name`; it is empty if no one was found."""

    def __init__(self, folder: str | os.PathLike[str], class_id: int = 0) -> None:
        self._folder, self._class_id = Path(folder), class_id
        self._written: dict[Path, str] = {}

    def write(self, record: Record) -> None:
        """Write one record."""
        path = self._folder / yolo_name(record.name, record.frame)
        if self._written.setdefault(path, record.name) != record.name:
            raise ValueError(f"{self._written[path]} and {record.name} would share {path}; rename one of them")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yolo_text(record, self._class_id), encoding="utf-8", newline="\n")

    def close(self) -> None:
        """Do nothing, as each file is complete."""


def image_ids(data: Dataset) -> list[int | str]:
    """Return the COCO id of each sample: its own or the default one, or else a count from 1 if those clash."""
    ids = [default_image_id(s.name, s.frame) if s.image_id is None else s.image_id for s in data]
    return ids if len(set(ids)) == len(ids) and len(set(map(type, ids))) == 1 else list(range(1, len(ids) + 1))


def frame_numbers(data: Dataset) -> list[int]:
    """Return each sample's frame. Photos are numbered as ``pedcore detect`` meets them, not as labels list them."""
    from pedcore.io.sources import natural_key

    by_name = sorted(range(len(data)), key=lambda position: natural_key(data[position].name))
    ranks = {position: rank for rank, position in enumerate(by_name)}
    return [ranks[position] if sample.frame is None else sample.frame for position, sample in enumerate(data)]


def write_results(
    path: str | os.PathLike[str], data: Dataset, detections: Iterable[Detections], *, format: str | None = None
) -> None:
    """Save the detections of a data set, under that data set's names, image ids and class number.

    Parameters
    ----------
    path : path
        A file, or a folder for YOLO.
    data : Dataset
    detections : iterable of Detections
        One for each sample, in order.
    format : {"csv", "jsonl", "counts", "coco", "yolo", "mot"}
        By default it follows the suffix: .csv, .jsonl, .json, .txt for MOT, or none for YOLO.
    """
    path = Path(path)
    format = format or format_of(path) or (None if path.suffix else "yolo")
    if format is None:
        raise ValueError(f"cannot tell the format from the name {path.name!r}; pass format=")
    found = list(detections)
    if len(found) != len(data):
        raise ValueError(f"detections must have one item for each of {len(data)} images, not {len(found)}")
    class_id = next(iter(data.class_ids.get(format, ())), 0 if format == "yolo" else 1)
    if format == "yolo":
        folder = YoloWriter(path, class_id)
        for sample, boxes in zip(data, found, strict=True):
            folder.write(Record(sample.name, boxes, size=sample.size))
        return
    layout = text_format(format, video=any(sample.frame is not None for sample in data), class_id=class_id)
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        writer = StreamWriter(stream, layout)
        for sample, boxes, index, image_id in zip(data, found, frame_numbers(data), image_ids(data), strict=True):
            writer.write(Record(sample.name, boxes, frame=sample.frame, index=index, image_id=image_id))
        writer.close()
