"""Create ML's JSON, which Roboflow and labelImg export. Its x and y are the centre of a box."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from pedcore.io.labels import shapes
from pedcore.io.labels.annotation import Annotation, Annotations, Label
from pedcore.io.labels.folder import Request, peek
from pedcore.io.parsing.text import blaming, parse_json, read_text

SIGN = re.compile(r'\s*\[\s*\{.*("coordinates"\s*:\s*\{|"image"[^{}]*"annotations"\s*:\s*\[\s*\]\s*\})', re.S)


def find(request: Request) -> list[Path]:
    """List the JSON files that begin like Create ML's."""
    return request.candidates(".json", accept=lambda file: bool(SIGN.match(peek(file))))


def _label(entry: dict[str, Any]) -> Label:
    x, y, width, height = (float(entry["coordinates"][key]) for key in ("x", "y", "width", "height"))
    return Label(shapes.rectangle((x - width / 2, y - height / 2, width, height)), str(entry["label"]))


def read(request: Request, files: list[Path]) -> Annotations:
    """Read every image that the files list: Roboflow writes one for each split, and labelImg one for each image."""
    images = []
    for path in request.of_split(files):
        document = parse_json(read_text(path), path)
        with blaming(path):
            entries = list(document)
        for number, entry in enumerate(entries, 1):
            with blaming(path, f"entry {number}"):
                name, labels = str(entry["image"]), list(map(_label, entry["annotations"]))
            image = request.images.image_named(name, path)
            images.append(Annotation(image, labels, None if image else name))
    return Annotations(images)
