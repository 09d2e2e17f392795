"""The JSON files of labelme, one for each image."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any

from pedcore.io.labels import shapes
from pedcore.io.labels.annotation import Annotation, Annotations, Label, paired, stated_size, with_background
from pedcore.io.labels.folder import Request, peek
from pedcore.io.parsing.text import blaming, parse_json, read_text

SIGN = re.compile(r'[^[{]*\{.*"(shapes|imageData|imagePath)"\s*:', re.S)


def find(request: Request) -> list[Path]:
    """List the JSON files that begin like labelme's."""
    return request.one_for_each_image(".json", lambda file: bool(SIGN.match(peek(file))))


def _shape(shape: dict[str, Any]) -> tuple[Label, Any]:
    form, points = shape.get("shape_type") or "polygon", shape["points"]
    if form == "circle":
        radius = math.dist(*points)
        box = shapes.ellipse(points[0][0], points[0][1], radius, radius)
    else:
        box = shapes.NO_BOX if form in ("point", "points", "line", "linestrip") else shapes.bounds(points)
    label = Label(box, str(shape["label"]).strip(), shapes.flagged(shape | (shape.get("flags") or {})))
    group = shape.get("group_id")
    return label, str(group) if form in ("polygon", "mask") and group is not None else None


def _read_file(request: Request, path: Path) -> Annotation:
    document, parts = parse_json(read_text(path), path), []
    with blaming(path):
        listed = list(document["shapes"])
    for number, shape in enumerate(listed, 1):
        with blaming(path, f"shape {number}"):
            parts.append(_shape(shape))
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    return paired(request, path, str(document.get("imagePath") or ""), shapes.join_parts(parts), size)


def read(request: Request, files: list[Path]) -> Annotations:
    """Read one JSON file for each image."""
    return with_background(request, [_read_file(request, file) for file in files])
