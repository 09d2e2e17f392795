"""The checks that keep a command from writing over what it should not."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path


def check_targets(targets: Iterable[Path], inputs: Iterable[str], *, may_replace: bool, hint: str = "") -> None:
    """Refuse targets that are an input under any name, and unless `may_replace` any that exist, with `hint`."""
    existing = {_identity(target): target for target in targets if target.is_file()}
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
