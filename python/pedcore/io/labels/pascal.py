"""PASCAL's labels, a file for each image: the XML of VOC, and the text of version 1.00 that came before it."""

from __future__ import annotations

import math
import re
from pathlib import Path
from xml.etree.ElementTree import Element

from pedcore.boxes import PEDESTRIAN_ASPECT
from pedcore.io.labels import shapes
from pedcore.io.labels.annotation import Annotation, Annotations, Label, paired, stated_size, with_background
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.parsing.text import blaming, line_error, numbered_lines, read_xml

TEXT_SIGNATURE = r"(?im)PASCAL Annotation Version|^\s*Image filename\s*:|^\s*Bounding box for object"
_PAIR = r"\(\s*(-?\d+(?:\.\d*)?)\s*,\s*(-?\d+(?:\.\d*)?)\s*\)"
_BOX = re.compile(rf'Bounding box for object \d+\s*"([^"]*)"[^:]*:\s*{_PAIR}\s*-\s*{_PAIR}', re.I)
_ORIGIN = re.compile(rf"Top left pixel[^:\n]*:\s*{_PAIR}", re.I)
_NAME = re.compile(r'Image filename\s*:\s*"(.*)"', re.I)
_SIZE = re.compile(r"Image size[^:\n]*:\s*(\d+)\s*x\s*(\d+)", re.I)
_COUNT = re.compile(r"Objects with ground truth\s*:\s*(\d+)", re.I)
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


def _xml_file(request: LabelRequest, path: Path) -> Annotation:
    root = read_xml(path, "annotation")
    size = stated_size(_number(root, "size/width"), _number(root, "size/height"))
    labels = [_label(one, path) for one in root.findall("object") if one.findtext("deleted", "").strip() != "1"]
    return paired(request, path, root.findtext("filename", "").strip(), labels, size)


def read_voc(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read VOC's XML, whose corners are 1-based and inclusive, or the LabelMe XML that resembles it."""
    return with_background(request, [_xml_file(request, file) for file in files])


def _text_file(request: LabelRequest, path: Path) -> Annotation:
    # The format is Latin-1, in which any bytes decode. Images are found by the file's own name first.
    text = path.read_text(encoding="latin-1")
    if not re.search(TEXT_SIGNATURE, text):
        raise line_error(path, 1, "this is not a PASCAL 1.00 annotation in plain text")
    origin = float(match[1]) if (match := _ORIGIN.search(text)) else 0.0
    labels = []
    for number, line in numbered_lines(text):
        if not line.lower().startswith("bounding box"):
            continue
        if not (box := _BOX.fullmatch(line)):
            raise line_error(path, number, "expected a box like: (Xmin, Ymin) - (Xmax, Ymax) : (5, 10) - (45, 110)")
        left, top, right, bottom = map(float, box.groups()[1:])
        # 1-based corners are the first and last pixel, as in VOC. INRIA's are used as the box's edges.
        left, top = left - origin, top - origin
        if right < left or bottom < top:
            raise line_error(path, number, "a box's width and height cannot be negative")
        labels.append(Label((left, top, right - left, bottom - top), box[1], ignored=box[1].endswith("Difficult")))
    if (count := _COUNT.search(text)) and int(count[1]) != len(labels):
        number = text.count("\n", 0, count.start()) + 1
        raise line_error(path, number, f"{count[1]} objects are announced, but {len(labels)} boxes follow")
    name, sides = _NAME.search(text), _SIZE.search(text)
    size = stated_size(int(sides[1]), int(sides[2])) if sides else None
    return paired(request, path, name[1] if name else "", labels, size)


def read_inria(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read the text of INRIA Person, Penn-Fudan or VOC 2006, and add the empty photos of a ``neg`` folder.

    INRIA's ``Test/neg`` is left out, because its benchmark is defined on the photos with people.
    """
    splits = {file.parent.parent for file in files}
    negatives = [
        image
        for image in request.images.images
        if image.parent.name == "neg" and image.parent.parent in splits and image.parent.parent.name != "Test"
    ]
    found = with_background(request, [_text_file(request, file) for file in files], negatives)
    found.aspect = PEDESTRIAN_ASPECT
    return found
