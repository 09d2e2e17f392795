"""CrowdHuman's ``.odgt``: a line of JSON for each image."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pedcore.io.labels import shapes
from pedcore.io.labels.annotation import Annotation, Annotations, Label
from pedcore.io.labels.folder import Request
from pedcore.io.parsing.text import blaming, numbered_lines, parse_json, read_text


def find(request: Request) -> list[Path]:
    """List the ``.odgt`` files."""
    return request.candidates(".odgt")


def _label(entry: dict[str, Any]) -> Label:
    full, visible = (shapes.rectangle(box) for box in (entry["fbox"], entry.get("vbox") or entry["fbox"]))
    share = min(visible[2] * visible[3] / (full[2] * full[3] or 1), 1.0)
    kind = None if entry["tag"] == "mask" else str(entry["tag"])
    return Label(full, kind, shapes.flagged(entry.get("extra") or {}), share)


def read(request: Request, files: list[Path]) -> Annotations:
    """Read the boxes of whole bodies, on which the benchmark is defined."""
    path, images = request.one_of(files), []
    for number, line in numbered_lines(read_text(path)):
        record = parse_json(line, path, number)
        with blaming(path, f"line {number}"):
            name, labels = str(record["ID"]), list(map(_label, record["gtboxes"]))
        image = request.images.image_named(name, path)
        images.append(Annotation(image, labels, None if image else name))
    return Annotations(images)
