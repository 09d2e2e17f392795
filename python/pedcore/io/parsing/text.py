"""Text and JSON files, read with errors that name the file and the line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def line_error(path: Path, line: int, problem: str) -> ValueError:
    """Return the error for a bad line, which is counted from 1."""
    return ValueError(f"{path}, line {line}: {problem}")


@contextmanager
def blaming(path: Path, place: str = "") -> Iterator[None]:
    """Turn whatever goes wrong in taking a parsed document apart into an error that names the file and the `place`."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        problem = problem if isinstance(error, KeyError | ValueError) else f"a value has the wrong form ({problem})"
        raise ValueError(f"{path}{', ' * bool(place)}{place}: {problem}") from None


def read_text(path: Path) -> str:
    """Read UTF-8 text. A byte-order mark is dropped, and every kind of line end becomes a newline."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise line_error(path, line, "this is not UTF-8 text; save the file as UTF-8") from None


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the number and the stripped text of each line that is not blank."""
    return ((number, stripped) for number, line in enumerate(text.split("\n"), 1) if (stripped := line.strip()))


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    """Parse JSON that starts on `first_line` of `path`."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise line_error(path, first_line + error.lineno - 1, f"bad JSON ({error.msg}, column {error.colno})") from None
    except RecursionError:
        raise line_error(path, first_line, "the JSON is nested too deeply") from None
