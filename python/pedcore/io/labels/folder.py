"""Finding label files in a folder, and the image that belongs to each."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from pedcore._errors import OptionError
from pedcore._listing import list_files, shared_depth
from pedcore.io.formats import REPORT_MARK
from pedcore.io.parsing.classes import Classes
from pedcore.io.parsing.names import bare_name, caseless_name, normal_name, uploaded_name, without_suffix
from pedcore.media.formats import IMAGE_SUFFIXES, UNREAD_SUFFIXES, VIDEO_SUFFIXES

_LABEL_SUFFIXES = {".txt", ".xml", ".json", ".odgt", ".csv", ".tsv"}
_LABEL_FOLDERS = {"annotations", "annotation", "labels", "gt"}
_IMAGE_FOLDERS = {"images", "jpegimages", "pngimages"}
_SPLIT = re.compile(r"(?:obj_)?(train|val|test)(?:ing|id|idation)?(?:_data|\d*)")
PEEK_LENGTH = 8192


def peek(path: Path) -> str:
    """Return the start of a file, to tell its format by. Its reader is the one to report bad text."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(PEEK_LENGTH).replace("\0", "")


def is_report(image: Path) -> bool:
    """Tell a photo from a picture that training or evaluation saved beside it, which shows people but has no labels."""
    if image.name.endswith(".report.jpg"):
        return True
    with suppress(OSError), image.open("rb") as file:
        return REPORT_MARK.encode() in file.read(256)
    return False


def splits_of(words: Iterable[str]) -> set[str]:
    """Return which of train, val and test some folder names stand for."""
    return {match[1] for word in words if (match := _SPLIT.fullmatch(word.casefold()))}


def is_layout(folder: str) -> bool:
    """Tell whether a folder's name is one that data sets give their own parts."""
    return folder.casefold() in _LABEL_FOLDERS | _IMAGE_FOLDERS or bool(splits_of([folder]))


def _folders(path: Path) -> list[str]:
    return caseless_name(str(path)).split("/")[:-1]


class Folder:
    """The label files, images and videos under some folders, in natural order. A file stands for itself."""

    def __init__(self, *parts: Path) -> None:
        folders = [(part.parent if part.is_file() else part).parts for part in parts]
        self.root = Path(*folders[0][: shared_depth(folders)])  # which is empty if they are on several drives
        suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES | UNREAD_SUFFIXES | _LABEL_SUFFIXES
        listed = (file for part in parts for file in ([part] if part.is_file() else list_files(part, suffixes)))
        self.files = list(dict.fromkeys(listed))
        self.images = self.with_suffix(*IMAGE_SUFFIXES)
        self._depth = len(_folders(self.root / "file"))
        self._places: dict[Path, list[str]] = {}

    def with_suffix(self, *suffixes: str) -> list[Path]:
        """List the files that have one of the lower-case `suffixes`."""
        return [file for file in self.files if file.suffix.lower() in suffixes]

    @functools.cached_property
    def _by_stem(self) -> dict[str, dict[str, list[tuple[Path, list[str]]]]]:
        """The images of each stem with their folders below the root: all of them under "", and by each such folder."""
        index: dict[str, dict[str, list[tuple[Path, list[str]]]]] = defaultdict(lambda: defaultdict(list))
        for image in self.images:
            stem, folders = caseless_name(image.stem), _folders(image)[self._depth :]
            for key in {stem, uploaded_name(stem)}:
                for folder in {"", *folders}:
                    index[key][folder].append((image, folders))
        return index

    @functools.cached_property
    def _before_upload(self) -> dict[str, str]:
        """The stems, by what Label Studio makes of their spaces and punctuation."""
        return {re.sub(r"[^-\w.]", "", stem.replace(" ", "_")): stem for stem in self._by_stem}

    @functools.cached_property
    def _image_folders(self) -> set[str]:
        return {folder for by_folder in self._by_stem.values() for folder in by_folder} - _LABEL_FOLDERS - {""}

    @functools.cached_property
    def _with_stray_images(self) -> set[Path]:
        """The folders with images, none of which has a label file of its own there."""
        stems = {image.with_suffix("") for image in self.images}
        beside = {file.parent for file in self.with_suffix(*_LABEL_SUFFIXES) if file.with_suffix("") in stems}
        return {stem.parent for stem in stems} - beside

    def _place(self, label_file: Path) -> list[str]:
        """Return the folders of a label file that may tell which images it is about, such as val in labels/val."""
        if (parent := label_file.parent) not in self._places:
            folders = _folders(label_file)
            own = folders[shared_depth([folders, _folders(self.root / "file")]) :]
            if own and parent in self._with_stray_images and not splits_of(own[-1:]):
                own.pop()
            self._places[parent] = [folder for folder in own if folder not in _LABEL_FOLDERS][-2:]
        return self._places[parent]

    def _namesakes(self, stem: str, place: list[str]) -> list[Path]:
        """List the images with a stem, but none from elsewhere if `place` names a folder that is here, or a split."""
        own = stem if stem in self._by_stem else uploaded_name(stem)
        if own != stem and own not in self._by_stem:
            stem = own = self._before_upload.get(own, own)
        by_folder = self._by_stem.get(own, {})
        required, splits = self._image_folders.intersection(place), splits_of(place)
        found = [
            image
            for image, folders in min((by_folder.get(folder, []) for folder in ("", *required)), key=len)
            if required.issubset(folders) and (not splits or splits & splits_of(folders) or not splits_of(folders))
        ]
        # Another hash in front of the same name is another upload.
        return [image for image in found if own == stem or unquote(stem).endswith(caseless_name(image.stem))]

    def image_named(self, name: str, label_file: Path) -> Path | None:
        """Return the image that a label file calls `name`, if it is here."""
        *folders, stem = bare_name(name).split("/")
        found = self._namesakes(stem, folders[-2:] or self._place(label_file))
        return _nearest(found, label_file, name)

    def image_beside(self, label_file: Path, name: str = "") -> Path | None:
        """Return the image of a one-image label file. The `name` in it goes stale on renaming, so comes second."""
        stem = caseless_name(label_file.stem)
        stem = stem if stem in self._by_stem else without_suffix(stem)  # as in a.jpg.txt
        if found := self._namesakes(stem, self._place(label_file)):
            beside = [image for image in found if image.parent == label_file.parent]
            return _nearest(beside or found, label_file, name or label_file.stem)
        return self.image_named(name, label_file) if name and stem not in self._by_stem else None


def _nearest(images: list[Path], label_file: Path, name: str) -> Path | None:
    if len(images) < 2:
        return next(iter(images), None)
    # The stem counts too, as in instances_val.json.
    words = {*_folders(label_file), *re.split(r"[_. -]", label_file.stem.casefold())}

    def closeness(image: Path) -> tuple[int, ...]:
        pairs = zip(caseless_name(str(image)).split("/")[::-1], caseless_name(name).split("/")[::-1], strict=False)
        same_tail = [*(a == b for a, b in pairs), False].index(False)
        same_case = normal_name(name).rpartition("/")[2] in (normal_name(image.name), normal_name(image.stem))
        usual_folder = image.parent.name.casefold() in _IMAGE_FOLDERS  # and not one of masks or previews
        return same_tail, len(words.intersection(_folders(image))), same_case, -len(image.parts), usual_folder

    best, second, *_ = sorted(images, key=closeness, reverse=True)
    if closeness(best) == closeness(second):
        raise OptionError(f"{label_file} could be about {best} or {second}; pass", "images", " to choose their folder")
    return best


@dataclasses.dataclass
class LabelRequest:
    """What `load_dataset` was asked for, with absolute paths. A reader that applies `split` itself clears it."""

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

    @functools.cached_property
    def videos(self) -> list[Path]:
        """The video that was given, or those among the images."""
        given = self.images_path is not None and self.images_path.is_file() and not self.images.images
        return self.images.files if given else self.images.with_suffix(*VIDEO_SUFFIXES)

    def candidates(self, *suffixes: str) -> list[Path]:
        """List the files with one of `suffixes`, out of the folder or the one file asked for."""
        files = self.labels.files if self.path.is_dir() else [self.path]
        return [file for file in files if file.suffix.lower() in suffixes]

    def of_split(self, files: list[Path]) -> list[Path]:
        """Keep the label files that have the split in their path, if some have."""
        if self.split is not None and len(files) > 1:
            split = re.compile(f"(?<![a-z])(?i:{re.escape(self.split)})|{re.escape(self.split.title())}")
            names = {file: str(file.relative_to(self.path)) for file in files}
            kept = [file for file in files if split.search(names[file])]  # not "trainval"
            wanted = splits_of([self.split]) if self.split.isalpha() else set()
            if kept := kept or [file for file in files if wanted & splits_of(re.split(r"[\W_]", names[file]))]:
                self.split = None
                return kept
        return files

    def one_of(self, files: list[Path]) -> Path:
        """Return the only file of a format that keeps all its labels in one."""
        files = self.of_split(files)
        if len(files) > 1:
            listing = ", ".join(file.relative_to(self.path).as_posix() for file in files[:10])
            problem = f"{self.path} has more than one label file: {listing}"
            raise OptionError(f"{problem}; choose with", "split", ", or name one")
        return files[0]
