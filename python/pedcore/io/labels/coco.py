"""COCO JSON labels."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from pedcore._atomic import write_atomically
from pedcore._progress import warn
from pedcore.boxes import PEDESTRIAN_ASPECT
from pedcore.io.dataset import Dataset
from pedcore.io.formats import image_ids
from pedcore.io.labels import shapes
from pedcore.io.labels.annotation import Annotation, Annotations, labels_of, stated_size
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.parsing.json_rows import id_table, key_column, number_column
from pedcore.io.parsing.rows import BoxRows, Origins
from pedcore.io.parsing.text import blaming, read_json


def _without_empty_parents(document: dict[str, Any], names: dict[str, str], used: set[str]) -> dict[str, str]:
    """Leave out a category that only groups others. Roboflow names one after the project, which is often "people"."""
    parents = {str(category.get("supercategory")) for category in document.get("categories") or ()}
    return {key: name for key, name in names.items() if key in used or name not in parents} if used else names


def _is_cvat_mask(entry: dict[str, Any]) -> bool:
    attributes = entry.get("attributes")
    return isinstance(entry.get("segmentation"), dict) and isinstance(attributes, dict) and "occluded" in attributes


def read(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read every image that the file lists, in its order, whether or not it has annotations."""
    # COCO and CVAT put captions and keypoints beside the boxes.
    path = request.one_of([file for file in files if file.name.startswith("instances_")] or files)
    document = read_json(path)
    if not isinstance(document, dict) or not all(isinstance(document.get(k), list) for k in ("images", "annotations")):
        raise ValueError(f"{path} is not a COCO label file: it needs the lists 'images' and 'annotations'")
    names = id_table(path, document, "images", "file_name")
    images = {}
    for (key, name), image in zip(names.items(), document["images"], strict=True):
        size = stated_size(image.get("width"), image.get("height"))
        images[key] = Annotation(request.images.image_named(name, path), [], name, size, image["id"])
    class_names = id_table(path, document, "categories", "name")

    entries = document["annotations"]
    origins = Origins(path, range(1, len(entries) + 1), "annotation")
    rows = BoxRows(origins, number_column(entries, "bbox", origins, 4))
    origins.check_boxes(rows.xywh)
    rows.categories = list(map(str, key_column(entries, "category_id", origins)))
    rows.ignored = np.array([any(e.get(key) in (1, "1") for key in ("iscrowd", "ignore")) for e in entries], dtype=bool)
    if masks := [row for row in np.flatnonzero(rows.ignored) if _is_cvat_mask(entries[row])]:
        warn(f"{path}: CVAT sets iscrowd on every mask, so {len(masks)} mask(s) count as one object each")
        rows.ignored[masks] = False
    # CityPersons' name for it.
    rows.visibility = number_column([{"vis_ratio": e.get("vis_ratio", 1)} for e in entries], "vis_ratio", origins)
    rows.visibility = rows.visibility.clip(0, 1)
    for row, (key, label) in enumerate(zip(key_column(entries, "image_id", origins), labels_of(rows), strict=True)):
        if str(key) not in images:
            raise origins.error(row, f"no image has the id {key!r}")
        if class_names and label.category not in class_names:
            raise origins.error(row, f"no category has the id {label.category}")
        if isinstance(attributes := entries[row].get("attributes"), dict):  # CVAT's
            with blaming(path, f"annotation {row + 1}"):
                box = shapes.rectangle(label.xywh, turn) if (turn := attributes.get("rotation")) else label.xywh
            label = label._replace(xywh=box, ignored=label.ignored or shapes.flagged(attributes))
        images[str(key)].labels.append(label)
    class_names = _without_empty_parents(document, class_names, set(rows.categories))
    caltech_style = any("vis_bbox" in entry or {"height", "vis_ratio"} <= entry.keys() for entry in entries[:1])
    return Annotations(list(images.values()), class_names, PEDESTRIAN_ASPECT if caltech_style else None)


def save_coco(data: Dataset, path: str | os.PathLike[str]) -> None:
    """Write the labels of a data set as COCO JSON, with ignore regions as crowds.

    The ids are those that `pedcore.io.results.write_results` uses, so pycocotools can load the two files together.
    """
    category = next(iter(data.class_ids.get("coco", ())), 1)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for sample, image_id in zip(data, image_ids(data), strict=True):
        width, height = (0, 0) if sample.source is None else sample.size
        images.append({"id": image_id, "file_name": sample.name, "width": width, "height": height})
        visibility = sample.visibility.tolist() + [1.0] * len(sample.ignore)
        for row, box in enumerate(sample.boxes.tolist() + sample.ignore.tolist()):
            # From 1, since pycocotools takes a match with id 0 for no match.
            entry = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category, "bbox": box}
            entry |= {"area": box[2] * box[3], "iscrowd": int(row >= len(sample.boxes)), "vis_ratio": visibility[row]}
            if data.aspect:  # the mark of Caltech's protocol
                entry["height"] = box[3]
            annotations.append(entry)
    categories = [{"id": category, "name": "person"}]
    document = {"info": {}, "categories": categories, "images": images, "annotations": annotations}
    write_atomically(path, json.dumps(document))
