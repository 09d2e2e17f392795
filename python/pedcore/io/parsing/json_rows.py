"""Results in JSON: COCO's list, and JSON Lines."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcore.io.parsing.entries import id_table, key_column, number_column
from pedcore.io.parsing.rows import BoxRows, Places, as_tracks
from pedcore.io.parsing.text import line_error, numbered_lines, parse_json


def _frames(entries: list[Any], places: Places) -> NDArray[np.int64] | None:
    if not any("frame" in entry for entry in entries):
        return None
    frames = number_column([{"frame": entry.get("frame", -1)} for entry in entries], "frame", places)
    return places.frames(np.where(frames == -1, np.nan, frames), first=0)


def read_coco_rows(path: Path, text: str) -> BoxRows:
    """Read a list of COCO results, or the scored annotations of a whole COCO file."""
    document = parse_json(text, path)
    entries = document.get("annotations") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise ValueError(f"{path}: COCO results are a list of objects with image_id, category_id, bbox and score")
    places = Places(path, range(1, len(entries) + 1), "entry")
    rows = BoxRows(places, number_column(entries, "bbox", places, 4), image_ids=key_column(entries, "image_id", places))
    places.check_boxes(rows.xywh)
    first = entries[0] if entries else {}
    if "score" in first:
        rows.scores = number_column(entries, "score", places)
    if "track_id" in first:
        rows.tracks = as_tracks([entry.get("track_id") for entry in entries])
    if "file_name" in first:
        rows.names = list(map(str, key_column(entries, "file_name", places)))
        rows.frames = _frames(entries, places)
    if key := next((key for key in ("category_name", "category_id") if key in first), None):
        kinds = key_column(entries, key, places)
        spelled = {kind: str(kind) for kind in set(kinds)}
        rows.kinds = [spelled[kind] for kind in kinds]
    if isinstance(document, dict):
        _apply_tables(rows, document)
    return rows


def _apply_tables(rows: BoxRows, document: dict[str, Any]) -> None:
    """Swap ids for names, since a whole COCO file's ids are its own and need not be the data set's."""
    path = rows.places.path
    if names := id_table(path, document, "images", "file_name"):
        rows.names = [names.get(str(key), f"id {key}") for key in rows.image_ids or ()]
    if rows.kinds and (kinds := id_table(path, document, "categories", "name")):
        rows.kinds = [kinds.get(kind, kind) for kind in rows.kinds]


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
    places = Places(path, lines)
    table = np.column_stack([number_column(boxes, key, places) for key in nobody])
    table[np.array([box is nobody for box in boxes], dtype=bool)] = np.nan
    names = list(map(str, key_column(images, "image", places)))
    rows = BoxRows(places, table[:, :4], names=names, frames=_frames(images, places), scores=table[:, 4])
    rows.tracks = as_tracks([box.get("id") for box in boxes])
    places.check_boxes(rows.xywh, rows.present)
    return rows
