"""The checks that keep a run from writing over what it should not."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pedcore._atomic import append, check_folder, write_atomically


class Manifest:
    """A hidden list of the label files that we wrote, with their checksums. A file that matches no entry is a user's.

    Each entry is a line of JSON: `names` strings, and then a number.
    """

    def __init__(self, path: Path, names: int) -> None:
        self.path = path
        self.entries: dict[tuple[Any, ...], None] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, TypeError):  # a kill may have cut the line
                if list(map(type, entry := json.loads(line))) == [str] * names + [int]:
                    self.entries[tuple(entry)] = None

    def add(self, *entry: str | int) -> None:
        """Note a file, before it is written."""
        if entry not in self.entries:
            with self.path.open("ab", buffering=0) as file:
                append(file, _line(entry))
            self.entries[entry] = None

    def save(self) -> None:
        """Write the whole list again."""
        write_atomically(self.path, b"".join(map(_line, self.entries)))


def _line(entry: tuple[Any, ...]) -> bytes:
    return json.dumps(entry).encode() + b"\n"


def other_results(path: object) -> ValueError:
    """Return the error for a file that a resumed run may not change."""
    return ValueError(
        f"cannot resume: {path} holds other results than this run gives, and is left as it is; "
        "pass --overwrite to replace it"
    )


def names_folder(text: str | os.PathLike[str]) -> bool:
    """Tell whether a path is a folder, or is typed as one. A `Path` forgets the slash at its end."""
    return os.path.basename(text) in ("", ".", "..") or Path(text).is_dir()  # noqa: PTH119


def check_targets(targets: Iterable[Path], inputs: Iterable[str], *, may_replace: bool, hint: str = "") -> None:
    """Refuse targets that cannot be written or are an input, and unless `may_replace` any that exist, with `hint`."""
    targets = list(targets)
    existing = {_identity(target): target for target in targets if target.is_file()}
    folders = {target.parent for target in targets if not target.exists()}
    for folder in folders | {target.resolve().parent for target in existing.values()}:
        check_folder(folder)
    if not existing:
        return
    for name in inputs:
        if os.path.isfile(name) and (target := existing.get(_identity(Path(name)))):  # noqa: PTH113 (never raises)
            raise FileExistsError(f"{target} is an input, and is never replaced; write somewhere else")
    if not may_replace:
        raise FileExistsError(f"{next(iter(existing.values()))} exists; {hint}")


def check_distinct(targets: list[Path]) -> None:
    """Refuse a name that two outputs share, whether as a file or as a folder."""
    paths = [os.path.abspath(path) for path in targets]  # noqa: PTH100 (there may be a million)
    taken = {str(parent) for folder in set(map(os.path.dirname, paths)) for parent in Path(folder, "_").parents}
    for target, path in zip(targets, paths, strict=True):
        if path in taken:
            raise ValueError(f"two outputs would be written to {target}; give one of them another name")
        taken.add(path)


def _identity(path: Path) -> tuple[int, int] | Path:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
