"""Results files, read against the data set that they are about."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pedcore._listing import list_files
from pedcore.parsing.box_csv import box_columns, read_box_csv
from pedcore.parsing.classes import Classes, choose_classes
from pedcore.parsing.mot_rows import looks_like_mot, read_mot_rows
from pedcore.parsing.rows import BoxRows
from pedcore.parsing.text import read_text
from pedcore.parsing.yolo_rows import is_label_file, read_yolo_rows
from pedcore.results.collection import Results
from pedcore.results.json_rows import read_coco_rows, read_jsonl_rows
from pedcore.results.locate import locate, name_finder
from pedcore.results.names import format_of

if TYPE_CHECKING:
    from pedcore.datasets.dataset import Dataset

_PARSERS: dict[str, Callable[[Path, str], BoxRows]] = {
    "csv": read_box_csv,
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


def _read_file(path: Path, data: Dataset, format: str | None) -> tuple[str, list[tuple[BoxRows, NDArray[np.int64]]]]:
    text = read_text(path)
    format = format or _format_by_content(path, text)
    if not text.strip():
        return format, []
    rows = _PARSERS[format](path, text)
    return format, [(rows, locate(rows, data))]


def _read_yolo(folder: Path, data: Dataset) -> list[tuple[BoxRows, NDArray[np.int64]]]:
    if not folder.is_dir():
        raise NotADirectoryError(f"YOLO results are a folder of text files, which {folder} is not")
    files = list(filter(is_label_file, list_files(folder, {".txt"})))
    if not files and any(folder.iterdir()):
        raise ValueError(f"{folder} has no YOLO text files; pass a results file, or a folder of those")
    find = name_finder(data)
    parts = []
    for file in files:
        try:
            position = find(file.relative_to(folder).with_suffix("").as_posix())
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None
        rows = read_yolo_rows(file)
        if len(rows.xywh):
            rows.xywh *= data[position].size * 2
            parts.append((rows, np.full(len(rows.xywh), position)))
    return parts


def _people(kinds: set[str], classes: Classes, class_ids: Sequence[int], path: Path) -> set[str]:
    if classes is None and class_ids and all(kind.isdigit() for kind in kinds):
        # One of several classes of people may well have no detections.
        classes = [number for number in class_ids if str(number) in kinds] or class_ids
    return choose_classes({kind: kind for kind in sorted(kinds)}, classes, path)


def read_results(
    path: str | os.PathLike[str],
    data: Dataset,
    *,
    format: str | None = None,
    classes: Classes = None,
    default_score: float | None = None,
) -> Results:
    """Read the detections that were made on a data set.

    Parameters
    ----------
    path : path
        A file, or a folder of YOLO files.
    data : Dataset
        An image that the file leaves out has no detections. One that `data` lacks is an error.
    format : {"csv", "jsonl", "coco", "yolo", "mot"}
        Worked out from the contents by default.
    classes : str, int or a list of them
        The detected classes to keep. By default those that `data` counts as people, or else those named like people.
    default_score : float
        The score of a box that has none. By default such a box is an error.
    """
    path = Path(path)
    if format not in (None, "yolo", *_PARSERS):
        raise ValueError(f"format must be one of {', '.join(_PARSERS)} or yolo, not {format!r}")
    if format == "yolo" or (format is None and path.is_dir()):
        format, parts = "yolo", _read_yolo(path, data)
    else:
        format, parts = _read_file(path, data, format)

    kinds = {kind for rows, _ in parts for kind in set(rows.kinds or ())} - {""}
    people = _people(kinds, classes, data.class_ids.get(format, ()), path)
    images, xywh, scores = [np.empty(0, np.int64)], [np.empty((0, 4))], [np.empty(0)]
    for rows, positions in parts:
        keep = rows.present
        if rows.kinds and people != kinds:
            keep &= np.array([kind in people for kind in rows.kinds])
        given = np.full(len(keep), np.nan) if rows.scores is None else rows.scores
        if default_score is None:
            rows.places.refuse(keep & np.isnan(given), "the box has no score")
        images.append(positions[keep])
        xywh.append(rows.xywh[keep])
        scores.append(np.nan_to_num(given[keep], nan=default_score or 0.0))
    image = np.concatenate(images)
    order = np.argsort(image, kind="stable")
    starts = np.searchsorted(image[order], np.arange(len(data) + 1)).astype(np.int64)
    return Results(starts, np.concatenate(xywh)[order], np.concatenate(scores)[order])
