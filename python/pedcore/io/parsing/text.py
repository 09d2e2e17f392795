"""Text, JSON and XML files, read with errors that name the file and the line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat


def line_error(path: Path, line: int, problem: str) -> ValueError:
    """Return the error for a bad line, which is counted from 1."""
    return ValueError(f"{path}, line {line}: {problem}")


@contextmanager
def blaming(path: Path, place: str = "") -> Iterator[None]:
    """Turn whatever goes wrong in taking a parsed document apart into an error that names the file and the `place`."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        where = f"{path}, {place}" if place else path
        if isinstance(error, KeyError):
            raise ValueError(f"{where}: {error} is missing") from None
        problem = error if isinstance(error, ValueError) else f"a value has the wrong form ({error})"
        raise ValueError(f"{where}: {problem}") from None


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


def read_json(path: Path) -> Any:
    """Read a whole JSON file."""
    return parse_json(read_text(path), path)


def read_xml(path: Path, root_tag: str) -> Element:
    """Build the tree, with tags in lower case and each element's line in its ``line`` attribute."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, given: builder.start(
        tag.lower(), given | {"line": str(parser.CurrentLineNumber)}
    )
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(path.read_bytes(), True)
    except expat.ExpatError as error:
        raise line_error(path, error.lineno, f"bad XML ({expat.ErrorString(error.code)})") from None
    except (ValueError, LookupError) as error:
        raise line_error(path, 1, f"{error}; save the file as UTF-8") from None
    root = builder.close()
    if root.tag != root_tag:
        raise line_error(path, int(root.attrib["line"]), f"expected <{root_tag}>, not <{root.tag}>")
    return root
