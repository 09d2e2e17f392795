"""Label Studio's own exports: JSON, JSON-MIN and CSV. Their coordinates are percentages of the image's size."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pedcore._progress import warn
from pedcore.io.labels import shapes
from pedcore.io.labels.annotation import PERSON, Annotation, Annotations, Label, stated_size
from pedcore.io.labels.folder import LabelRequest, peek
from pedcore.io.parsing.classes import Classes, names_people
from pedcore.io.parsing.table import Table
from pedcore.io.parsing.text import blaming, parse_json, read_text
from pedcore.media.formats import IMAGE_SUFFIXES

_UNLABELLED = "(no label)"


def _table(path: Path, text: str) -> Table:
    return Table(path, text, {"annotationid", "leadtime"}.issubset)


def is_table(file: Path) -> bool:
    """Tell Label Studio's CSV or TSV from a table of boxes."""
    if file.suffix.lower() == ".json":
        return False
    start = peek(file)
    return "lead" in start.lower() and bool(_table(file, start).headings)


def _tasks(path: Path) -> list[Any]:
    text = read_text(path)
    if not is_table(path):
        tasks = parse_json(text, path)
        if not isinstance(tasks, list):
            raise ValueError(f"{path} is not an export of Label Studio, which is a list of tasks")
        return tasks
    table = _table(path, text)
    keys = {heading.replace("annotationid", "annotation_id"): heading for heading in table.headings if heading}
    origins, columns, _ = table.read(keys, {})
    cells = ({key: column[row].strip() for key, column in columns.items()} for row in range(len(origins.numbers)))
    return [
        {key: parse_json(cell, path, line) if '[{"' in cell else cell for key, cell in task.items()}
        for line, task in zip(origins.numbers, cells, strict=True)
    ]


def _image_name(data: dict[str, Any]) -> str:
    """Find the image among a task's fields, as a path, an address or ``/data/local-files/?d=PATH``."""
    for value in (data.get("image"), *data.values()):
        name = unquote(re.sub(r"^.*[?&]d=|^\w+://[^/]*/|\?.*", "", value)) if isinstance(value, str) else ""
        if Path(name).suffix.lower() in IMAGE_SUFFIXES:
            return name
    raise ValueError("it names no picture; of Label Studio's projects, only those on pictures are read")


def _merged(results: Iterable[tuple[Any, dict[str, Any]]]) -> list[dict[str, Any]]:
    """Join the results that share a key: a <Rectangle> and its <Labels> or <Choices> are two."""
    regions: dict[Any, dict[str, Any]] = defaultdict(dict)
    for key, result in results:
        regions[key] = result | regions[key]
    return list(regions.values())


def _regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Return what the task's ground truth, or else its last annotation, holds. Without any, it is not labelled."""
    if not isinstance(task.get("data"), dict):  # the flat exports
        lists = [value for value in task.values() if isinstance(value, list)]
        regions = [region for listed in lists for region in listed if isinstance(region, dict)]
        if not regions and task.get("annotation_id") in (None, ""):
            return None
        return _merged((str([one.get(key) for key in ("x", "y", "width", "points")]), one) for one in regions)
    done = [one for one in task.get("annotations") or task.get("completions") or () if not one.get("was_cancelled")]
    if not done:
        return None
    results = max(reversed(done), key=lambda one: bool(one.get("ground_truth")))["result"]
    return _merged((one.get("id", place), one | one.get("value", {})) for place, one in enumerate(results))


def _label(region: dict[str, Any], size: tuple[int, int], classes: Classes) -> Label:
    across, down = size[0] / 100, size[1] / 100
    if "rle" in region:
        raise ValueError("a brush's mask has no box; export the project as 'Brush to COCO'")
    if "points" in region:
        box = shapes.bounds((x * across, y * down) for x, y in region["points"])
    elif "radiusX" in region:
        radii = region["radiusX"] * across, region["radiusY"] * down
        box = shapes.ellipse(region["x"] * across, region["y"] * down, *radii, region.get("rotation"))
    elif "height" in region:
        corner = region["x"] * across, region["y"] * down
        box = shapes.rectangle(
            (*corner, region["width"] * across, region["height"] * down), region.get("rotation"), corner
        )
    else:
        box = shapes.NO_BOX
    names = [str(name) for key, listed in region.items() if key.endswith("labels") for name in listed]
    names = names or [*map(str, region.get("choices", ())), *(str(path[-1]) for path in region.get("taxonomy", ()))]
    people = [name for name in names if names_people([name], classes)]
    return Label(box, (people or names or [_UNLABELLED])[0])


def read(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read the tasks that have been labelled. A model's predictions are not labels."""
    path, waiting = request.one_of(files), []
    images: dict[str, Annotation] = {}
    for number, task in enumerate(_tasks(path), 1):
        with blaming(path, f"task {number}"):
            name, regions = _image_name(task["data"] if isinstance(task.get("data"), dict) else task), _regions(task)
            if regions is None:
                waiting.append(name)
                continue
            drawn = [region for region in regions if region.keys() & {"x", "points", "rle"}]
            size = next((stated_size(one.get("original_width"), one.get("original_height")) for one in drawn), None)
            labels = [_label(region, size or (1, 1), request.classes) for region in drawn]
        image = request.images.image_named(name, path)
        images[name] = Annotation(image, labels, None if image else name, size, normalised=size is None)
    if waiting:
        warn(f"{path}: left out {len(waiting)} task(s) that nobody has submitted, such as {waiting[0]}")
    has_classes = any(label.category != _UNLABELLED for image in images.values() for label in image.labels)
    return Annotations(list(images.values()), {} if has_classes else {_UNLABELLED: PERSON})
