"""What describes a YOLO data set: its ``data.yaml``, or a list of its classes."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pedcore._listing import absolute
from pedcore.io.labels.folder import is_layout, peek
from pedcore.io.parsing.json_rows import id_table
from pedcore.io.parsing.text import numbered_lines, read_json, read_text
from pedcore.io.parsing.yolo_rows import NAME_LISTS

YAML_SUFFIXES = (".yaml", ".yml")
_NOT_SPLITS = {"path", "names", "download", "yaml_file"}


@dataclasses.dataclass
class YoloIndex:
    """The classes and splits that `file` states. A split's entries are folders or lists of images, below `root`."""

    file: Path
    root: Path
    names: dict[str, str] = dataclasses.field(default_factory=dict)
    splits: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    keypoints: bool = False

    def locate(self, entry: str) -> Path | None:
        """Return where an entry is. Roboflow writes ``../valid/images`` for a folder beside the file."""
        paths = (absolute(self.root / name) for name in (entry.removeprefix("../"), entry))
        return next(filter(os.path.exists, paths), None)

    @property
    def places(self) -> list[Path]:
        """The folders and lists of the splits, as far as they exist."""
        return [path for entries in self.splits.values() for entry in entries if (path := self.locate(entry))]


def labels_twin(path: Path) -> Path | None:
    """Turn .../images/val into .../labels/val, if that is a folder."""
    if "images" not in path.parts:
        return None
    last = len(path.parts) - 1 - path.parts[::-1].index("images")
    twin = Path(*path.parts[:last], "labels", *path.parts[last + 1 :])
    return twin if twin.is_dir() else None


def read_yaml(file: Path) -> YoloIndex:
    """Read a ``data.yaml``. Its ``path`` is tried from the places that Ultralytics may start from."""
    import yaml

    try:
        # Everything as text: a class may be called "no", and a folder "2024".
        settings = yaml.load(read_text(file), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{file}: bad YAML: {error}") from None
    settings = settings if isinstance(settings, dict) else {}
    names = settings.get("names")
    pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else ())
    index = YoloIndex(file, file.parent, {str(key): name for key, name in pairs if isinstance(name, str)})
    index.keypoints = "kpt_shape" in settings
    for key, value in settings.items():
        listed = value if isinstance(value, list) else [value]
        entries = [entry.replace("\\", "/") for entry in listed if isinstance(entry, str) and entry not in ("", "null")]
        if entries and key not in _NOT_SPLITS and (is_layout(key) or "/" in entries[0] or ".txt" in entries[0]):
            index.splits[key] = entries
    stated = path.replace("\\", "/") if isinstance(path := settings.get("path"), str) else ""
    starts = [file.parent]
    if stated.strip("./"):
        starts += [file.parent / "datasets", file.parent.parent / "datasets", file.parent.parent, Path.cwd()]
    # A path from another machine is common, and then the data lie beside the file.
    roots = [absolute(start / os.path.expanduser(stated)) for start in starts]  # noqa: PTH111
    moved = (dataclasses.replace(index, root=root) for root in roots if os.path.isdir(root))  # noqa: PTH112
    return next((one for one in moved if one.places or not one.splits), index)


def _indexes(folder: Path) -> Iterator[YoloIndex]:
    files = sorted(filter(Path.is_file, folder.glob("*.*")))
    for file in files:
        if file.suffix.lower() in YAML_SUFFIXES and "names" in peek(file) and (index := read_yaml(file)).names:
            yield index
    # Label Studio's, which holds the numbers that a project chose for its classes.
    document = read_json(notes) if (notes := folder / "notes.json") in files else None
    if isinstance(document, dict) and (names := id_table(notes, document, "categories", "name")):
        yield YoloIndex(notes, folder, names)
    for file in files:
        if file.name.lower() in NAME_LISTS or file.suffix.lower() == ".names":
            lines = [line for _, line in numbered_lines(read_text(file))]
            yield YoloIndex(file, folder, {str(number): line for number, line in enumerate(lines)})


def _best_in(folder: Path, root: Path, *, is_ours: bool) -> YoloIndex | None:
    """Prefer an index whose splits lead to `root`. In a folder that `is_ours`, any other will do after those."""
    leading_here, leading_nowhere, leading_away = [], [], []
    try:
        for index in _indexes(folder):
            places = [place for place in index.places if place.is_dir()]
            places += [twin for place in places if (twin := labels_twin(place))]
            if any(place.is_relative_to(root) or root.is_relative_to(place) for place in places):
                leading_here.append(index)
            elif is_ours and places:
                leading_away.append(index)
            elif is_ours:
                leading_nowhere.append(index)
    except (OSError, ValueError):
        if is_ours:  # Elsewhere, a bad file is another project's.
            raise
    found = leading_here or leading_nowhere or leading_away
    yamls = [index for index in found if index.file.suffix.lower() in YAML_SUFFIXES]
    if other := next((index for index in yamls if index.names != yamls[0].names), None):
        raise ValueError(f"{yamls[0].file} and {other.file.name} name other classes; pass the path of one")
    return next(iter(found), None)


def find_index(root: Path, ours: Iterable[Path] = (), above: int = 4) -> YoloIndex:
    """Return the index of the labels in `root`: from there, the folders `ours`, or one `above` that is about them."""
    folders = dict.fromkeys([root, root / "labels", *ours], True)
    for parent in root.parents[:above]:
        folders.setdefault(parent, all(map(is_layout, root.relative_to(parent).parts)))
    found = (_best_in(folder, root, is_ours=is_ours) for folder, is_ours in folders.items())
    return next(filter(None, found), YoloIndex(root, root))
