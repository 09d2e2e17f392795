"""What describes a YOLO data set: its ``data.yaml``, or a list of its classes."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pedcore._listing import absolute
from pedcore.datasets.labels.folder import is_layout, peek
from pedcore.parsing.entries import id_table
from pedcore.parsing.text import numbered_lines, parse_json, read_text
from pedcore.parsing.yolo_rows import NAME_LISTS

YAML_SUFFIXES = (".yaml", ".yml")
_NOT_SPLITS = {"path", "names", "download", "yaml_file"}


@dataclasses.dataclass
class Index:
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


def read_yaml(file: Path) -> Index:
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
    index = Index(file, file.parent, {str(key): name for key, name in pairs if isinstance(name, str)})
    index.keypoints = "kpt_shape" in settings
    for key, value in settings.items():
        listed = value if isinstance(value, list) else [value]
        entries = [entry.replace("\\", "/") for entry in listed if isinstance(entry, str) and entry not in ("", "null")]
        if entries and key not in _NOT_SPLITS and (is_layout(key) or "/" in entries[0] or ".txt" in entries[0]):
            index.splits[key] = entries
    stated = path.replace("\\", "/") if isinstance(path := settings.get("path"), str) else ""
    starts = [file.parent, file.parent / "datasets", file.parent.parent / "datasets", file.parent.parent, Path.cwd()]
    # A path from another machine is common, and then the data lie beside the file.
    roots = [absolute(start / os.path.expanduser(stated)) for start in starts[: 5 if stated.strip("./") else 1]]  # noqa: PTH111
    moved = (dataclasses.replace(index, root=root) for root in roots if os.path.isdir(root))  # noqa: PTH112
    return next((one for one in moved if one.places or not one.splits), index)


def _indexes(folder: Path) -> Iterator[Index]:
    files = sorted(filter(Path.is_file, folder.glob("*.*")))
    for file in files:
        if file.suffix.lower() in YAML_SUFFIXES and "names" in peek(file) and (index := read_yaml(file)).names:
            yield index
    # Label Studio's, which holds the numbers that a project chose for its classes.
    document = parse_json(read_text(notes), notes) if (notes := folder / "notes.json") in files else None
    if isinstance(document, dict) and (names := id_table(notes, document, "categories", "name")):
        yield Index(notes, folder, names)
    for file in files:
        if file.name.lower() in NAME_LISTS or file.suffix.lower() == ".names":
            lines = [line for _, line in numbered_lines(read_text(file))]
            yield Index(file, folder, {str(number): line for number, line in enumerate(lines)})


def find_index(root: Path, inner: Iterable[Path], above: int = 3) -> Index:
    """Return the index of the labels in `root`: from there, the folders `inner`, or one `above` that is about them."""

    def fit(index: Index) -> int:
        """Rate an index. Unless its splits lead here, it must lie by the labels, and had best lead nowhere."""
        folders = [place for place in index.places if place.is_dir()]
        folders += [twin for folder in folders if (twin := labels_twin(folder))]
        if any(folder.is_relative_to(root) or root.is_relative_to(folder) for folder in folders):
            return 3
        home = index.file.parent
        is_near = home.is_relative_to(root) or all(map(is_layout, root.relative_to(home).parts))
        return is_near * (1 if folders else 2)

    for folder in dict.fromkeys([root, root / "labels", *inner, *root.parents[:above]]):
        rated = [(fit(index), index) for index in _indexes(folder)]
        found = [index for rating, index in rated if rating == max(1, *(other for other, _ in rated))]
        yamls = [index for index in found if index.file.suffix.lower() in YAML_SUFFIXES]
        if other := next((index for index in yamls if index.names != yamls[0].names), None):
            raise ValueError(f"{yamls[0].file} and {other.file.name} name other classes; pass the path of one")
        if found:
            return found[0]
    return Index(root, root)
