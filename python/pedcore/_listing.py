"""The files below a folder, in natural order and without clutter."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

# Besides names with a leading dot: where archivers, Windows and network drives keep thumbnails and deleted files.
CLUTTER = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


def natural_key(path: str | os.PathLike[str]) -> tuple[list[list[str | int]], str]:
    """Return a sort key that puts ``2.jpg`` before ``10.jpg``, folder by folder, whatever the case."""
    parts = [re.split(r"([0-9]+)", part.casefold()) for part in Path(path).parts]
    return [[int(run) if i % 2 else run for i, run in enumerate(runs)] for runs in parts], os.fspath(path)


def list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List the files of `walk` that have one of the lower-case `suffixes`, and raise its errors."""
    files = []
    for found in walk(folder):
        if isinstance(found, OSError):
            raise found
        if found.suffix.lower() in suffixes:
            files.append(found)
    return files


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path | OSError]:
    """Yield each file that is not hidden or clutter, and the error of each folder that cannot be listed."""
    try:
        real = folder.resolve()
        with os.scandir(folder) as scan:
            entries = {entry.name: entry.is_dir() for entry in scan}
    except OSError as error:
        yield OSError(error.errno, error.strerror, str(folder))
        return
    if real in above:  # a link back up the tree
        return
    for name in sorted(entries, key=natural_key):
        if not (name.startswith(".") or name in CLUTTER):
            yield from walk(folder / name, above | {real}) if entries[name] else [folder / name]


def absolute(path: str | os.PathLike[str]) -> Path:
    """Return a path without "..", but with its links, whose names may be part of a layout."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def short_names(paths: Iterable[str], specs: Iterable[str]) -> dict[str, str]:
    """Return each path below the deepest folder that holds all that `specs` could name, whatever files come and go.

    Paths on several drives have no such folder, and start with their drive's letter.
    """
    folders = [next((up for up in (path, *path.parents) if up.is_dir()), path) for path in map(absolute, specs)]
    try:
        root = os.path.commonpath(folders)
    except ValueError:
        return {path: absolute(path).as_posix().replace(":", "").lstrip("/") for path in paths}
    return {path: os.path.relpath(path, root) for path in paths}


def shared_depth(paths: Iterable[Sequence[str]]) -> int:
    """Count the leading folders that all paths, each given by its parts, have in common."""
    levels = zip(*paths, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda names: len(set(names)) == 1, levels))
