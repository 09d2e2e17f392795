"""Labelled data sets on disk, in the usual layouts."""

from __future__ import annotations

import errno
import os
from pathlib import Path

from pedcore._errors import OptionError
from pedcore._listing import absolute
from pedcore.io.dataset import Dataset
from pedcore.io.labels import coco, cvat, json_formats, label_studio, mot, pascal, table, yolo
from pedcore.io.labels.assembly import assemble
from pedcore.io.labels.coco import save_coco
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.labels.signatures import find_label_files
from pedcore.io.labels.yolo_index import YAML_SUFFIXES
from pedcore.io.parsing.classes import Classes
from pedcore.media.formats import warn_of_unread

__all__ = ["FORMATS", "load_dataset", "save_coco"]

READERS = {
    "inria": pascal.read_inria,
    "voc": pascal.read_voc,
    "coco": coco.read,
    "yolo": yolo.read,
    "mot": mot.read,
    "csv": table.read,
    "cvat": cvat.read,
    "datumaro": json_formats.read_datumaro,
    "label-studio": label_studio.read,
    "labelme": json_formats.read_labelme,
    "createml": json_formats.read_createml,
    "crowdhuman": json_formats.read_crowdhuman,
}
FORMATS = tuple(READERS)


def load_dataset(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    classes: Classes = None,
    images: str | os.PathLike[str] | None = None,
    split: str | None = None,
) -> Dataset:
    """Read the labels of a data set. Its pixels are read later, when they are asked for.

    Parameters
    ----------
    path : path
        A folder, a label file, or YOLO's ``data.yaml``.
    format : str
        One of `FORMATS`. Needed only where a folder holds more than one. "inria" is any PASCAL 1.00 text.
    classes : str, int or a list of them
        The names or numbers of the classes that count as people. By default "person", "pedestrian" and the like.
    images : path
        The folder of images, or a sequence's video, if it is not beside the labels.
    split : str
        Keep one part, such as "val": a key of ``data.yaml``, a list in ``ImageSets/Main``, or else a folder's name.

    Raises
    ------
    ValueError
        If the layout or the class is ambiguous, or a label is bad. The message names the file and the line.
    """
    if format is not None and format not in READERS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    for given in (path, images):
        if given is not None and not Path(given).exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(given))
    request = LabelRequest(absolute(path), None if images is None else absolute(images), classes, split)
    found = find_label_files(request, [format] if format else FORMATS)
    if not found:
        if format in (None, "yolo") and (index := request.path / "data.yaml").is_file():  # it may lead elsewhere
            return load_dataset(index, format=format, classes=classes, images=images, split=split)
        if request.path.suffix.lower() in YAML_SUFFIXES:
            raise ValueError(f"found no labels where {path} leads, in {request.labels.root}; check its path and splits")
        if request.path.suffix.lower() == ".zip":
            raise ValueError(f"found no labels in {path}; unpack it first")
        if format in (None, "yolo") or not request.path.is_file():
            hint = "; pass a label file itself to learn what it lacks" if request.path.is_dir() else ""
            raise ValueError(f"found no labels in {path}; looked for the formats {format or ', '.join(FORMATS)}{hint}")
        found = {format: [request.path]}
    if len(found) > 1:
        listing = ", ".join(f"{name} ({files[0].name})" for name, files in found.items())
        raise OptionError(f"{path} has labels in more than one format: {listing}; choose one with", "format")
    [(format, files)] = found.items()
    warn_of_unread(request.images.files)
    return assemble(READERS[format](request, files), request, format)
