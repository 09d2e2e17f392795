"""Which files hold labels, and in which format, by how they begin."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from pedcore.io.labels import label_studio, mot, pascal, yolo
from pedcore.io.labels.folder import PEEK_LENGTH, LabelRequest, peek
from pedcore.io.parsing.box_csv import box_columns

# A file is of the first format here that fits its suffix and its start. COCO, the least distinct, comes after them.
_SIGNATURES = [
    ("createml", ".json", r'(?s)^\s*\[\s*\{.*("coordinates"\s*:\s*\{|"image"[^{}]*"annotations"\s*:\s*\[\s*\]\s*\})'),
    ("label-studio", ".json", r'(?s)^[^{]*\[\s*\{.*"(annotations|completions|annotation_id|original_width)"\s*:'),
    ("datumaro", ".json", r'(?s)^[^[{]*\{.*"categories"\s*:\s*\{\s*"(label|points|mask)"'),
    ("labelme", ".json", r'(?s)^[^[{]*\{.*"(shapes|imageData|imagePath)"\s*:'),
    ("cvat", ".xml", "<annotations"),
    ("voc", ".xml", "<annotation[> /\n]"),
    ("inria", ".txt", pascal.TEXT_SIGNATURE),
    ("crowdhuman", ".odgt", ""),
]
_COCO_LISTS = re.compile(r'"(images|annotations|categories|licenses)"\s*:\s*\[')
_FILE_FOR_EACH_IMAGE = {"inria": ".txt", "voc": ".xml", "labelme": ".json"}


def _is_coco(file: Path, start: str) -> bool:
    lists = set(_COCO_LISTS.findall(start))
    # A short file of categories alone, such as Label Studio's notes.json, goes with labels of another format.
    only_classes = lists == {"categories"} and (file.name == "notes.json" or file.stat().st_size < PEEK_LENGTH)
    return bool(lists) and not only_classes and not start.lstrip().startswith("[")


def _format_of(file: Path, wanted: Collection[str], given: bool) -> str | None:
    """Tell a file's format. One that was `given` by name gets the benefit of the doubt, and so a reader's error."""
    suffix, start = file.suffix.lower(), peek(file)
    for format, own_suffix, signature in _SIGNATURES:
        if suffix == own_suffix and re.search(signature, start):
            return format
    if suffix == ".json":
        return "coco" if given or _is_coco(file, start) else None
    if suffix in (".csv", ".tsv") and "label-studio" in wanted and label_studio.is_table(file):
        return "label-studio"
    if suffix == ".txt" and given and "csv" in wanted:
        return "csv" if box_columns(file, start) else None
    if suffix in (".csv", ".tsv") and "csv" in wanted:
        columns = box_columns(file, start)
        return "csv" if given or (columns and "score" not in columns) else None  # scores are those of results
    return None


def _with_damaged(request: LabelRequest, signed: list[Path], suffix: str) -> list[Path]:
    """Add the other files of images in the same folders, since a damaged one must not pass for an empty image."""
    known, folders = set(signed), {file.parent for file in signed}
    beside = [file for file in request.candidates(suffix) if file.parent in folders]
    files = [file for file in beside if file in known or request.images.image_beside(file)]
    # Text that is empty or starts with a number is YOLO's.
    return [file for file in files if suffix != ".txt" or peek(file).strip()[:1] not in "0123456789"]


def find_label_files(request: LabelRequest, wanted: Collection[str]) -> dict[str, list[Path]]:
    """Return the label files of each of the `wanted` formats that has any."""
    found: dict[str | None, list[Path]] = defaultdict(list)
    for file in request.candidates(".json", ".xml", ".txt", ".odgt", ".csv", ".tsv"):
        found[_format_of(file, wanted, given=file == request.path)].append(file)
    for format, suffix in _FILE_FOR_EACH_IMAGE.items():
        if format in wanted and found[format]:
            found[format] = _with_damaged(request, found[format], suffix)
    # Rows of bare numbers have no signature, so these two also go by names and places.
    for format, find in (("yolo", yolo.find), ("mot", mot.find)):
        if format in wanted:
            found[format] = find(request)
    return {format: found[format] for format in wanted if found[format]}
