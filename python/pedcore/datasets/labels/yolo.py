"""YOLO labels: a text file for each image, with the class names in a file apart."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from pedcore.datasets.labels.annotation import Annotation, Annotations, in_split, labels_of, with_background
from pedcore.datasets.labels.folder import Folder, Request, peek
from pedcore.images.files import image_size
from pedcore.parsing.text import line_error, numbered_lines, read_text
from pedcore.parsing.yolo_rows import NAME_LISTS, is_label_file, read_yolo_rows

_ROW = re.compile(r"\s*\d+(\.\d*(e\+\d+)?)?([ \t]+-?(\d(\.\d*)?e-\d+|[01]([.,]\d*)?(e\+?\d+)?|\.\d+)){4}", re.I)


def _swap_folder(path: Path, old: str, new: str) -> Path | None:
    """Turn .../images/val into .../labels/val, if that is a folder."""
    for depth in (1, 2):
        if len(path.parts) > depth and path.parts[-depth] == old:
            other = Path(*path.parts[:-depth], new, *path.parts[len(path.parts) - depth + 1 :])
            return other if other.is_dir() else None
    return None


def _label_folder(request: Request) -> Folder:
    sibling = _swap_folder(request.path, "images", "labels")
    return Folder(sibling) if sibling else request.labels


def find(request: Request) -> list[Path]:
    """List the label files: in folders where some begin like one, those that do or are named like an image."""
    if not (request.path.is_dir() or request.path.suffix.lower() in (".yaml", ".yml")):
        return []
    files = list(filter(is_label_file, _label_folder(request).with_suffix(".txt")))
    signed = {file for file in files if _ROW.match(peek(file))}
    folders = {file.parent for file in signed}

    def may_be_labels(file: Path) -> bool:
        empty_or_numbers = "labels" in file.parts[-3:] and peek(file).lstrip()[:1] in "0123456789"
        return (file.parent in folders or empty_or_numbers) and request.images.image_beside(file) is not None

    return [file for file in files if file in signed or may_be_labels(file)]


def _settings(request: Request) -> tuple[Path, dict[str, Any]]:
    """Find the class names, here or up to two folders above, and return their file and its contents."""
    import yaml

    root = _label_folder(request).root
    near = [root, root / "labels", *root.parents[:2]]
    files = (
        [request.path] if request.path.is_file() else [f for d in near for f in sorted(d.glob("*.*")) if f.is_file()]
    )
    for file in files:
        if file.suffix.lower() in (".yaml", ".yml") and (file == request.path or "names" in peek(file)):
            try:
                settings = yaml.safe_load(read_text(file))
            except yaml.YAMLError as error:
                raise ValueError(f"{file}: bad YAML: {error}") from None
            if isinstance(settings, dict) and isinstance(settings.get("names"), list | dict):
                return file, settings
        elif file.name.lower() in NAME_LISTS or file.suffix.lower() == ".names":
            return file, {"names": [line for _, line in numbered_lines(read_text(file))]}
    return request.path, {}


def _split_images(request: Request, images: list[Annotation], entry: Path) -> set[object]:
    """Return the images that data.yaml means by a folder, as in ``val: ../valid/images``, or by a file of names."""
    if entry.suffix.lower() != ".txt":
        beside = request.labels.root / entry
        inside: set[object] = {image for image in request.images.images if image.is_relative_to(beside)}
        # The path is often one from another machine, of which only the folder's name still holds.
        name = next((part for part in reversed(entry.parts) if part not in ("images", "..")), str(request.split))
        return inside or {image.source for image in in_split(images, request, name)}
    listing = next((file for file in request.labels.files if file.name == entry.name), entry)
    listed: set[object] = set()
    for number, name in numbered_lines(read_text(listing)):
        if (image := request.images.image_named(name, listing)) is None:
            raise line_error(listing, number, f"there is no image {name!r}")
        listed.add(image)
    return listed


def read(request: Request, files: list[Path]) -> Annotations:
    """Read the labels, which takes the size of each image that has any."""
    names_file, settings = _settings(request)
    names = settings.get("names", {})
    class_names = {
        str(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))
    }
    annotations = []
    for file in files:
        image = request.images.image_beside(file)
        if image is None:
            raise ValueError(f"{file} has no image of the same name under {request.images.root}; pass images=")
        rows = read_yolo_rows(file, keypoints="kpt_shape" in settings)
        if len(rows.xywh):
            rows.xywh *= image_size(image) * 2
        for row, kind in enumerate(rows.kinds or ()):
            if class_names and kind not in class_names:
                raise rows.places.error(row, f"{names_file.name} names no class {kind}")
        annotations.append((file, Annotation(image, labels_of(rows))))
    # A folder of images without people may have no label files at all, only its folder for them.
    folders = {image.parent for image in request.images.images} if request.images is request.labels else set()
    splits = {folder for folder in folders if _swap_folder(folder, "images", "labels")}
    found = with_background(request, annotations, [image for image in request.images.images if image.parent in splits])
    found.class_names = class_names
    if request.split is not None and (given := settings.get(request.split)):
        entries = given if isinstance(given, list) else [given]
        kept = set().union(*(_split_images(request, found.images, Path(str(entry))) for entry in entries))
        found.images, request.split = [image for image in found.images if image.source in kept], None
    return found
