"""What results are called: the suffix of each format, and an image's id, frame number or YOLO file."""

from __future__ import annotations

from pathlib import Path, PurePath, PurePosixPath
from typing import TYPE_CHECKING

from pedcore.io.listing import natural_key

if TYPE_CHECKING:
    from pedcore.io.dataset import Dataset

_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "coco", ".txt": "mot"}


def format_of(path: PurePath) -> str | None:
    """Return the format that a path's suffix stands for, if any."""
    return _SUFFIXES.get(path.suffix.lower())


def default_image_id(name: str, frame: int | None = None) -> int | str:
    """Return the frame number from 1, or else the file's stem, as a number if it is one (COCO's own habit)."""
    if frame is not None:
        return frame + 1
    stem = PurePosixPath(name).stem
    return int(stem) if stem.isascii() and stem.isdigit() and len(stem) < 19 else stem


def image_ids(data: Dataset) -> list[int | str]:
    """Return the COCO id of each sample: its own or the default one, or else a count from 1 if those clash."""
    ids = [default_image_id(s.name, s.frame) if s.image_id is None else s.image_id for s in data]
    return ids if len(set(ids)) == len(ids) and len(set(map(type, ids))) == 1 else list(range(1, len(ids) + 1))


def frame_numbers(data: Dataset) -> list[int]:
    """Return each sample's frame. Photos are numbered as ``pedcore detect`` meets them, not as labels list them."""
    by_name = sorted(range(len(data)), key=lambda position: natural_key(data[position].name))
    ranks = {position: rank for rank, position in enumerate(by_name)}
    return [ranks[position] if sample.frame is None else sample.frame for position, sample in enumerate(data)]


def yolo_name(name: str, frame: int | None = None) -> Path:
    """Return the relative path of the YOLO file for an image's name, or for a video's and a 0-based frame number."""
    path = Path(name)
    parts = [part for part in path.parent.parts if part not in (path.anchor, "..")]
    return Path(*parts, path.stem + ("" if frame is None else f"_{frame + 1:06d}") + ".txt")
