"""The labels of a data set's folder, to change picture by picture. All else in the folder stays as it is.

A store knows a picture by its file name in ``images/``. `held` gives its labels as bytes that change when they do, or
None; `encode` gives what `held` will once some boxes are `put`; and `save` writes the format's own `index`.
"""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from pedcore._atomic import write_atomically
from pedcore.detections import Detections
from pedcore.io.labels.yolo_index import find_index
from pedcore.io.parsing.classes import choose_classes
from pedcore.io.parsing.json_rows import id_table
from pedcore.io.parsing.text import blaming, parse_json, read_text
from pedcore.io.records import Record, yolo_text

_DESCRIPTION = "Model-labelled by pedcore"
# Without a path, Ultralytics starts from the file's own folder, so the data set can be moved.
_DATA_YAML = f"""# {_DESCRIPTION}. Before you trust another trainer's scores, give val pictures of its own.
train: images
val: images
nc: 1
names:
  0: person
"""


class YoloStore:
    """``labels/``, with Ultralytics' ``data.yaml`` and Label Studio's ``classes.txt``."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.index = folder, folder / "data.yaml"
        known = find_index(folder.absolute(), above=0)
        self._is_new = not known.names
        self._class_id = int(min(choose_classes(known.names, None, known.file), default=0))

    def file(self, picture: str) -> Path:
        return self._folder / "labels" / Path(picture).with_suffix(".txt")

    def held(self, picture: str) -> bytes | None:
        return file.read_bytes() if (file := self.file(picture)).exists() else None

    def encode(self, found: Detections, size: tuple[int, int]) -> bytes:
        return yolo_text(Record("", found, size), self._class_id, scores=False).encode()

    def put(self, picture: str, labels: bytes, size: tuple[int, int]) -> None:
        write_atomically(self.file(picture), labels)

    def remove(self, picture: str) -> None:
        self.file(picture).unlink()

    def save(self) -> None:
        for path, text in [(self.index, _DATA_YAML), (self._folder / "classes.txt", "person\n")]:
            if self._is_new and not path.exists():
                write_atomically(path, text)


class CocoStore:
    """One file, ``annotations.json``."""

    def __init__(self, folder: Path) -> None:
        self.index = path = folder / "annotations.json"
        new: dict[str, Any] = {
            "info": {"description": _DESCRIPTION},
            "licenses": [],
            "categories": [{"id": 1, "name": "person"}],
        }
        new |= {"images": [], "annotations": []}
        self._document: Any = parse_json(read_text(path), path) if path.exists() else new
        self._boxes: dict[Any, list[dict[str, Any]]] = defaultdict(list)
        with blaming(path):
            self._images = {image["file_name"]: image for image in self._document["images"]}
            for entry in self._document["annotations"]:
                self._boxes[entry["image_id"]].append(entry)
            entries = (*self._document["images"], *self._document["annotations"])
            self._last_id = max((int(entry["id"]) for entry in entries), default=0)
        names = id_table(path, self._document, "categories", "name")
        self._class_id = int(max(choose_classes(names, None, path), default=1))

    def file(self, picture: str) -> None:
        return None

    def held(self, picture: str) -> bytes | None:
        if picture not in self._images:
            return None
        entries = self._boxes[self._images[picture]["id"]]
        return json.dumps(
            [{k: v for k, v in entry.items() if k not in ("id", "image_id")} for entry in entries]
        ).encode()

    def encode(self, found: Detections, size: tuple[int, int]) -> bytes:
        common = {"category_id": self._class_id, "iscrowd": 0, "segmentation": []}
        boxes = found.xywh.round(2).tolist()
        return json.dumps([common | {"bbox": box, "area": round(box[2] * box[3], 2)} for box in boxes]).encode()

    def put(self, picture: str, labels: bytes, size: tuple[int, int]) -> None:
        if picture not in self._images:
            self._images[picture] = {"id": self._new_id(), "file_name": picture}
        image = self._images[picture]
        image["width"], image["height"] = size
        self._boxes[image["id"]] = [{"id": self._new_id(), "image_id": image["id"]} | box for box in json.loads(labels)]

    def remove(self, picture: str) -> None:
        del self._boxes[self._images.pop(picture)["id"]]

    def save(self) -> None:
        annotations = [entry for entries in self._boxes.values() for entry in entries]
        document = self._document | {"images": list(self._images.values()), "annotations": annotations}
        write_atomically(self.index, json.dumps(document))

    def _new_id(self) -> int:
        self._last_id += 1
        return self._last_id


STORES: dict[str, type[YoloStore | CocoStore]] = {"yolo": YoloStore, "coco": CocoStore}
