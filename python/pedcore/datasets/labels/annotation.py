"""Labels as a reader finds them, and the steps from there to a data set that all formats share."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from pedcore._progress import warn
from pedcore.datasets.dataset import Dataset, Sample
from pedcore.datasets.labels.folder import Request
from pedcore.datasets.labels.frames import VideoFrame
from pedcore.datasets.labels.orientation import fit_to_image
from pedcore.parsing.classes import choose_classes
from pedcore.parsing.names import normal_name
from pedcore.parsing.rows import BoxRows
from pedcore.parsing.text import numbered_lines, read_text

#: The class of boxes in a file that has no classes.
PERSON = "person"
_FEW_IMAGES = 10


class Label(NamedTuple):
    """One object. With `kind` None it is an ignore region whichever classes are chosen."""

    xywh: tuple[float, ...]
    kind: str | None
    ignored: bool = False
    visibility: float = 1.0


def labels_of(rows: BoxRows) -> list[Label]:
    """Return a label for each row, whether or not it has a box."""
    count = len(rows.xywh)
    shares = np.ones(count) if rows.visibility is None else np.nan_to_num(rows.visibility, nan=1.0)
    rows.places.refuse((shares < 0) | (shares > 1), "visibility must be a share from 0 to 1")
    ignored = [False] * count if rows.ignored is None else rows.ignored.tolist()
    columns = map(tuple, rows.xywh.tolist()), rows.kinds or [PERSON] * count, ignored, shares.tolist()
    return [Label(*row) for row in zip(*columns, strict=True)]


def stated_size(width: object, height: object) -> tuple[int, int] | None:
    """Return the image size that a label file states, unless it is missing or a placeholder such as 0."""
    if (
        isinstance(width, int | float)
        and isinstance(height, int | float)
        and 1 <= width < np.inf
        and 1 <= height < np.inf
    ):
        return int(width), int(height)
    return None


@dataclasses.dataclass
class Annotation:
    """The labels of one image. Without a `name`, it is named by its path below the folder that holds all the images."""

    source: Path | VideoFrame | None
    labels: list[Label] = dataclasses.field(default_factory=list)
    name: str | None = None
    #: The width and height that the label file states.
    stated_size: tuple[int, int] | None = None
    image_id: int | str | None = None
    frame: int | None = None


@dataclasses.dataclass
class Annotations:
    """All that a reader found. `class_names` maps kinds to names, for the formats that list their classes."""

    images: list[Annotation]
    class_names: dict[str, str] = dataclasses.field(default_factory=dict)
    #: See `Dataset`.
    aspect: float | None = None


def with_background(
    request: Request, read: Iterable[tuple[Path, Annotation]], more: Iterable[Path] = ()
) -> Annotations:
    """Join the annotations of one-image label files with the images that have none, and with `more` of those."""
    files: dict[Path, Path] = {}
    by_image: dict[Path, Annotation] = {}
    imageless = []
    for file, annotation in read:
        if not isinstance(annotation.source, Path):
            imageless.append(annotation)
            continue
        if files.setdefault(annotation.source, file) != file:
            raise ValueError(f"{files[annotation.source]} and {file} both label {annotation.source}")
        by_image[annotation.source] = annotation
    if request.path.is_dir() or request.path.suffix.lower() in (".yaml", ".yml"):
        unlabelled = request.images.unlabelled(by_image)
        if len(unlabelled) > max(len(by_image), _FEW_IMAGES):
            remark = f"{len(unlabelled)} images, such as {unlabelled[0].name}, have no label file"
            warn(f"{request.path}: {remark}, so they count as free of people")
        by_image = {image: Annotation(image) for image in (*unlabelled, *more)} | by_image
    return Annotations([by_image[image] for image in request.images.images if image in by_image] + imageless)


def paired(request: Request, file: Path, name: str, labels: list[Label], size: tuple[int, int] | None) -> Annotation:
    """Return the annotation of a one-image label file that calls its image `name`."""
    image = request.images.image_beside(file, name)
    fallback = file.stem + PurePosixPath(normal_name(name)).suffix
    return Annotation(image, labels, name=None if image else fallback, stated_size=size)


def in_split(images: list[Annotation], request: Request, split: str) -> list[Annotation]:
    """Keep the images of the list or the folder that is named `split`."""
    lists = [
        file for file in request.labels.with_suffix(".txt") if file.parts[-3:] == ("ImageSets", "Main", f"{split}.txt")
    ]
    if lists:
        listed = {normal_name(line) for file in lists for _, line in numbered_lines(read_text(file))}
        stems = [normal_name(Path(a.source if isinstance(a.source, Path) else a.name or "").stem) for a in images]
        if missing := sorted(listed.difference(stems)):
            raise ValueError(f"{lists[0]} lists {missing[0]!r}, which the data set lacks")
        return [annotation for stem, annotation in zip(stems, images, strict=True) if stem in listed]
    root = request.images.root
    kept = [
        annotation
        for annotation in images
        if isinstance(annotation.source, Path)
        and split.casefold() in map(str.casefold, annotation.source.parent.parts[len(root.parts) :])
    ]
    if not kept:
        raise ValueError(f"{request.path} has no split {split!r}: no folder of images or list of them has that name")
    return kept


def assemble(found: Annotations, request: Request, format: str) -> Dataset:
    """Choose the split and the classes, name the images, and put the boxes on the upright image."""
    images = found.images if request.split is None else in_split(found.images, request, request.split)
    used = sorted({label.kind for image in found.images for label in image.labels if label.kind is not None})
    people = choose_classes({kind: kind for kind in used} | found.class_names, request.classes, request.path)
    unnamed = [image.source.parent for image in images if image.name is None and isinstance(image.source, Path)]
    base = os.path.commonpath(set(unnamed)) if unnamed else ""

    samples = []
    remarks: dict[str, list[str]] = {}
    owners: dict[Path, str] = {}
    for image in images:
        name = image.name or Path(str(image.source)).relative_to(base).as_posix()
        if isinstance(image.source, Path) and (other := owners.setdefault(image.source, name)) != name:
            raise ValueError(f"{request.path}: {other!r} and {name!r} cannot both be the image {image.source}")
        labels = [label for label in image.labels if label.kind is None or label.kind in people]
        counted = np.array([label.kind is not None and not label.ignored for label in labels], dtype=bool)
        xywh = np.array([label.xywh for label in labels]).reshape(-1, 4)
        size = None if isinstance(image.source, Path) else image.stated_size
        if labels and image.stated_size and isinstance(image.source, Path):
            xywh, remark = fit_to_image(xywh, image.stated_size, image.source)
            if remark:
                remarks.setdefault(remark, []).append(name)
        samples.append(
            Sample(
                name,
                image.source,
                xywh[counted],
                xywh[~counted],
                visibility=np.array([label.visibility for label in labels])[counted],
                image_id=image.image_id,
                frame=image.frame,
                size=size,
            )
        )
    for remark, names in remarks.items():
        warn(f"{request.path}: for {len(names)} image(s), such as {names[0]}, {remark}")
    ids = sorted(int(kind) for kind in people if kind.isdecimal())
    return Dataset(samples, {format: ids} if ids else {}, found.aspect)
