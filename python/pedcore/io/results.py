"""The detections of a data set, in files: CSV, JSON Lines, counts, COCO, YOLO and MOTChallenge."""

from __future__ import annotations

import dataclasses
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import overload

import numpy as np
from numpy.typing import NDArray

from pedcore._atomic import atomic_path
from pedcore._progress import warn
from pedcore.detections import Detections
from pedcore.io.box_files import Part, read_parts
from pedcore.io.dataset import Dataset
from pedcore.io.formats import check_name_fits, delimiter_of, format_of, frame_numbers, image_ids
from pedcore.io.locate import UNLABELLED
from pedcore.io.parsing.classes import Classes, choose_classes, describe_classes
from pedcore.io.records import Record, StreamWriter, YoloWriter, text_format

__all__ = ["Record", "Results", "StreamWriter", "YoloWriter", "read_results", "text_format", "write_results"]

_WEIGHTS = 1 / np.sqrt([2, 3, 5, 7, 11, 13, 17])  # under 1, so that no score overflows
_MANY_MISSING = 0.1


@dataclasses.dataclass(frozen=True, eq=False)
class Results(Sequence[Detections]):
    """One `Detections` for each image of a data set, held in flat arrays.

    Image ``i`` has the rows ``starts[i]:starts[i + 1]`` of `xywh` and `scores`, in the order they were given,
    and of `ids` if every box has a tracker's id.
    """

    starts: NDArray[np.int64]
    xywh: NDArray[np.float64]
    scores: NDArray[np.float64]
    ids: NDArray[np.int64] | None = None

    @classmethod
    def gather(cls, detections: Iterable[Detections]) -> Results:
        """Join the detections of each image in turn."""
        found = list(detections)
        starts = np.cumsum([0, *map(len, found)], dtype=np.int64)
        xywh = np.concatenate([np.empty((0, 4)), *(boxes.xywh for boxes in found)])
        scores = np.concatenate([np.empty(0), *(boxes.scores for boxes in found)])
        ids = [boxes.ids for boxes in found if boxes.ids is not None]
        return cls(starts, xywh, scores, np.concatenate(ids) if ids and sum(map(len, ids)) == len(scores) else None)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @overload
    def __getitem__(self, key: int) -> Detections: ...
    @overload
    def __getitem__(self, key: slice) -> Results: ...
    def __getitem__(self, key: int | slice) -> Detections | Results:
        if isinstance(key, slice):
            return Results.gather(self[image] for image in range(len(self))[key])
        image = range(len(self))[key]
        rows = slice(self.starts[image], self.starts[image + 1])
        return Detections(self.xywh[rows], self.scores[rows], ids=None if self.ids is None else self.ids[rows])


def _collect(parts: list[Part], images: int, default_score: float, path: Path) -> Results:
    """Sort the rows that have a box by image, and leave out repeats, as when a run was appended to the last one."""
    tables, ids = [np.empty((0, 6))], [np.empty(0, np.int64)]
    for rows, positions in parts:
        count = len(rows.xywh)
        keep = rows.present & (positions[:count] != UNLABELLED)
        scores = np.full(count, default_score) if rows.scores is None else np.nan_to_num(rows.scores, nan=default_score)
        tables.append(np.column_stack([positions[:count], scores, rows.xywh])[keep])
        ids.append((np.full(count, -1) if rows.tracks is None else rows.tracks)[keep])
    table, tracks = np.concatenate(tables), np.concatenate(ids)
    tracked = len(tracks) and tracks.min() >= 0
    order = np.flatnonzero(_first_copies(np.column_stack([table, tracks]) if tracked else table))
    if repeats := len(table) - len(order):
        warn(f"{path}: {repeats} row(s) repeat earlier ones, and count once")
    order = order[np.argsort(table[order, 0], kind="stable")]
    starts = np.searchsorted(table[order, 0], np.arange(images + 1)).astype(np.int64)
    return Results(starts, table[order, 2:], table[order, 1], tracks[order] if tracked else None)


def _first_copies(table: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark each row that no earlier one equals. Equal rows have equal sums, which are far quicker to sort."""
    sums = (table * _WEIGHTS[: table.shape[1]]).sum(axis=1)
    _, groups, counts = np.unique(sums, return_inverse=True, return_counts=True)
    first: NDArray[np.bool_] = counts[groups] == 1
    first[np.flatnonzero(~first)[np.unique(table[~first], axis=0, return_index=True)[1]]] = True
    return first


def _remark_on_gaps(parts: list[Part], results: Results, data: Dataset, path: Path, names_empty_images: bool) -> None:
    """Say so if the results may be about a part of the data set only, or the data set about a part of them."""
    named = np.zeros(len(data) + 1, bool)
    for _, positions in parts:
        named[positions] = True
    missing = [sample for sample, is_named in zip(data, named, strict=False) if not is_named]
    peopled = sum(bool(len(sample.boxes)) for sample in missing)
    if named[UNLABELLED]:
        warn(f"{path}: left out the detections in frames that are not among the data set's {len(data)}")
    if not len(results.scores):
        warn(f"{path} holds no detections of people, so everyone counts as missed")
    elif (missing and names_empty_images) or peopled > _MANY_MISSING * sum(bool(len(sample.boxes)) for sample in data):
        remark = f"{len(missing)} of the data set's {len(data)} images, such as {missing[0].name}"
        warn(f"{path} has nothing on {remark}, so their people count as missed; if it is about a part, load that split")


def _drop_other_classes(parts: list[Part], classes: Classes, class_ids: Sequence[int], path: Path) -> None:
    """Take the box out of each row whose class does not count as people."""
    found = {name for rows, _ in parts for name in set(rows.categories or ())} - {""}
    numbered, chosen = all(map(str.isdigit, found)), classes
    if classes is None and class_ids and numbered:
        # One of several classes of people may well have no detections.
        chosen = [number for number in class_ids if str(number) in found] or class_ids
    people = choose_classes({name: name for name in sorted(found)}, chosen, path)
    for rows, _ in parts:
        rows.check_categories()
        if rows.categories and people != found:
            rows.xywh[[name not in people for name in rows.categories]] = np.nan
    if classes is None and people != found and numbered:  # a model may number them otherwise
        others = Counter(name for rows, _ in parts for name in rows.categories or () if name not in people)
        remark = f"class {', '.join(sorted(people))} counts as people, as in the labels"
        warn(f"{path}: {remark}; left out {describe_classes(others)}")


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
    format, parts = read_parts(path, data, format, classes)
    names_empty_images = any(len(positions) > rows.present.sum() for rows, positions in parts)
    _drop_other_classes(parts, classes, data.class_ids.get(format, ()), path)
    if default_score is None:
        for rows, _ in parts:
            unscored = True if rows.scores is None else np.isnan(rows.scores)
            rows.origins.refuse(rows.present & unscored, "the box has no score")
    results = _collect(parts, len(data), default_score or 0.0, path)
    _remark_on_gaps(parts, results, data, path, names_empty_images)
    return results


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
