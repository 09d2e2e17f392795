"""Labels as a reader finds them."""

from __future__ import annotations

import dataclasses
import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeAlias

import numpy as np

from pedcore._listing import absolute
from pedcore._progress import warn
from pedcore.io.labels.folder import LabelRequest, is_report, splits_of
from pedcore.io.parsing.names import normal_name
from pedcore.io.parsing.rows import BoxRows
from pedcore.io.parsing.text import numbered_lines, read_text
from pedcore.media.rereading import VideoFrame

Size: TypeAlias = tuple[int, int]
#: The class of boxes in a file that has no classes.
PERSON = "person"
#: Of a sequence whose length only its label file states.
MOST_FRAMES = 1_000_000
_FEW_IMAGES = 10


class Label(NamedTuple):
    """One object. With `category` None it is an ignore region whichever classes are chosen."""

    xywh: tuple[float, ...]
    category: str | None
    ignored: bool = False
    visibility: float = 1.0
    track: int = -1


def labels_of(rows: BoxRows) -> list[Label]:
    """Return a label for each row, whether or not it has a box."""
    count = len(rows.xywh)
    visible = np.ones(count) if rows.visibility is None else np.nan_to_num(rows.visibility, nan=1.0)
    rows.origins.refuse((visible < 0) | (visible > 1), "visibility must be a share from 0 to 1")
    ignored = [False] * count if rows.ignored is None else rows.ignored.tolist()
    columns = map(tuple, rows.xywh.tolist()), rows.categories or [PERSON] * count, ignored, visible.tolist()
    return [Label(*row) for row in zip(*columns, strict=True)]


def stated_size(width: object, height: object) -> Size | None:
    """Return the image size that a label file states, unless it is missing or a placeholder such as 0."""
    if isinstance(width, int | float) and isinstance(height, int | float) and 1 <= width < 1e9 and 1 <= height < 1e9:
        return int(width), int(height)
    return None


@dataclasses.dataclass
class Annotation:
    """The labels of one image. Without a `name`, it is named by its path below the folder that holds all the images."""

    source: Path | VideoFrame | None
    labels: list[Label] = dataclasses.field(default_factory=list)
    name: str | None = None
    #: The width and height that the label file states.
    stated_size: Size | None = None
    image_id: int | str | None = None
    frame: int | None = None
    sequence: str | None = None
    #: Its label file, in the formats that have one for each image.
    file: Path | None = None
    #: Whether the boxes are normalised by the image's size.
    normalised: bool = False


@dataclasses.dataclass
class Annotations:
    """All that a reader found. `class_names` maps categories to names, for the formats that list their classes."""

    images: list[Annotation]
    class_names: dict[str, str] = dataclasses.field(default_factory=dict)
    #: See `Dataset`.
    aspect: float | None = None


def spaced_out(labelled: Sequence[int]) -> Sequence[int] | None:
    """Return the frames that were looked at, if the rising frame numbers `labelled` show that not all were.

    People stay in view from one frame to the next, so labels that have no neighbours were made on a sample of frames.
    """
    gaps = [after - before for before, after in itertools.pairwise(labelled)]
    if sum(gaps) < 4 or gaps.count(1) > len(gaps) / 10:
        return None
    step = min(gaps)
    regular = step > 1 and not any(gap % step for gap in gaps) and gaps.count(step) > len(gaps) / 2
    return range(labelled[0], labelled[-1] + 1, step) if regular else labelled


def _without_label_file(request: LabelRequest, labelled: dict[Path, Annotation], more: Iterable[Path]) -> list[Path]:
    """List the images that count as free of people: `more`, and those that share a folder with labelled ones."""
    folders = {image.parent for image in labelled}
    by_folder = defaultdict(list)
    for image in request.images.images:
        if image in labelled or (image.parent in folders and not is_report(image)):
            by_folder[image.parent].append(image)
    empty: list[Path] = []
    passed_over: list[Path] = []
    for images in by_folder.values():
        places = [place for place, image in enumerate(images) if image in labelled]
        numbered = all(image.stem[-1:].isdigit() for image in images)
        are_frames = numbered and len(images) > max(2 * len(places), _FEW_IMAGES)
        looked_at = set((are_frames and spaced_out(places)) or range(len(images)))
        for place, image in enumerate(images):
            if image not in labelled:
                (empty if place in looked_at else passed_over).append(image)
    if passed_over:
        remark = f"{len(passed_over)} frames between the labelled ones, such as {passed_over[0].name}"
        warn(f"{request.path}: left out {remark}; give them empty label files if they are free of people")
    if len(empty) > max(len(labelled), _FEW_IMAGES):
        remark = f"{len(empty)} images, such as {empty[0].name}, have no label file"
        warn(f"{request.path}: {remark}, so they count as free of people")
    return empty + [image for image in more if image.parent not in folders and not is_report(image)]


def with_background(request: LabelRequest, read: Iterable[Annotation], more: Iterable[Path] = ()) -> Annotations:
    """Join the annotations of one-image label files with the images that have none, and with `more` of those."""
    by_image: dict[Path, Annotation] = {}
    imageless = []
    for annotation in read:
        if not isinstance(annotation.source, Path):
            imageless.append(annotation)
        elif (other := by_image.setdefault(annotation.source, annotation)) is not annotation:
            raise ValueError(f"{other.file} and {annotation.file} both label {annotation.source}")
    if request.path.is_dir() or request.path.suffix.lower() in (".yaml", ".yml"):
        by_image |= {image: Annotation(image) for image in _without_label_file(request, by_image, more)}
    in_order = [by_image.pop(image) for image in request.images.images if image in by_image]
    return Annotations([*in_order, *by_image.values(), *imageless])


def listed(request: LabelRequest, file: Path, name: str, labels: list[Label], size: Size | None = None) -> Annotation:
    """Return the annotation of an image that a label file of many calls `name`."""
    image = request.images.image_named(name, file)
    return Annotation(image, labels, None if image else name, size)


def paired(request: LabelRequest, file: Path, name: str, labels: list[Label], size: Size | None) -> Annotation:
    """Return the annotation of a one-image label file that calls its image `name`."""
    image = request.images.image_beside(file, name)
    if not image and name and not request.images.images and os.path.isfile(far := file.parent / normal_name(name)):  # noqa: PTH113
        image = absolute(far)  # labelme gives the way from the label file
    fallback = file.stem + PurePosixPath(normal_name(name)).suffix
    return Annotation(image, labels, name=None if image else fallback, stated_size=size, file=file)


def in_split(images: list[Annotation], request: LabelRequest, split: str) -> list[Annotation]:
    """Keep the images of the list or the folder that is named `split`. Val, valid and validation are one."""
    lists = [
        file for file in request.labels.with_suffix(".txt") if file.parts[-3:] == ("ImageSets", "Main", f"{split}.txt")
    ]
    if lists:
        wanted = {normal_name(line).rpartition("/")[2] for file in lists for _, line in numbered_lines(read_text(file))}
        stems = [normal_name(Path(a.source if isinstance(a.source, Path) else a.name or "").stem) for a in images]
        if missing := sorted(wanted.difference(stems)):
            raise ValueError(f"{lists[0]} lists {missing[0]!r}, which the data set lacks")
        return [annotation for stem, annotation in zip(stems, images, strict=True) if stem in wanted]

    def folders(image: Annotation) -> list[str]:
        if isinstance(image.source, Path):
            parts = image.source.parts[len(request.images.root.parts) :]
        else:
            parts = image.file.parts[len(request.labels.root.parts) :] if image.file else Path(image.name or "").parts
        return [part.casefold() for part in parts[:-1]]

    kept = [image for image in images if split.casefold() in folders(image)]
    kept = kept or [image for image in images if splits_of([split]) & splits_of(folders(image))]
    if not kept:
        raise ValueError(f"{request.path} has no split {split!r}: no folder of images or list of them has that name")
    return kept
