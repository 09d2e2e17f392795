"""What results are called: the suffix of each format, and an image's id, frame number or YOLO file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path, PurePath, PurePosixPath
from typing import TYPE_CHECKING

from pedcore._listing import natural_key, shared_depth

if TYPE_CHECKING:
    from pedcore.io.sample import Sample

FORMATS = {
    "mot": (".txt",),
    "csv": (".csv", ".tsv", ".txt"),
    "counts": (".csv", ".tsv", ".txt"),
    "jsonl": (".jsonl", ".ndjson", ".txt"),
    "coco": (".json", ".txt"),
    "yolo": (),
}
"""The formats of results, with the suffixes that a file of each may have. A suffix stands for the first that has it."""

#: In the metadata of a plot or a contact sheet, so that a data set does not take it for a photo.
REPORT_MARK = "pedcore report"

_OTHER_FILE_TYPES = frozenset(
    {".xlsx", ".xls", ".ods", ".xml", ".html", ".yaml", ".yml", ".pdf", ".parquet", ".feather", ".h5", ".mat"}
    | {".npy", ".npz", ".pkl", ".db", ".sqlite", ".zip", ".gz", ".bz2", ".xz", ".zst"}
)


def format_of(path: PurePath) -> str | None:
    """Return the format that a path's suffix stands for, if any."""
    return next((format for format, suffixes in FORMATS.items() if path.suffix.lower() in suffixes), None)


def delimiter_of(path: PurePath | None) -> str:
    """Return what separates the cells of a table that is saved as `path`."""
    return "\t" if path and path.suffix.lower() == ".tsv" else ","


def check_name_fits(path: PurePath, format: str) -> None:
    """Refuse a name whose suffix promises other contents than `format`."""
    if format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    suffix, fitting = path.suffix.lower(), FORMATS[format]
    if suffix in _OTHER_FILE_TYPES or (format_of(path) and suffix not in fitting):
        remedy = f"end the name in {' or '.join(fitting)}" if fitting else "name a folder"
        raise ValueError(f"{path} would hold the format {format}, and so be no {suffix} file; {remedy}")


def default_image_id(name: str, frame: int | None = None) -> int | str:
    """Return the frame number from 1, or else the file's stem, as a number if it is one (COCO's own habit)."""
    if frame is not None:
        return frame + 1
    stem = PurePosixPath(name).stem
    return int(stem) if stem.isascii() and stem.isdigit() and len(stem) < 19 else stem


def distinct_ids(names: Sequence[str], frames: Sequence[int | None]) -> list[int | str]:
    """Return the COCO ids of pictures with these names and frame numbers.

    They are the default ones, or else the paths below the folder that the pictures share. So they are the same
    whichever folder the names start from.
    """
    ids = list(map(default_image_id, names, frames))
    if _can_serve(ids):
        return ids
    paths = [name.split("/") for name in names]
    shared = shared_depth([path[:-1] for path in paths])
    return ["/".join(path[shared:]) for path in paths]


def image_ids(data: Sequence[Sample]) -> list[int | str]:
    """Return the COCO id of each sample: its own, else that of `distinct_ids`, else a count from 1."""
    own = [sample.image_id for sample in data if sample.image_id is not None]
    if len(own) == len(data) and _can_serve(own):
        return own
    ids = distinct_ids([sample.name for sample in data], [sample.frame for sample in data])
    return ids if _can_serve(ids) else list(range(1, len(ids) + 1))


def _can_serve(ids: list[int | str]) -> bool:
    """Tell whether ids are distinct, and of one type, since pycocotools sorts them."""
    return len(set(ids)) == len(ids) and len(set(map(type, ids))) <= 1


def frame_numbers(data: Sequence[Sample]) -> list[int]:
    """Return each sample's frame. Photos are numbered as ``pedcore detect`` meets them, not as labels list them."""
    by_name = sorted(range(len(data)), key=lambda position: natural_key(data[position].name))
    ranks = {position: rank for rank, position in enumerate(by_name)}
    return [ranks[position] if sample.frame is None else sample.frame for position, sample in enumerate(data)]


def yolo_name(name: str, frame: int | None = None) -> Path:
    """Return the relative path of the YOLO file for an image's name, or for a video's and a 0-based frame number."""
    path = Path(name)
    parts = [part for part in path.parent.parts if part not in (path.anchor, "..")]
    return Path(*parts, path.stem + ("" if frame is None else f"_{frame + 1:06d}") + ".txt")
