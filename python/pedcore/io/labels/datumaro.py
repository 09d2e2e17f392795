"""Datumaro's JSON, which CVAT exports."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from pedcore.io.labels import shapes
from pedcore.io.labels.annotation import Annotation, Annotations, Label, stated_size
from pedcore.io.labels.folder import Request, peek
from pedcore.io.parsing.text import blaming, parse_json, read_text

SIGN = re.compile(r'[^[{]*\{.*"categories"\s*:\s*\{\s*"(label|points|mask)"', re.S)


def find(request: Request) -> list[Path]:
    """List the JSON files that begin like Datumaro's."""
    return request.candidates(".json", accept=lambda file: bool(SIGN.match(peek(file))))


def _shape(shape: dict[str, Any], names: dict[int, str]) -> tuple[Label, Any]:
    attributes, form = shape.get("attributes") or {}, shape["type"]
    if form == "bbox":
        box = shapes.rectangle(shape["bbox"], attributes.get("rotation"))
    elif form == "polygon":
        box = shapes.bounds(zip(shape["points"][::2], shape["points"][1::2], strict=True))
    elif form in ("points", "polyline"):
        box = shapes.NO_BOX
    else:
        raise ValueError(f"a {form} is not read from this format; export it as CVAT's XML or as COCO")
    group = int(shape.get("group") or 0) if form == "polygon" else 0
    return Label(box, names[int(shape["label_id"])], shapes.flagged(attributes)), group or None


def read(request: Request, files: list[Path]) -> Annotations:
    """Read the boxes and polygons of every item."""
    path, images = request.one_of(files), []
    document = parse_json(read_text(path), path)
    with blaming(path):
        names = {number: str(label["name"]) for number, label in enumerate(document["categories"]["label"]["labels"])}
        items = list(document["items"])
    for number, item in enumerate(items, 1):
        with blaming(path, f"item {number}"):
            drawn = [shape for shape in item.get("annotations", ()) if shape["type"] not in ("label", "caption")]
            labels = shapes.join_parts(_shape(shape, names) for shape in drawn)
            name, (height, width) = str(item["id"]), item.get("image", {}).get("size") or (0, 0)
        image = request.images.image_named(name, path)
        images.append(Annotation(image, labels, None if image else name, stated_size(width, height)))
    return Annotations(images, {name: name for name in names.values()})
