"""Results files, read against the data set that they are about."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pedcore._listing import list_files
from pedcore._progress import warn
from pedcore.boxes import BoxesByImage
from pedcore.parsing.box_csv import box_columns, read_box_csv
from pedcore.parsing.classes import Classes, choose_classes, describe_classes
from pedcore.parsing.frame_names import numbered_frames
from pedcore.parsing.mot_rows import looks_like_mot, read_mot_rows
from pedcore.parsing.rows import BoxRows
from pedcore.parsing.text import blaming, read_text
from pedcore.parsing.yolo_rows import have_scores, is_label_file, read_yolo_rows
from pedcore.results.collection import Results
from pedcore.results.json_rows import read_coco_rows, read_jsonl_rows
from pedcore.results.locate import UNLABELLED, frame_finder, locate, name_finder
from pedcore.results.names import format_of

if TYPE_CHECKING:
    from pedcore.datasets.dataset import Dataset

#: The rows of a file, and the position of each one's image. An empty YOLO file has one position for no rows.
_Part: TypeAlias = tuple[BoxRows, NDArray[np.int64]]
_MOT_START = re.compile(r"[\d.]+\s*[,;]\s*-?[\d.]+\s*[,;]")
_WEIGHTS = 1 / np.sqrt([2, 3, 5, 7, 11, 13, 17])  # under 1, so that no score overflows
_MANY_MISSING = 0.1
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


def _read_file(path: Path, data: Dataset, format: str | None, classes: Classes) -> tuple[str, list[_Part]]:
    text = read_text(path)
    format = format or _format_by_content(path, text)
    if not text.strip():
        return format, []
    rows = read_box_csv(path, text, classes=classes) if format == "csv" else _PARSERS[format](path, text)
    return format, [(rows, locate(rows, data))]


def _read_yolo(folder: Path, files: list[Path], data: Dataset) -> list[_Part]:
    by_name, by_frame, index = name_finder(data), frame_finder(data), data.name_index()
    names = [file.relative_to(folder).with_suffix("").as_posix() for file in files]
    in_sequence = any(sample.frame is not None for sample in data)
    parts, scored = [], have_scores(files)
    for file, name, frame in zip(files, names, numbered_frames(names), strict=True):
        with blaming(file):
            position = by_frame(*frame) if in_sequence and frame and not index.matches(name) else by_name(name)
        rows = read_yolo_rows(file, scored=scored)
        if not scored and rows.scores is not None:  # as Ultralytics saves them by default
            rows.places.refuse(~np.isnan(rows.scores), "the box has a score, but those of other rows have none")
            rows.scores[:] = 1
        if len(rows.xywh) and position != UNLABELLED:
            rows.xywh *= data[position].size * 2
        parts.append((rows, np.full(max(len(rows.xywh), 1), position)))
    return parts


def _read_folder(folder: Path, data: Dataset, format: str | None) -> tuple[str, list[_Part]]:
    """Read a YOLO file for each image, or a MOT file for each sequence."""
    files = list(filter(is_label_file, list_files(folder, {".txt"})))
    if not files and any(folder.iterdir()):
        raise ValueError(f"{folder} has no YOLO text files; pass a results file, or a folder of those")
    first = next(filter(None, (read_text(file).strip().partition("\n")[0] for file in files)), "")
    if format == "mot" or (format is None and looks_like_mot(first) and _MOT_START.match(first)):
        files = [file for file in files if file.name.lower() != "gt.txt"]
        return "mot", [part for file in files for part in _read_file(file, data, "mot", None)[1]]
    return "yolo", _read_yolo(folder, files, data)


def _read(path: Path, data: Dataset, format: str | None, classes: Classes) -> tuple[str, list[_Part]]:
    if format not in (None, "yolo", "csv", *_PARSERS):
        raise ValueError(f"format must be one of csv, {', '.join(_PARSERS)} or yolo, not {format!r}")
    if path.is_dir() and format in (None, "yolo", "mot"):
        return _read_folder(path, data, format)
    if format == "yolo":
        raise NotADirectoryError(f"YOLO results are a folder of text files, which {path} is not")
    return _read_file(path, data, format, classes)


def _collect(parts: list[_Part], keeps: list[NDArray[np.bool_]], images: int, default_score: float) -> Results:
    """Sort the rows that are marked in `keeps` by image."""
    tables, ids = [np.empty((0, 6))], [np.empty(0, np.int64)]
    for (rows, positions), marked in zip(parts, keeps, strict=True):
        count = len(marked)
        keep = marked & (positions[:count] != UNLABELLED)
        scores = np.full(count, default_score) if rows.scores is None else np.nan_to_num(rows.scores, nan=default_score)
        tables.append(np.column_stack([positions[:count], scores, rows.xywh])[keep])
        ids.append((np.full(count, -1) if rows.tracks is None else rows.tracks)[keep])
    table, tracks = np.concatenate(tables), np.concatenate(ids)
    order = np.argsort(table[:, 0], kind="stable")
    starts = np.searchsorted(table[order, 0], np.arange(images + 1)).astype(np.int64)
    tracked = len(tracks) and tracks.min() >= 0
    return Results(starts, table[order, 2:], table[order, 1], tracks[order] if tracked else None)


def _without_repeats(results: Results, path: Path) -> Results:
    """Leave out each row that an earlier one equals, as when a run was appended to the last one's file."""
    boxes = BoxesByImage(results.starts, results.xywh)
    ids = np.zeros(len(results.scores)) if results.ids is None else results.ids
    table = np.column_stack([boxes.image, ids, results.scores, results.xywh])
    # Equal rows have equal sums, which are far quicker to sort.
    _, sums, counts = np.unique((table * _WEIGHTS).sum(axis=1), return_inverse=True, return_counts=True)
    keep = counts[sums] == 1
    keep[np.flatnonzero(~keep)[np.unique(table[~keep], axis=0, return_index=True)[1]]] = True
    if keep.all():
        return results
    warn(f"{path}: {(~keep).sum()} row(s) repeat earlier ones, and count once")
    return Results(*boxes.where(keep), results.scores[keep], None if results.ids is None else results.ids[keep])


def _remark_on_gaps(parts: list[_Part], results: Results, data: Dataset, path: Path) -> None:
    """Say so if the results may be about a part of the data set only, or the data set about a part of them."""
    named = np.zeros(len(data) + 1, bool)
    for _, positions in parts:
        named[positions] = True
    missing = [sample for sample, is_named in zip(data, named, strict=False) if not is_named]
    peopled = sum(bool(len(sample.boxes)) for sample in missing)
    names_empty_images = any(len(positions) > rows.present.sum() for rows, positions in parts)
    if named[UNLABELLED]:
        warn(f"{path}: left out the detections in frames that are not among the data set's {len(data)}")
    if not len(results.scores):
        warn(f"{path} holds no detections of people, so everyone counts as missed")
    elif (missing and names_empty_images) or peopled > _MANY_MISSING * sum(bool(len(sample.boxes)) for sample in data):
        remark = f"{len(missing)} of the data set's {len(data)} images, such as {missing[0].name}"
        warn(f"{path} has nothing on {remark}, so their people count as missed; if it is about a part, load that split")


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
        A file, a folder of YOLO files, or a folder with a MOT file named after each sequence.
    data : Dataset
        An image that the file leaves out has no detections. One that `data` lacks is an error, unless it is a
        frame of a sequence that is labelled in part.
    format : {"csv", "jsonl", "coco", "yolo", "mot"}
        Worked out from the contents by default.
    classes : str, int or a list of them
        The detected classes to keep. By default those that `data` counts as people, or else those named like people.
    default_score : float
        The score of a box that has none. By default such a box is an error, but YOLO results that were all saved
        without scores get 1.
    """
    path = Path(path)
    format, parts = _read(path, data, format, classes)
    kinds = {kind for rows, _ in parts for kind in set(rows.kinds or ())} - {""}
    people = _people(kinds, classes, data.class_ids.get(format, ()), path)
    keeps = []
    for rows, _ in parts:
        rows.check_kinds()
        keeps.append(keep := rows.present)
        if rows.kinds and people != kinds:
            keep &= np.array([kind in people for kind in rows.kinds])
        if default_score is None:
            unscored = keep if rows.scores is None else keep & np.isnan(rows.scores)
            rows.places.refuse(unscored, "the box has no score")
    if classes is None and people != kinds and all(map(str.isdigit, kinds)):  # a model may number them otherwise
        others = Counter(kind for rows, _ in parts for kind in rows.kinds or () if kind not in people)
        remark = f"class {', '.join(sorted(people))} counts as people, as in the labels"
        warn(f"{path}: {remark}; left out {describe_classes(others)}")
    results = _without_repeats(_collect(parts, keeps, len(data), default_score or 0.0), path)
    _remark_on_gaps(parts, results, data, path)
    return results


def read_regions(path: str | os.PathLike[str], data: Dataset) -> Results:
    """Read every box with an area from a file that `read_results` takes, whatever its class, with or without scores."""
    _, parts = _read(Path(path), data, None, None)
    return _collect(parts, [rows.xywh[:, 2:].min(axis=1) > 0 for rows, _ in parts], len(data), 1.0)
