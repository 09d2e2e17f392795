"""The steps from what a reader found to a data set, which all formats share."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from pedcore._progress import warn
from pedcore.io.dataset import Dataset
from pedcore.io.labels.annotation import Annotation, Annotations, Label, in_split
from pedcore.io.labels.folder import Request
from pedcore.io.labels.orientation import fit_to_image
from pedcore.io.labels.sequences import as_sequences
from pedcore.io.parsing.classes import choose_classes, describe_classes, marks_regions
from pedcore.io.sample import Sample
from pedcore.media.images.files import image_size


def _name(images: list[Annotation], request: Request) -> None:
    unnamed = {image.source.parent for image in images if image.name is None and isinstance(image.source, Path)}
    depth = len(Path(os.path.commonpath(unnamed)).parts) if unnamed else 0
    owners: dict[Path, str] = {}
    for image in images:
        if isinstance(image.source, Path):
            image.name = image.name or "/".join(image.source.parts[depth:])
            if (other := owners.setdefault(image.source, image.name)) != image.name:
                raise ValueError(
                    f"{request.path}: {other!r} and {image.name!r} cannot both be the image {image.source}"
                )


def _each_once(images: list[Annotation], request: Request) -> list[Annotation]:
    """Of the entries for one picture, such as one by each person who labelled it, keep the last that has labels."""
    kept: dict[Path | int, Annotation] = {}
    for place, image in enumerate(images):
        key = image.source if isinstance(image.source, Path) else place
        if image.labels or key not in kept:
            kept[key] = image
    if repeats := len(images) - len(kept):
        warn(f"{request.path}: {repeats} image(s) are listed again; the last labels of each are used")
    return list(kept.values())


def _sample(image: Annotation, given: list[Label], people: set[str], request: Request) -> tuple[Sample, list[str]]:
    """Return an image with the labels `given` in its upright pixels, and any remarks about them."""
    solid = [label for label in given if label.xywh[2] > 0 and label.xywh[3] > 0]
    labels = list(dict.fromkeys(solid))
    remarks = ["a box or shape has no area, and is left out"] * (len(solid) < len(given))
    remarks += ["a box is repeated, and counts once"] * (len(labels) < len(solid))
    xywh = np.array([label.xywh for label in labels]).reshape(-1, 4)
    path = image.source if isinstance(image.source, Path) else None
    if labels and image.in_shares:
        if not (size := image_size(path) if path else image.stated_size):
            where = f"of the same name under {request.images.root}"
            raise ValueError(f"{image.file or image.name} has no image {where}; remove it, or pass images=")
        xywh *= size * 2
    elif labels and image.stated_size and path:
        xywh, remark = fit_to_image(xywh, image.stated_size, path)
        remarks += [remark] * bool(remark)
    counted = np.array([label.kind in people and not label.ignored for label in labels], dtype=bool)
    sample = Sample(
        image.name or "",
        image.source,
        xywh[counted],
        xywh[~counted],
        visibility=np.array([label.visibility for label in labels])[counted],
        image_id=image.image_id,
        frame=image.frame,
        sequence=image.sequence,
        size=None if path else image.stated_size,
    )
    return sample, remarks


def assemble(found: Annotations, request: Request, format: str) -> Dataset:
    """Choose the split and the classes, name the images, and put the boxes on the upright image."""
    images = found.images if request.split is None else in_split(found.images, request, request.split)
    _name(images, request)
    images = as_sequences(_each_once(images, request), request)
    if any(image.source for image in images):  # an empty label file without its picture says nothing
        images = [image for image in images if image.source or image.labels or not image.file]

    used = {label.kind for image in found.images for label in image.labels if label.kind is not None}
    names = {kind: kind for kind in sorted(used)} | found.class_names
    people = choose_classes(names, request.classes, request.path)
    kept = {None, *people, *(kind for kind, name in names.items() if marks_regions(name))}
    others = Counter(names[label.kind or ""] for image in images for label in image.labels if label.kind not in kept)
    if others:
        warn(f"{request.path}: left out, as other classes than people: {describe_classes(others)}")

    samples = []
    remarked = defaultdict(list)
    for image in images:
        sample, remarks = _sample(image, [label for label in image.labels if label.kind in kept], people, request)
        samples.append(sample)
        for remark in remarks:
            remarked[remark].append(sample.name)
    for remark, about in remarked.items():
        warn(f"{request.path}: for {len(about)} image(s), such as {about[0]}, {remark}")
    # Results are written under the first, so it must be one that has labels.
    ids = sorted((int(kind) for kind in people if kind.isdecimal()), key=lambda kind: (str(kind) not in used, kind))
    return Dataset(samples, {format: ids} if ids else {}, found.aspect)
