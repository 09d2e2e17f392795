"""Results files, written from the detections of a data set."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pedcore._atomic import atomic_path
from pedcore.results.names import check_name_fits, delimiter_of, format_of, frame_numbers, image_ids, yolo_name
from pedcore.results.records import Record, StreamWriter, text_format, yolo_text

if TYPE_CHECKING:
    from pedcore.datasets.dataset import Dataset
    from pedcore.detections import Detections


class YoloWriter:
    """Writes one file for each record into `folder`; it is empty if no one was found.

    Parameters
    ----------
    folder : path
    class_id : int
    names : iterable of str
        The names of the records to come. Of two such as ``a.jpg`` and ``a.png``, each then keeps its suffix, as in
        ``a.jpg.txt``. Without them, the files of the first are renamed when the second comes.
    """

    def __init__(self, folder: str | os.PathLike[str], class_id: int = 0, *, names: Iterable[str] = ()) -> None:
        self.folder, self._class_id = Path(folder), class_id
        self._namesakes: defaultdict[str, set[str]] = defaultdict(set)
        self._written: dict[Path, tuple[str, int | None]] = {}
        for name in names:
            self._namesakes_of(name).add(name)

    def path(self, name: str, frame: int | None = None) -> Path:
        """Return the file for an image's name, or for a video's and a 0-based frame number."""
        return self.folder / yolo_name(f"{name}.txt" if len(self._namesakes_of(name)) > 1 else name, frame)

    def text(self, record: Record) -> str:
        """Return what the file of a record holds."""
        return yolo_text(record, self._class_id)

    def write(self, record: Record) -> None:
        """Write one record."""
        name, namesakes = record.name, self._namesakes_of(record.name)
        first_clash = len(namesakes) == 1 and name not in namesakes
        namesakes.add(name)
        for path, earlier in list(self._written.items()) if first_clash else ():
            if earlier[0] in namesakes:
                self._written[path.replace(self.path(*earlier))] = self._written.pop(path)
        path = self.path(name, record.frame)
        if (owner := self._written.setdefault(path, (name, record.frame))[0]) != name:
            raise ValueError(f"{owner} and {name} would share {path}; rename one of them")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(record), encoding="utf-8", newline="\n")

    def _namesakes_of(self, name: str) -> set[str]:
        return self._namesakes[str(yolo_name(name)).casefold()]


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
        By default it follows the suffix: .csv, .tsv, .jsonl, .json, .txt for MOT, or none for YOLO.
    """
    path = Path(path)
    format = format or format_of(path) or (None if path.suffix else "yolo")
    if format is None:
        raise ValueError(f"cannot tell the format from the name {path.name!r}; pass format=")
    check_name_fits(path, format)
    found = list(detections)
    if len(found) != len(data):
        raise ValueError(f"detections must have one item for each of {len(data)} images, not {len(found)}")
    class_id = next(iter(data.class_ids.get(format, ())), 0 if format == "yolo" else 1)
    if format == "yolo":
        folder = YoloWriter(path, class_id, names=[sample.name for sample in data])
        for sample, boxes in zip(data, found, strict=True):
            folder.write(Record(sample.name, boxes, size=sample.size))
        return
    video = any(sample.frame is not None for sample in data)
    tracked = any(boxes.ids is not None for boxes in found)
    layout = text_format(format, video=video, tracked=tracked, class_id=class_id, delimiter=delimiter_of(path))
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        writer = StreamWriter(stream, layout)
        for sample, boxes, place, image_id in zip(data, found, frame_numbers(data), image_ids(data), strict=True):
            writer.write(Record(sample.name, boxes, frame=sample.frame, place=place, image_id=image_id))
        writer.close()
