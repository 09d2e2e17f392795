"""Columns out of lists of JSON objects."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcore.io.parsing.rows import Places


def column(entries: Sequence[Any], key: str, places: Places) -> list[Any]:
    """Return the value of `key` in each entry, all of which must have it."""
    try:
        return [entry[key] for entry in entries]
    except (KeyError, TypeError):
        row = next(row for row, entry in enumerate(entries) if not isinstance(entry, dict) or key not in entry)
        raise places.error(row, f"expected an object with {key!r}") from None


def key_column(entries: Sequence[Any], key: str, places: Places) -> list[Any]:
    """Return a column of ids or names: whole numbers or text."""
    values = column(entries, key, places)
    if set(map(type, values)) <= {int, str}:
        return values
    for row, value in enumerate(values):
        if not isinstance(value, int | str) and not (isinstance(value, float) and value.is_integer()):
            raise places.error(row, f"{key} must be a whole number or text, not {value!r}")
    return [value if isinstance(value, str) else int(value) for value in values]


def _floats(values: Sequence[Any], width: int | None) -> NDArray[np.float64] | None:
    try:
        if width is not None and not (set(map(type, values)) <= {list} and set(map(len, values)) <= {width}):
            return None
        flat = values if width is None else itertools.chain.from_iterable(values)
        array = np.fromiter(flat, dtype=np.float64).reshape((len(values),) if width is None else (len(values), width))
    except (TypeError, ValueError, OverflowError):
        return None
    return array if np.isfinite(array).all() else None


def number_column(entries: Sequence[Any], key: str, places: Places, width: int | None = None) -> NDArray[np.float64]:
    """Return a column of finite numbers, or of lists of `width` of them."""
    values = column(entries, key, places)
    array = _floats(values, width)
    if array is None:
        row = next(row for row, value in enumerate(values) if _floats([value], width) is None)
        expected = "a finite number" if width is None else f"a list of {width} finite numbers"
        raise places.error(row, f"{key} must be {expected}, not {values[row]!r:.80}")
    return array


def id_table(path: Path, document: dict[str, Any], section: str, key: str) -> dict[str, str]:
    """Map the ids in one list of a COCO file, as text, to another of its fields. A missing list is an empty one."""
    entries = document.get(section) or []
    if not isinstance(entries, list):
        raise ValueError(f"{path}: {section!r} must be a list")
    places = Places(path, range(1, len(entries) + 1), f"{section} entry")
    table: dict[str, str] = {}
    for row, pair in enumerate(zip(key_column(entries, "id", places), key_column(entries, key, places), strict=True)):
        if str(pair[0]) in table:
            raise places.error(row, f"the id {pair[0]} is used twice")
        table[str(pair[0])] = str(pair[1])
    return table
