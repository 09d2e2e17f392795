"""Each format of results, written a record at a time. The same record always gives the same text."""

from __future__ import annotations

import functools
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from pedcore.detections import Detections
from pedcore.io.formats import default_image_id, yolo_name
from pedcore.io.parsing.spreadsheet import text_cell


class Record(NamedTuple):
    """What was found in one image or frame.

    Attributes
    ----------
    name : str
        The image, or the video that the frame is from.
    found : Detections
    size : (int, int)
        The image's width and height, which YOLO needs.
    frame, time : int, float
        In a video, the 0-based frame number and the seconds from the start.
    place : int
        The 0-based position among the images, which MOT uses where there is no `frame`.
    image_id : int or str
        The id in COCO results; see `default_image_id`.
    """

    name: str
    found: Detections
    size: tuple[int, int] | None = None
    frame: int | None = None
    time: float | None = None
    place: int = 0
    image_id: int | str | None = None


class TextFormat(NamedTuple):
    """A format that fits one stream: `header`, the records' non-empty `text` joined by `separator`, and `footer`."""

    text: Callable[[Record], str]
    header: str = ""
    separator: str = ""
    footer: str = ""


def _rows(record: Record) -> list[tuple[float, float, float, float, float]]:
    """Round boxes to a hundredth of a pixel, but never to nothing. Scores crowd below 1, so they keep every digit."""
    pairs = zip(record.found.xywh.tolist(), record.found.scores.tolist(), strict=True)
    return [
        (round(x, 2) + 0.0, round(y, 2) + 0.0, max(round(w, 2), 0.01), max(round(h, 2), 0.01), score)
        for (x, y, w, h), score in pairs
    ]


def _moment(record: Record) -> dict[str, Any]:
    if record.frame is None:
        return {}
    return {"frame": record.frame, "time": None if record.time is None else round(record.time, 4)}


def _moment_cells(record: Record, video: bool) -> list[str]:
    moment = _moment(record)
    if moment and not video:
        raise ValueError(f"{record.name} is a video, so its format needs video=True")
    return ["" if moment.get(key) is None else str(moment[key]) for key in ("frame", "time")] if video else []


def _ids(record: Record) -> list[int | None]:
    return [None] * len(record.found) if record.found.ids is None else record.found.ids.tolist()


def _table(
    columns: str, rows: Callable[[Record], Sequence[Sequence[Any]]], video: bool, tracked: bool, delimiter: str
) -> TextFormat:
    """Lay out the `rows` of each record after its name, and before a video's frame and time and a person's id."""

    def text(record: Record) -> str:
        start, end = text_cell(record.name) + delimiter, delimiter.join(["", *_moment_cells(record, video)])
        lines = [start + delimiter.join(map(str, row)) + end for row in rows(record)]
        if tracked:
            ids = _ids(record) or [None]
            lines = [f"{line}{delimiter}{'' if id is None else id}" for line, id in zip(lines, ids, strict=True)]
        return "\n".join(lines) + "\n"

    headings = ["image", *columns.split()]
    if video:
        headings += ["frame", "time"]
    if tracked:
        headings.append("id")
    return TextFormat(text, delimiter.join(headings) + "\n")


def _jsonl_text(record: Record) -> str:
    boxes = [
        dict(zip(("x", "y", "width", "height", "score"), row, strict=True)) | ({} if id is None else {"id": id})
        for row, id in zip(_rows(record), _ids(record), strict=True)
    ]
    return json.dumps({"image": record.name, **_moment(record), "detections": boxes}) + "\n"


def _coco_text(record: Record, class_id: int) -> str:
    """A person's id is ``track_id``, as in COCO's video offshoots: ``id`` is taken."""
    image_id = default_image_id(record.name, record.frame) if record.image_id is None else record.image_id
    common = {"image_id": image_id, "file_name": record.name, **_moment(record)}
    common |= {"category_id": class_id, "category_name": "person"}
    return ",".join(
        "\n" + json.dumps({**common, "bbox": box, "score": score} | ({} if id is None else {"track_id": id}))
        for (*box, score), id in zip(_rows(record), _ids(record), strict=True)
    )


def _mot_text(record: Record) -> str:
    frame = 1 + (record.place if record.frame is None else record.frame)
    return "".join(
        f"{frame},{-1 if id is None else id},{x + 1:.2f},{y + 1:.2f},{w},{h},{score},-1,-1,-1\n"
        for (x, y, w, h, score), id in zip(_rows(record), _ids(record), strict=True)
    )


def text_format(
    format: str, *, video: bool = False, tracked: bool = False, class_id: int = 1, delimiter: str = ","
) -> TextFormat:
    """Return one of the formats that fit a single stream.

    Parameters
    ----------
    format : str
        Any format of results but "yolo".
    video : bool
        Whether CSV and counts get the columns ``frame`` and ``time``, which stay empty for a photo.
    tracked : bool
        Whether CSV gets the last column ``id``. JSON and MOT have the ids of any record that has them.
    class_id : int
        COCO's category id for people.
    delimiter : str
        What separates the cells of CSV and counts: a comma or a tab.
    """
    formats = {
        "csv": _table("x y width height score", lambda record: _rows(record) or [[""] * 5], video, tracked, delimiter),
        "jsonl": TextFormat(_jsonl_text),
        "counts": _table("count", lambda record: [[len(record.found)]], video, False, delimiter),
        "coco": TextFormat(functools.partial(_coco_text, class_id=class_id), header="[", separator=",", footer="\n]\n"),
        "mot": TextFormat(_mot_text),
    }
    if format not in formats:
        raise ValueError(f"format must be one of {', '.join(formats)} (or yolo, for a folder), not {format!r}")
    return formats[format]


def yolo_text(record: Record, class_id: int = 0, *, scores: bool = True) -> str:
    """Return the rows ``class cx cy w h score`` of one image, or without `scores` their first five columns."""
    if record.size is None:
        raise ValueError(f"the record of {record.name} needs a size to be written as YOLO")
    width, height = record.size
    lines = []
    for x, y, w, h, score in _rows(record):
        box = f"{class_id} {(x + w / 2) / width:.7f} {(y + h / 2) / height:.7f} {w / width:.7f} {h / height:.7f}"
        lines.append(f"{box} {score}\n" if scores else f"{box}\n")
    return "".join(lines)


class StreamWriter:
    """Writes records to a text stream, flushing each one.

    Parameters
    ----------
    stream : text stream
        It stays the caller's to close.
    format : TextFormat
    """

    def __init__(self, stream: TextIO, format: TextFormat) -> None:
        self._stream, self._format, self._separator = stream, format, ""
        self._put(format.header)

    def write(self, record: Record) -> None:
        """Write one record."""
        if text := self._format.text(record):
            self._put(self._separator + text)
            self._separator = self._format.separator

    def close(self) -> None:
        """Write the footer."""
        self._put(self._format.footer)

    def _put(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()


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
        is_first_clash = len(namesakes) == 1 and name not in namesakes
        namesakes.add(name)
        if is_first_clash:
            for path, earlier in list(self._written.items()):
                if earlier[0] in namesakes:
                    self._written[path.replace(self.path(*earlier))] = self._written.pop(path)
        path = self.path(name, record.frame)
        if (owner := self._written.setdefault(path, (name, record.frame))[0]) != name:
            raise ValueError(f"{owner} and {name} would share {path}; rename one of them")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(record), encoding="utf-8", newline="\n")

    def _namesakes_of(self, name: str) -> set[str]:
        return self._namesakes[str(yolo_name(name)).casefold()]
