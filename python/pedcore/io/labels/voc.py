"""Pascal VOC XML, whose corners are 1-based and inclusive, and the LabelMe XML that resembles it."""

from __future__ import annotations

import math
from pathlib import Path
from xml.etree.ElementTree import Element

from pedcore.io.labels import shapes
from pedcore.io.labels.annotation import Annotation, Annotations, Label, paired, stated_size, with_background
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.parsing.text import blaming, read_xml

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _number(parent: Element, tag: str) -> float:
    try:
        return float(parent.findtext(tag, "").replace(",", "."))
    except ValueError:
        return math.nan


def _box(element: Element) -> shapes.Box:
    if (box := element.find("bndbox")) is not None:
        corners = left, top, right, bottom = [_number(box, corner) for corner in _CORNERS]
        if not all(map(math.isfinite, corners)):
            raise ValueError(f"a bndbox needs the numbers {', '.join(_CORNERS)}")
        if right < left or bottom < top:
            raise ValueError("a box's width and height cannot be negative")
        return left - 1, top - 1, right - left + 1, bottom - top + 1
    points = [(_number(point, "x"), _number(point, "y")) for point in element.findall("polygon/pt")]
    points += [
        (_number(b, f"x{end}"), _number(b, f"y{end}")) for b in element.findall("segm/box") for end in ("min", "max")
    ]
    if not points:
        raise ValueError("an object needs a bndbox")
    return shapes.bounds(points)


def _label(element: Element, path: Path) -> Label:
    with blaming(path, f"line {element.attrib['line']}"):
        if not (category := element.findtext("name", "").strip()):
            raise ValueError("an object needs a name")
        difficult = element.findtext("difficult", "").strip().lower() in ("1", "1.0", "true", "yes")
        attributes = {one.findtext("name", ""): one.findtext("value") for one in element.findall("attributes/*")}
        box = shapes.rectangle(_box(element), turn) if (turn := attributes.get("rotation")) else _box(element)
        return Label(box, category, difficult or shapes.flagged(attributes))


def _read_file(request: LabelRequest, path: Path) -> Annotation:
    root = read_xml(path, "annotation")
    size = stated_size(_number(root, "size/width"), _number(root, "size/height"))
    labels = [_label(one, path) for one in root.findall("object") if one.findtext("deleted", "").strip() != "1"]
    return paired(request, path, root.findtext("filename", "").strip(), labels, size)


def read(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read one XML file for each image."""
    return with_background(request, [_read_file(request, file) for file in files])
