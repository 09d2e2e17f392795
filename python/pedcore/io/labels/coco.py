"""COCO JSON labels."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from pedcore._atomic import write_atomically
from pedcore._progress import warn
from pedcore.boxes import PEDESTRIAN_ASPECT
from pedcore.io.dataset import Dataset
from pedcore.io.formats import image_ids
from pedcore.io.labels import datumaro, label_studio, labelme, shapes
from pedcore.io.labels.annotation import Annotation, Annotations, labels_of, stated_size
from pedcore.io.labels.folder import PEEK_LENGTH, Request, peek
from pedcore.io.parsing.entries import id_table, key_column, number_column
from pedcore.io.parsing.rows import BoxRows, Places
from pedcore.io.parsing.text import blaming, parse_json, read_text

_LISTS = re.compile(r'"(images|annotations|categories|licenses)"\s*:\s*\[')


def _is_labels(file: Path, given: bool) -> bool:
    start = peek(file).strip()
    if label_studio.JSON_SIGN.match(start) or labelme.SIGN.match(start) or datumaro.SIGN.match(start):
        return False
    lists = set(_LISTS.findall(start))
    # A short file of categories alone, such as Label Studio's notes.json, goes with labels of another format.
    only_classes = lists == {"categories"} and (file.name == "notes.json" or file.stat().st_size < PEEK_LENGTH)
    return given or (not start.startswith("[") and bool(lists) and not only_classes)


def find(request: Request) -> list[Path]:
    """List the JSON files that begin like COCO labels."""
    files = request.candidates(".json", accept=lambda file: _is_labels(file, given=file == request.path))
    # COCO and CVAT put captions and keypoints beside the boxes.
    return [file for file in files if file.name.startswith("instances_")] or files


def _without_empty_parents(document: dict[str, Any], names: dict[str, str], used: set[str]) -> dict[str, str]:
    """Leave out a category that only groups others. Roboflow names one after the project, which is often "people"."""
    parents = {str(category.get("supercategory")) for category in document.get("categories") or ()}
    return {key: name for key, name in names.items() if key in used or name not in parents} if used else names


def _is_cvat_mask(entry: dict[str, Any]) -> bool:
    attributes = entry.get("attributes")
    return isinstance(entry.get("segmentation"), dict) and isinstance(attributes, dict) and "occluded" in attributes


def read(request: Request, files: list[Path]) -> Annotations:
    """Read every image that the file lists, in its order, whether or not it has annotations."""
    path = request.one_of(files)
    document = parse_json(read_text(path), path)
    if not isinstance(document, dict) or not all(isinstance(document.get(k), list) for k in ("images", "annotations")):
        raise ValueError(f"{path} is not a COCO label file: it needs the lists 'images' and 'annotations'")
    names = id_table(path, document, "images", "file_name")
    images = {
        key: Annotation(
            request.images.image_named(name, path),
            [],
            name,
            stated_size(image.get("width"), image.get("height")),
            image["id"],
        )
        for (key, name), image in zip(names.items(), document["images"], strict=True)
    }
    class_names = id_table(path, document, "categories", "name")

    entries = document["annotations"]
    places = Places(path, range(1, len(entries) + 1), "annotation")
    rows = BoxRows(places, number_column(entries, "bbox", places, 4))
    places.check_boxes(rows.xywh)
    rows.kinds = list(map(str, key_column(entries, "category_id", places)))
    rows.ignored = np.array([any(e.get(key) in (1, "1") for key in ("iscrowd", "ignore")) for e in entries], dtype=bool)
    if masks := [row for row in np.flatnonzero(rows.ignored) if _is_cvat_mask(entries[row])]:
        warn(f"{path}: CVAT sets iscrowd on every mask, so {len(masks)} mask(s) count as one object each")
        rows.ignored[masks] = False
    # CityPersons' name for it.
    rows.visibility = number_column([{"vis_ratio": e.get("vis_ratio", 1)} for e in entries], "vis_ratio", places)
    rows.visibility = rows.visibility.clip(0, 1)
    for row, (key, label) in enumerate(zip(key_column(entries, "image_id", places), labels_of(rows), strict=True)):
        if str(key) not in images:
            raise places.error(row, f"no image has the id {key!r}")
        if class_names and label.kind not in class_names:
            raise places.error(row, f"no category has the id {label.kind}")
        if isinstance(attributes := entries[row].get("attributes"), dict):  # CVAT's
            with blaming(path, f"annotation {row + 1}"):
                box = shapes.rectangle(label.xywh, turn) if (turn := attributes.get("rotation")) else label.xywh
            label = label._replace(xywh=box, ignored=label.ignored or shapes.flagged(attributes))
        images[str(key)].labels.append(label)
    class_names = _without_empty_parents(document, class_names, set(rows.kinds))
    caltech_style = any("vis_bbox" in entry or {"height", "vis_ratio"} <= entry.keys() for entry in entries[:1])
    return Annotations(list(images.values()), class_names, PEDESTRIAN_ASPECT if caltech_style else None)


def save_coco(data: Dataset, path: str | os.PathLike[str]) -> None:
    """Write the labels of a data set as COCO JSON, with ignore regions as crowds.

    The ids are those that `pedcore.results.write_results` uses, so pycocotools can load the two files together.
    """
    category = next(iter(data.class_ids.get("coco", ())), 1)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for sample, image_id in zip(data, image_ids(data), strict=True):
        width, height = (0, 0) if sample.source is None else sample.size
        images.append({"id": image_id, "file_name": sample.name, "width": width, "height": height})
        shares = sample.visibility.tolist() + [1.0] * len(sample.ignore)
        for row, box in enumerate(sample.boxes.tolist() + sample.ignore.tolist()):
            # From 1, since pycocotools takes a match with id 0 for no match.
            keys = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category}
            crowd = int(row >= len(sample.boxes))
            annotations.append(
                {**keys, "bbox": box, "area": box[2] * box[3], "iscrowd": crowd, "vis_ratio": shares[row]}
            )
    for annotation in annotations if data.aspect else ():  # the mark of Caltech's protocol
        annotation["height"] = annotation["bbox"][3]
    categories = [{"id": category, "name": "person"}]
    write_atomically(
        path, json.dumps({"info": {}, "categories": categories, "images": images, "annotations": annotations})
    )
