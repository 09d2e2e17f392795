"""The checks that keep a command from writing over what it should not."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from pedcore._atomic import check_folder


class _FileName(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if names_folder(value):
            self.fail(f"{os.fspath(value)} is a folder, where a file name is needed", param, ctx)
        return super().convert(value, param, ctx)


FILE = _FileName(dir_okay=False, path_type=Path)
"""The type of an option that names a file to write. It refuses a folder, also a new one such as ``results/``."""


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


def _identity(path: Path) -> tuple[int, int] | Path:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
