"""A file of results that a resumed run can write again from its start, at no risk to what it holds."""

from __future__ import annotations

import io
from pathlib import Path
from typing import IO


def append(file: IO[bytes], data: bytes) -> None:
    """Write all of `data` to an unbuffered file, and name the file if that fails."""
    try:
        while data:
            data = data[file.write(data) :]
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(file.name)) from error


def other_results(path: object) -> ValueError:
    """Return the error for a file that a run without a log would have to change."""
    return ValueError(
        f"cannot resume: {path} holds other results than this run gives, and is left as it is; "
        "pass --overwrite to replace it"
    )


class TextFile(io.TextIOBase):
    """An unbuffered text file that is read, not written, for as long as it already holds what is written to it.

    Where it holds other text, that is replaced, or with `extend_only` it is an error.
    """

    def __init__(self, path: Path, *, extend_only: bool) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._unread = path.stat().st_size if path.is_file() else 0
        self._file = path.open("r+b" if path.is_file() else "wb", buffering=0)
        self._extend_only, self._muted = extend_only, False

    def write(self, text: str) -> int:
        """Write `text`, or pass over it if it is there."""
        data = b"" if self._muted else text.encode(errors="surrogateescape")
        if self._unread:
            held = self._file.read(len(data))
            if data.startswith(held):
                data, self._unread = data[len(held) :], self._unread - len(held)
            else:
                self._file.seek(-len(held), io.SEEK_CUR)
                self.end_here()
        append(self._file, data)
        return len(text)

    def break_off(self) -> None:
        """Drop what is still written, such as a closing bracket, if it would land among earlier results."""
        self._muted = self._extend_only or self._unread > 0

    def end_here(self) -> None:
        """Cut off what is left of the earlier text."""
        if self._unread and not self._muted:
            if self._extend_only:
                raise other_results(self._file.name)
            self._file.truncate()
            self._unread = 0

    def close(self) -> None:
        """Close the file."""
        super().close()
        if hasattr(self, "_file"):
            self._file.close()
