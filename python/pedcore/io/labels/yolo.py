"""YOLO labels: a text file for each image, with the class names in a file apart."""

from __future__ import annotations

import dataclasses
import re
from pathlib import Path

from pedcore._listing import absolute
from pedcore.io.labels.annotation import Annotation, Annotations, in_split, labels_of, paired, with_background
from pedcore.io.labels.folder import Folder, LabelRequest, is_layout, peek
from pedcore.io.labels.yolo_index import YAML_SUFFIXES, YoloIndex, find_index, labels_twin, read_yaml
from pedcore.io.parsing.names import bare_name
from pedcore.io.parsing.text import line_error, numbered_lines, read_text
from pedcore.io.parsing.yolo_rows import is_label_file, read_yolo_rows

_ROW = re.compile(r"\s*\d+(\.\d*(e\+\d+)?)?([ \t]+-?(\d(\.\d*)?e-\d+|[01]([.,]\d*)?(e\+?\d+)?|\.\d+)){4}", re.I)


def _follow(index: YoloIndex) -> Folder:
    """Return the folders that a ``data.yaml`` leads to."""
    folders = [place for place in index.places if place.is_dir()]
    for listing in filter(Path.is_file, index.places):
        named = {(listing.parent / line).parent for _, line in numbered_lines(read_text(listing))}
        folders += filter(Path.is_dir, sorted(map(absolute, named)))
    outside = [folder for folder in folders if not folder.is_relative_to(index.root)]
    inside = [] if outside and outside == folders else [index.root]
    return Folder(*inside, *outside, *filter(None, map(labels_twin, outside)))


def _label_folder(request: LabelRequest) -> Folder:
    twin = labels_twin(request.path) if request.path.is_dir() else None
    return Folder(twin) if twin else request.labels


def find(request: LabelRequest) -> list[Path]:
    """List the label files: in folders where some begin like one, those that do or are named like an image."""
    if request.path.is_file():
        if request.path.suffix.lower() not in YAML_SUFFIXES:
            return []
        request.labels = _follow(read_yaml(request.path))
    files = list(filter(is_label_file, _label_folder(request).with_suffix(".txt")))
    signed = {file for file in files if _ROW.match(peek(file))}
    folders = {file.parent for file in signed}

    def may_be_labels(file: Path) -> bool:
        empty_or_numbers = "labels" in file.parts[-4:] and peek(file).lstrip()[:1] in "0123456789"
        if not (file.parent in folders or empty_or_numbers):
            return False
        is_frame = not request.images.images and file.stem[-1:].isdigit() and not peek(file).strip()
        return is_frame or request.images.image_beside(file) is not None

    return [file for file in files if file in signed or may_be_labels(file)]


def _of_entry(request: LabelRequest, index: YoloIndex, images: list[Annotation], entry: str) -> list[Annotation]:
    """Return the images that data.yaml means by a folder, as in ``val: ../valid/images``, or by a file of names."""
    place = index.locate(entry)
    if not entry.lower().endswith(".txt"):
        if place is not None:
            twin = labels_twin(place) or place
            inside = [
                image
                for image in images
                if (isinstance(image.source, Path) and image.source.is_relative_to(place))
                or (image.file is not None and image.file.is_relative_to(twin))
            ]
            if inside:
                return inside
        # The path is often one from another machine, of which only the folder's name still holds.
        name = next((part for part in reversed(entry.split("/")) if part not in ("images", "..", "")), "images")
        return in_split(images, request, name)
    listing = place or next((file for file in request.labels.files if file.name == Path(entry).name), Path(entry))
    lines = list(numbered_lines(read_text(listing)))
    if not request.images.images:  # the frames of a video
        stems = {bare_name(name).rpartition("/")[2] for _, name in lines}
        return [image for image in images if bare_name(image.name or "") in stems]
    known, listed = {image.source: image for image in images}, []
    for number, name in lines:
        if (path := request.images.image_named(name, listing)) is None:
            raise line_error(listing, number, f"there is no image {name!r}")
        listed.append(known.get(path) or Annotation(path))
    return listed


def _chosen(request: LabelRequest, index: YoloIndex, images: list[Annotation]) -> list[Annotation]:
    """Keep the split that was asked for; or, if a ``data.yaml`` was given whose splits are there, all of those."""
    split, request.split = request.split, None
    if split is None:
        entries = [entry for key, listed in index.splits.items() if is_layout(key) for entry in listed]
        entries = [entry for entry in entries if request.path.is_file() and index.locate(entry)]
    elif not (entries := index.splits.get(split, [])):
        return in_split(images, request, split)
    if not entries:
        return images
    listed = (image for entry in entries for image in _of_entry(request, index, images, entry))
    kept = {image.source or image.file: image for image in listed}
    in_order = [kept[path] for path in request.images.images if path in kept]
    return in_order + [image for image in kept.values() if not image.source]


def read(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read the labels of the images that were asked for."""
    index = read_yaml(request.path) if request.path.is_file() else None
    if index is None or not index.names:
        root, images_root = _label_folder(request).root, request.images.root
        are_siblings = images_root != root and images_root.parent == root.parent
        near = find_index(root, [files[0].parent, root.parent] if are_siblings else [files[0].parent])
        index = near if index is None else dataclasses.replace(index, names=near.names)
    # A folder of images without people may have no label files at all, only its folder for them.
    folders = {image.parent for image in request.images.images} if request.images is request.labels else set()
    splits = set(filter(labels_twin, folders))
    annotations = [paired(request, file, "", [], None) for file in files]
    found = with_background(request, annotations, [image for image in request.images.images if image.parent in splits])
    images = _chosen(request, index, found.images)
    for image in images:
        if image.file is not None:
            rows = read_yolo_rows(image.file, keypoints=index.keypoints)
            for row, category in enumerate(rows.categories or ()):
                if index.names and category not in index.names:
                    raise rows.origins.error(row, f"{index.file.name} names no class {category}")
            image.labels, image.normalised = labels_of(rows), True
    return Annotations(images, index.names)
