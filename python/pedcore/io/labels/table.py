"""Labels in a CSV file: a row for each box, and a row without a box for an image without people."""

from __future__ import annotations

import posixpath
from pathlib import Path

from pedcore.io.labels.annotation import Annotation, Annotations, labels_of, stated_size
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.parsing.box_csv import read_box_csv
from pedcore.io.parsing.names import frame_name, normal_name
from pedcore.io.parsing.text import read_text
from pedcore.media.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES


def _picture_name(name: str, frame: int) -> str:
    stem, suffix = posixpath.splitext(name := normal_name(name))
    return frame_name(stem, frame) if frame >= 0 and suffix.lower() in VIDEO_SUFFIXES else name


def read(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read the images that the table names, in the order of their first rows."""
    path = request.one_of(files)
    rows = read_box_csv(path, read_text(path), image_sizes=True, classes=request.classes)
    rows.check_categories()
    frames = [-1] * len(rows.xywh) if rows.frames is None else rows.frames.tolist()
    images: dict[str, Annotation] = {}
    names = list(map(_picture_name, rows.names or (), frames))
    first_frames: dict[str, int] = {}
    for row, (name, label, present) in enumerate(zip(names, labels_of(rows), rows.present, strict=True)):
        if first_frames.setdefault(name, frames[row]) != frames[row]:
            raise rows.origins.error(row, f"{name} has several frames; name a video with its suffix")
        if name not in images:
            direct = path.parent / name
            near = request.images_path is None and direct.is_file()
            images[name] = Annotation(direct if near else request.images.image_named(name, path), name=name)
        if present:
            images[name].labels.append(label)
    if rows.image_sizes is not None:
        for row, (name, stated) in enumerate(zip(names, rows.image_sizes.tolist(), strict=True)):
            image, size = images[name], stated_size(*stated)
            image.stated_size = image.stated_size or size
            if size not in (None, image.stated_size):
                raise rows.origins.error(row, f"{name} has another width or height than in an earlier row")
    # A footer, or a row with another separator, would pass for an image without people.
    if all(_is_image(image) for image in images.values() if image.labels):
        for row, name in enumerate(names):
            if not _is_image(images[name]):
                raise rows.origins.error(row, f"{name!r} is no image, and has no box; check the row's separators")
    return Annotations(list(images.values()))


def _is_image(image: Annotation) -> bool:
    return image.source is not None or Path(image.name or "").suffix.lower() in IMAGE_SUFFIXES
