"""Files that appear whole or not at all."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` if the block ends without an error.

    It has the same suffix, for writers that choose a format by it. Missing folders are made. A link is written
    through, and a device or pipe directly.

    Examples
    --------
    >>> with atomic_path("plot.png") as draft:  # doctest: +SKIP
    ...     figure.savefig(draft)
    """
    given = Path(path)
    _refuse_folder(path)
    if given.exists() and not given.is_file():
        yield given
        return
    target = given.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".pedcore-{os.urandom(6).hex()}{given.suffix}")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename) == str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` with `content`, text as UTF-8, or leave it as it was."""
    with atomic_path(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def append(file: IO[bytes], data: bytes) -> None:
    """Write all of `data` to an unbuffered file, and name the file if that fails."""
    try:
        while data:
            data = data[file.write(data) :]
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(file.name)) from error


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse now, before long work, a `path` that `atomic_path` could not write afterwards."""
    _refuse_folder(path)
    if Path(path).is_file() or not Path(path).exists():
        check_folder(Path(path).resolve().parent)


def check_suffix(path: str | os.PathLike[str], suffixes: tuple[str, ...]) -> None:
    """Refuse the name of a picture that cannot be written."""
    if Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")


def check_folder(folder: Path) -> None:
    """Refuse a folder in which no file can be made, once it is made itself."""
    nearest = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not nearest.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(nearest))
    if not os.access(nearest, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(nearest))


def _refuse_folder(path: str | os.PathLike[str]) -> None:
    if Path(path).is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a folder, where a file name is needed", str(path))
