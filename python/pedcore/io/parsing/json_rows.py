"""Columns out of lists of JSON objects, and with them the rows of COCO results and of JSON Lines."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcore.io.parsing.rows import BoxRows, Origins, as_tracks
from pedcore.io.parsing.text import line_error, numbered_lines, parse_json


def _column(entries: Sequence[Any], key: str, origins: Origins) -> list[Any]:
    """Return the value of `key` in each entry, all of which must have it."""
    try:
        return [entry[key] for entry in entries]
    except (KeyError, TypeError):
        row = next(row for row, entry in enumerate(entries) if not isinstance(entry, dict) or key not in entry)
        raise origins.error(row, f"expected an object with {key!r}") from None


def key_column(entries: Sequence[Any], key: str, origins: Origins) -> list[Any]:
    """Return a column of ids or names: whole numbers or text."""
    values = _column(entries, key, origins)
    if set(map(type, values)) <= {int, str}:
        return values
    for row, value in enumerate(values):
        if not isinstance(value, int | str) and not (isinstance(value, float) and value.is_integer()):
            raise origins.error(row, f"{key} must be a whole number or text, not {value!r}")
    return [value if isinstance(value, str) else int(value) for value in values]


def _floats(values: Sequence[Any], width: int | None) -> NDArray[np.float64] | None:
    try:
        if width is not None and not (set(map(type, values)) <= {list} and set(map(len, values)) <= {width}):
            return None
        flat = values if width is None else itertools.chain.from_iterable(values)
        array = np.fromiter(flat, dtype=np.float64).reshape((len(values),) if width is None else (len(values), width))
    except (TypeError, ValueError, OverflowError):
        return None
    return array if np.isfinite(array).all() else None


def number_column(entries: Sequence[Any], key: str, origins: Origins, width: int | None = None) -> NDArray[np.float64]:
    """Return a column of finite numbers, or of lists of `width` of them."""
    values = _column(entries, key, origins)
    array = _floats(values, width)
    if array is None:
        row = next(row for row, value in enumerate(values) if _floats([value], width) is None)
        expected = "a finite number" if width is None else f"a list of {width} finite numbers"
        raise origins.error(row, f"{key} must be {expected}, not {values[row]!r:.80}")
    return array


def id_table(path: Path, document: dict[str, Any], section: str, key: str) -> dict[str, str]:
    """Map the ids in one list of a COCO file, as text, to another of its fields. A missing list is an empty one."""
    entries = document.get(section) or []
    if not isinstance(entries, list):
        raise ValueError(f"{path}: {section!r} must be a list")
    origins = Origins(path, range(1, len(entries) + 1), f"{section} entry")
    table: dict[str, str] = {}
    for row, pair in enumerate(zip(key_column(entries, "id", origins), key_column(entries, key, origins), strict=True)):
        if str(pair[0]) in table:
            raise origins.error(row, f"the id {pair[0]} is used twice")
        table[str(pair[0])] = str(pair[1])
    return table


def _frames(entries: list[Any], origins: Origins) -> NDArray[np.int64] | None:
    if not any("frame" in entry for entry in entries):
        return None
    frames = number_column([{"frame": entry.get("frame", -1)} for entry in entries], "frame", origins)
    return origins.frames(np.where(frames == -1, np.nan, frames), first=0)


def read_coco_rows(path: Path, text: str) -> BoxRows:
    """Read a list of COCO results, or the scored annotations of a whole COCO file."""
    document = parse_json(text, path)
    entries = document.get("annotations") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise ValueError(f"{path}: COCO results are a list of objects with image_id, category_id, bbox and score")
    origins = Origins(path, range(1, len(entries) + 1), "entry")
    rows = BoxRows(origins, number_column(entries, "bbox", origins, 4))
    rows.image_ids = key_column(entries, "image_id", origins)
    origins.check_boxes(rows.xywh)
    first = entries[0] if entries else {}
    if "score" in first:
        rows.scores = number_column(entries, "score", origins)
    if "track_id" in first:
        rows.tracks = as_tracks([entry.get("track_id") for entry in entries])
    if "file_name" in first:
        rows.names = list(map(str, key_column(entries, "file_name", origins)))
        rows.frames = _frames(entries, origins)
    if key := next((key for key in ("category_name", "category_id") if key in first), None):
        categories = key_column(entries, key, origins)
        spelled = {category: str(category) for category in set(categories)}
        rows.categories = [spelled[category] for category in categories]
    if isinstance(document, dict):
        _apply_tables(rows, document)
    return rows


def _apply_tables(rows: BoxRows, document: dict[str, Any]) -> None:
    """Swap ids for names, since a whole COCO file's ids are its own and need not be the data set's."""
    path = rows.origins.path
    if names := id_table(path, document, "images", "file_name"):
        rows.names = [names.get(str(key), f"id {key}") for key in rows.image_ids or ()]
    if rows.categories and (categories := id_table(path, document, "categories", "name")):
        rows.categories = [categories.get(category, category) for category in rows.categories]


def read_jsonl_rows(path: Path, text: str) -> BoxRows:
    """Read lines of ``{"image": ..., "detections": [{"x": ..., "y": ..., ...}]}``."""
    lines: list[int] = []
    images: list[Any] = []
    boxes: list[Any] = []
    nobody = dict.fromkeys(("x", "y", "width", "height", "score"), 0)
    for number, line in numbered_lines(text):
        record = parse_json(line, path, number)
        if not isinstance(record, dict) or not isinstance(record.get("detections"), list):
            raise line_error(path, number, "expected an object with 'image' and a list of 'detections'")
        found = record["detections"] or [nobody]
        boxes += found
        images += [record] * len(found)
        lines += [number] * len(found)
    origins = Origins(path, lines)
    table = np.column_stack([number_column(boxes, key, origins) for key in nobody])
    table[np.array([box is nobody for box in boxes], dtype=bool)] = np.nan
    names = list(map(str, key_column(images, "image", origins)))
    rows = BoxRows(origins, table[:, :4], names=names, frames=_frames(images, origins), scores=table[:, 4])
    rows.tracks = as_tracks([box.get("id") for box in boxes])
    origins.check_boxes(rows.xywh, rows.present)
    return rows
