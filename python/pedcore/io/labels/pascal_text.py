"""PASCAL 1.00 text, as in INRIA Person, Penn-Fudan and VOC 2006."""

from __future__ import annotations

import re
from pathlib import Path

from pedcore.boxes import PEDESTRIAN_ASPECT
from pedcore.io.labels.annotation import Annotation, Annotations, Label, paired, stated_size, with_background
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.parsing.text import line_error, numbered_lines

SIGNATURE = re.compile(r"PASCAL Annotation Version|^\s*Image filename\s*:|^\s*Bounding box for object", re.I | re.M)
_PAIR = r"\(\s*(-?\d+(?:\.\d*)?)\s*,\s*(-?\d+(?:\.\d*)?)\s*\)"
_BOX = re.compile(rf'Bounding box for object \d+\s*"([^"]*)"[^:]*:\s*{_PAIR}\s*-\s*{_PAIR}', re.I)
_ORIGIN = re.compile(rf"Top left pixel[^:\n]*:\s*{_PAIR}", re.I)
_NAME = re.compile(r'Image filename\s*:\s*"(.*)"', re.I)
_SIZE = re.compile(r"Image size[^:\n]*:\s*(\d+)\s*x\s*(\d+)", re.I)
_COUNT = re.compile(r"Objects with ground truth\s*:\s*(\d+)", re.I)


def _read_file(request: LabelRequest, path: Path) -> Annotation:
    # The format is Latin-1, in which any bytes decode. Images are found by the file's own name first.
    text = path.read_text(encoding="latin-1")
    if not SIGNATURE.search(text):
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
    name, size = _NAME.search(text), _SIZE.search(text)
    return paired(
        request, path, name[1] if name else "", labels, stated_size(int(size[1]), int(size[2])) if size else None
    )


def read(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read the annotations, and add the person-free photos of a ``neg`` folder beside theirs.

    INRIA's ``Test/neg`` is left out, because its benchmark is defined on the photos with people.
    """
    splits = {file.parent.parent for file in files}
    negatives = [
        image
        for image in request.images.images
        if image.parent.name == "neg" and image.parent.parent in splits and image.parent.parent.name != "Test"
    ]
    found = with_background(request, [_read_file(request, file) for file in files], negatives)
    found.aspect = PEDESTRIAN_ASPECT
    return found
