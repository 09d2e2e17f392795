"""Finding label files in a folder, and the image that belongs to each."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath

from pedcore._listing import absolute, list_files
from pedcore.images.files import IMAGE_SUFFIXES
from pedcore.parsing.classes import Classes
from pedcore.parsing.names import NameIndex, bare_name, caseless_name
from pedcore.video.sources import VIDEO_SUFFIXES

_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | {".txt", ".xml", ".json", ".csv", ".tsv", ".yaml", ".yml", ".names"}
_LABEL_FOLDERS = {"annotations", "annotation", "labels", "gt"}
_PEEK_BYTES = 8192


def peek(path: Path) -> str:
    """Return the start of a file, to tell its format by. Its reader is the one to report bad text."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_PEEK_BYTES).replace("\0", "")


def _kinship(one: Path, other: Path) -> int:
    """Count the folder names that two files have in common: labels/val is nearer to images/val than to images/train."""
    return (Counter(map(str.casefold, one.parent.parts)) & Counter(map(str.casefold, other.parent.parts))).total()


class Folder:
    """The label files, images and videos under `root`, in natural order."""

    def __init__(self, root: Path) -> None:
        self.root = absolute(root)
        self.files = list_files(self.root, _SUFFIXES)
        self.images = self.with_suffix(*IMAGE_SUFFIXES)

    def with_suffix(self, *suffixes: str) -> list[Path]:
        """List the files that have one of the lower-case `suffixes`."""
        return [file for file in self.files if file.suffix.lower() in suffixes]

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        by_stem = defaultdict(list)
        for image in self.images:
            by_stem[caseless_name(image.stem)].append(image)
        return by_stem

    @functools.cached_property
    def _index(self) -> NameIndex:
        return NameIndex([image.relative_to(self.root).as_posix() for image in self.images], self.images)

    def image_named(self, name: str, label_file: Path) -> Path | None:
        """Return the image that a label file calls `name`, if it is here."""
        found = [self.images[position] for position in self._index.matches(name)]
        found = found or self._by_stem.get(PurePosixPath(bare_name(name)).name, [])
        return self._nearest(found, label_file, name)

    def image_beside(self, label_file: Path, name: str = "") -> Path | None:
        """Return the image of a one-image label file. The `name` in it goes stale on renaming, so comes second."""
        if found := self._by_stem.get(caseless_name(label_file.stem)):
            return self._nearest(found, label_file, name)
        return self.image_named(name, label_file) if name else None

    @staticmethod
    def _nearest(images: list[Path], label_file: Path, name: str) -> Path | None:
        if len(images) < 2:
            return next(iter(images), None)

        def closeness(image: Path) -> tuple[int, ...]:
            pairs = zip(caseless_name(str(image)).split("/")[::-1], caseless_name(name).split("/")[::-1], strict=False)
            same_tail = [*(a == b for a, b in pairs), False].index(False)
            return _kinship(image, label_file), same_tail, image.stem == label_file.stem, -len(image.parts)

        best, second, *_ = sorted(images, key=closeness, reverse=True)
        if closeness(best) == closeness(second):
            raise ValueError(f"{label_file} could be about {best} or {second}; pass images= to choose their folder")
        return best

    def unlabelled(self, labelled: Mapping[Path, object]) -> list[Path]:
        """List the images that share a folder with labelled ones, and have no labels: those have no people."""
        folders = {image.parent for image in labelled}
        return [image for image in self.images if image.parent in folders and image not in labelled]


@dataclasses.dataclass
class Request:
    """What `load_dataset` was asked for, with absolute paths."""

    path: Path
    images_path: Path | None
    classes: Classes
    split: str | None

    @functools.cached_property
    def labels(self) -> Folder:
        """The folder to look for labels in."""
        return Folder(self.path if self.path.is_dir() else self.path.parent)

    @functools.cached_property
    def images(self) -> Folder:
        """The folder to look for images in: from inside a folder of labels, that is the one above."""
        if self.images_path is not None:
            return Folder(self.images_path)
        root = self.labels.root
        inside = next((folder for folder in (root, root.parent) if folder.name.lower() in _LABEL_FOLDERS), None)
        return Folder(inside.parent) if inside and not self.labels.images else self.labels

    def candidates(self, *suffixes: str, accept: Callable[[Path], bool] = bool) -> list[Path]:
        """List the files with one of `suffixes` that pass `accept`, out of the folder or the one file asked for."""
        files = self.labels.with_suffix(*suffixes) if self.path.is_dir() else [self.path]
        return [file for file in files if file.suffix.lower() in suffixes and accept(file)]

    def one_of(self, files: list[Path]) -> Path:
        """Return the only file of a format that keeps all its labels in one."""
        if self.split is not None and len(files) > 1:
            split = re.compile(f"(?<![a-z])(?i:{re.escape(self.split)})|{re.escape(self.split.title())}")
            files = [f for f in files if split.search(str(f.relative_to(self.path)))] or files  # not "trainval"
            self.split = None if len(files) == 1 else self.split
        if len(files) > 1:
            listing = ", ".join(file.relative_to(self.path).as_posix() for file in files[:10])
            raise ValueError(f"{self.path} has more than one label file: {listing}; pass the path of one")
        return files[0]
