"""The steps from what a reader found to a data set, which all formats share."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pedcore._errors import OptionError
from pedcore._listing import shared_depth
from pedcore._progress import warn
from pedcore.io.dataset import Dataset
from pedcore.io.labels.annotation import Annotation, Annotations, Label, in_split
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.labels.sequences import as_sequences
from pedcore.io.parsing.classes import choose_classes, describe_classes, marks_regions
from pedcore.io.sample import Sample
from pedcore.media.images.files import image_size, size_and_orientation

# Orientations 5 to 8 swap the axes, and then mirror the upright (x, y) like this.
_MIRRORS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def _name(images: list[Annotation], request: LabelRequest) -> None:
    unnamed = {image.source.parent for image in images if image.name is None and isinstance(image.source, Path)}
    depth = shared_depth([folder.parts for folder in unnamed])
    owners: dict[Path, str] = {}
    for image in images:
        if isinstance(image.source, Path):
            image.name = image.name or Path(*image.source.parts[depth:]).as_posix()
            if (other := owners.setdefault(image.source, image.name)) != image.name:
                raise ValueError(
                    f"{request.path}: {other!r} and {image.name!r} cannot both be the image {image.source}"
                )


def _each_once(images: list[Annotation], request: LabelRequest) -> list[Annotation]:
    """Of the entries for one picture, such as one by each person who labelled it, keep the last that has labels."""
    kept: dict[Path | int, Annotation] = {}
    for place, image in enumerate(images):
        key = image.source if isinstance(image.source, Path) else place
        if image.labels or key not in kept:
            kept[key] = image
    if repeats := len(images) - len(kept):
        warn(f"{request.path}: {repeats} image(s) are listed again; the last labels of each are used")
    return list(kept.values())


def fit_to_image(xywh: NDArray[np.float64], stated: tuple[int, int], path: Path) -> tuple[NDArray[np.float64], str]:
    """Return the boxes on the upright image, and a remark if the size that the labels state is not that image's."""
    try:
        size, orientation = size_and_orientation(path)
    except (OSError, ValueError):
        return xywh, ""  # scoring a results file needs no pixels, and reading them will report this
    if stated == size:
        return xywh, ""
    if stated != size[::-1]:
        return xywh, "the labels state another size than the image has; the boxes are taken as they are"
    if orientation not in _MIRRORS:
        return xywh, "the labels swap width and height, but no EXIF orientation says which way to turn the boxes"
    turned = xywh[:, [1, 0, 3, 2]]
    for axis in np.flatnonzero(_MIRRORS[orientation]):
        turned[:, axis] = size[axis] - turned[:, axis] - turned[:, axis + 2]
    return turned, "the labels were made without the EXIF orientation; the boxes are turned upright with the image"


def _sample(image: Annotation, given: list[Label], people: set[str], request: LabelRequest) -> tuple[Sample, list[str]]:
    """Return an image with the labels `given` in its upright pixels, and any remarks about them."""
    solid = [label for label in given if label.xywh[2] > 0 and label.xywh[3] > 0]
    labels = list(dict.fromkeys(solid))
    remarks = []
    if len(solid) < len(given):
        remarks.append("a box or shape has no area, and is left out")
    if len(labels) < len(solid):
        remarks.append("a box is repeated, and counts once")
    xywh = np.array([label.xywh for label in labels]).reshape(-1, 4)
    path = image.source if isinstance(image.source, Path) else None
    if labels and image.normalised:
        if not (size := image_size(path) if path else image.stated_size):
            where = f"of the same name under {request.images.root}"
            raise OptionError(f"{image.file or image.name} has no image {where}; remove it, or pass", "images")
        xywh *= size * 2
    elif labels and image.stated_size and path:
        xywh, remark = fit_to_image(xywh, image.stated_size, path)
        if remark:
            remarks.append(remark)
    counted = np.array([label.category in people and not label.ignored for label in labels], dtype=bool)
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


def assemble(found: Annotations, request: LabelRequest, format: str) -> Dataset:
    """Choose the split and the classes, name the images, and put the boxes on the upright image."""
    images = found.images if request.split is None else in_split(found.images, request, request.split)
    _name(images, request)
    images = as_sequences(_each_once(images, request), request)
    if any(image.source for image in images):  # an empty label file without its picture says nothing
        images = [image for image in images if image.source or image.labels or not image.file]

    used = {label.category for image in found.images for label in image.labels if label.category is not None}
    names = {key: key for key in sorted(used)} | found.class_names
    people = choose_classes(names, request.classes, request.path)
    kept = {None, *people, *(key for key, name in names.items() if marks_regions(name))}
    categories = (label.category for image in images for label in image.labels)
    others = Counter(names[key or ""] for key in categories if key not in kept)
    if others:
        warn(f"{request.path}: left out, as other classes than people: {describe_classes(others)}")

    samples = []
    remarked = defaultdict(list)
    for image in images:
        sample, remarks = _sample(image, [label for label in image.labels if label.category in kept], people, request)
        samples.append(sample)
        for remark in remarks:
            remarked[remark].append(sample.name)
    for remark, about in remarked.items():
        warn(f"{request.path}: for {len(about)} image(s), such as {about[0]}, {remark}")
    # Results are written under the first, so it must be one that has labels.
    ids = sorted((int(key) for key in people if key.isdecimal()), key=lambda id: (str(id) not in used, id))
    return Dataset(samples, {format: ids} if ids else {}, found.aspect)
