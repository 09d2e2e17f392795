"""The JSON formats that are plain lists of shapes: labelme, Datumaro, Create ML and CrowdHuman."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from pedcore.io.labels import shapes
from pedcore.io.labels.annotation import Annotation, Annotations, Label, listed, paired, stated_size, with_background
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.parsing.text import blaming, numbered_lines, parse_json, read_json, read_text


def _labelme_shape(shape: dict[str, Any]) -> tuple[Label, Any]:
    form, points = shape.get("shape_type") or "polygon", shape["points"]
    if form == "circle":
        radius = math.dist(*points)
        box = shapes.ellipse(points[0][0], points[0][1], radius, radius)
    else:
        box = shapes.NO_BOX if form in ("point", "points", "line", "linestrip") else shapes.bounds(points)
    label = Label(box, str(shape["label"]).strip(), shapes.flagged(shape | (shape.get("flags") or {})))
    group = shape.get("group_id")
    return label, str(group) if form in ("polygon", "mask") and group is not None else None


def _labelme_file(request: LabelRequest, path: Path) -> Annotation:
    document, parts = read_json(path), []
    with blaming(path):
        drawn = list(document["shapes"])
    for number, shape in enumerate(drawn, 1):
        with blaming(path, f"shape {number}"):
            parts.append(_labelme_shape(shape))
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    return paired(request, path, str(document.get("imagePath") or ""), shapes.join_parts(parts), size)


def read_labelme(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read labelme's files, one for each image."""
    return with_background(request, [_labelme_file(request, file) for file in files])


def _datumaro_shape(shape: dict[str, Any], names: dict[int, str]) -> tuple[Label, Any]:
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


def read_datumaro(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read the boxes and polygons of every item in Datumaro's file, which CVAT exports."""
    path, images = request.one_of(files), []
    document = read_json(path)
    with blaming(path):
        names = {number: str(label["name"]) for number, label in enumerate(document["categories"]["label"]["labels"])}
        items = list(document["items"])
    for number, item in enumerate(items, 1):
        with blaming(path, f"item {number}"):
            drawn = [shape for shape in item.get("annotations", ()) if shape["type"] not in ("label", "caption")]
            labels = shapes.join_parts(_datumaro_shape(shape, names) for shape in drawn)
            name, (height, width) = str(item["id"]), item.get("image", {}).get("size") or (0, 0)
        images.append(listed(request, path, name, labels, stated_size(width, height)))
    return Annotations(images, {name: name for name in names.values()})


def _createml_label(entry: dict[str, Any]) -> Label:
    cx, cy, width, height = (float(entry["coordinates"][key]) for key in ("x", "y", "width", "height"))
    return Label(shapes.rectangle((cx - width / 2, cy - height / 2, width, height)), str(entry["label"]))


def read_createml(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read Create ML's files: Roboflow writes one for each split, and labelImg one for each image."""
    images = []
    for path in request.of_split(files):
        document = read_json(path)
        with blaming(path):
            entries = list(document)
        for number, entry in enumerate(entries, 1):
            with blaming(path, f"entry {number}"):
                name, labels = str(entry["image"]), list(map(_createml_label, entry["annotations"]))
            images.append(listed(request, path, name, labels))
    return Annotations(images)


def _crowdhuman_label(entry: dict[str, Any]) -> Label:
    full, visible = (shapes.rectangle(box) for box in (entry["fbox"], entry.get("vbox") or entry["fbox"]))
    visibility = min(visible[2] * visible[3] / (full[2] * full[3] or 1), 1.0)
    category = None if entry["tag"] == "mask" else str(entry["tag"])
    return Label(full, category, shapes.flagged(entry.get("extra") or {}), visibility)


def read_crowdhuman(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read the whole bodies in an ``.odgt``, a line of JSON for each image. The benchmark is defined on those."""
    path, images = request.one_of(files), []
    for number, line in numbered_lines(read_text(path)):
        record = parse_json(line, path, number)
        with blaming(path, f"line {number}"):
            name, labels = str(record["ID"]), list(map(_crowdhuman_label, record["gtboxes"]))
        images.append(listed(request, path, name, labels))
    return Annotations(images)
