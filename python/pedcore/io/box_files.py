"""Files of boxes in any format of results, read against the samples that they are about."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pedcore._listing import list_files
from pedcore.io.formats import format_of
from pedcore.io.locate import UNLABELLED, frame_finder, locate, name_finder, name_index
from pedcore.io.parsing.box_csv import box_columns, read_box_csv
from pedcore.io.parsing.classes import Classes
from pedcore.io.parsing.json_rows import read_coco_rows, read_jsonl_rows
from pedcore.io.parsing.mot_rows import looks_like_mot, read_mot_rows
from pedcore.io.parsing.names import numbered_frames
from pedcore.io.parsing.rows import BoxRows
from pedcore.io.parsing.text import blaming, read_text
from pedcore.io.parsing.yolo_rows import have_scores, is_label_file, read_yolo_rows
from pedcore.io.sample import Sample

#: The rows of a file, and the position of each one's image. An empty YOLO file has one position for no rows.
Part: TypeAlias = tuple[BoxRows, NDArray[np.int64]]
_MOT_START = re.compile(r"[\d.]+\s*[,;]\s*-?[\d.]+\s*[,;]")
_PARSERS: dict[str, Callable[[Path, str], BoxRows]] = {
    "jsonl": read_jsonl_rows,
    "coco": read_coco_rows,
    "mot": lambda path, text: read_mot_rows(path, text)[0],
}


def _format_by_content(path: Path, text: str) -> str:
    """Trust the contents over the suffix, since .txt, .csv and .json each stand for two formats."""
    start = text[:4096].lstrip()
    if start.startswith("{"):
        return "jsonl" if '"detections"' in start.partition("\n")[0] else format_of(path) or "coco"
    if start.startswith("["):
        return "coco"
    if looks_like_mot(text) and path.suffix.lower() != ".csv":
        return "mot"
    return "csv" if box_columns(path, text[:100_000]) else format_of(path) or "csv"


def read_rows(path: Path, format: str | None = None, classes: Classes = None) -> tuple[str, BoxRows | None]:
    """Return the format of a file of results, and its rows unless it is blank."""
    text = read_text(path)
    format = format or _format_by_content(path, text)
    if not text.strip():
        return format, None
    return format, read_box_csv(path, text, classes=classes) if format == "csv" else _PARSERS[format](path, text)


def _read_file(path: Path, data: Sequence[Sample], format: str | None, classes: Classes) -> tuple[str, list[Part]]:
    format, rows = read_rows(path, format, classes)
    return format, [] if rows is None else [(rows, locate(rows, data))]


def _read_yolo(folder: Path, files: list[Path], data: Sequence[Sample]) -> list[Part]:
    by_name, by_frame, index = name_finder(data), frame_finder(data), name_index(data)
    names = [file.relative_to(folder).with_suffix("").as_posix() for file in files]
    in_sequence = any(sample.frame is not None for sample in data)
    parts, scored = [], have_scores(files)
    for file, name, frame in zip(files, names, numbered_frames(names), strict=True):
        with blaming(file):
            position = by_frame(*frame) if in_sequence and frame and not index.matches(name) else by_name(name)
        rows = read_yolo_rows(file, scored=scored)
        if not scored and rows.scores is not None:  # as Ultralytics saves them by default
            rows.origins.refuse(~np.isnan(rows.scores), "the box has a score, but those of other rows have none")
            rows.scores[:] = 1
        if len(rows.xywh) and position != UNLABELLED:
            rows.xywh *= data[position].size * 2
        parts.append((rows, np.full(max(len(rows.xywh), 1), position)))
    return parts


def _read_folder(folder: Path, data: Sequence[Sample], format: str | None) -> tuple[str, list[Part]]:
    """Read a YOLO file for each image, or a MOT file for each sequence."""
    files = list(filter(is_label_file, list_files(folder, {".txt"})))
    if not files and any(folder.iterdir()):
        raise ValueError(f"{folder} has no YOLO text files; pass a results file, or a folder of those")
    first = next(filter(None, (read_text(file).strip().partition("\n")[0] for file in files)), "")
    if format == "mot" or (format is None and looks_like_mot(first) and _MOT_START.match(first)):
        files = [file for file in files if file.name.lower() != "gt.txt"]
        return "mot", [part for file in files for part in _read_file(file, data, "mot", None)[1]]
    return "yolo", _read_yolo(folder, files, data)


def read_parts(path: Path, data: Sequence[Sample], format: str | None, classes: Classes) -> tuple[str, list[Part]]:
    """Return the format of a file or a folder, and the rows of each file in it."""
    if format not in (None, "yolo", "csv", *_PARSERS):
        raise ValueError(f"format must be one of csv, {', '.join(_PARSERS)} or yolo, not {format!r}")
    if path.is_dir() and format in (None, "yolo", "mot"):
        return _read_folder(path, data, format)
    if format == "yolo":
        raise NotADirectoryError(f"YOLO results are a folder of text files, which {path} is not")
    return _read_file(path, data, format, classes)


def read_regions(path: str | os.PathLike[str], data: Sequence[Sample]) -> list[list[NDArray[np.float64]]]:
    """Read each sample's boxes that have an area, whatever their class, with or without scores."""
    regions: list[list[NDArray[np.float64]]] = [[] for _ in data]
    for rows, positions in read_parts(Path(path), data, None, None)[1]:
        for box, position in zip(rows.xywh, positions, strict=False):
            if position != UNLABELLED and box[2:].min() > 0:
                regions[position].append(box)
    return regions
