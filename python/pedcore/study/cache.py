"""The scores and times that are already known, each under a digest of all that it depends on."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import __version__
from pedcore.detector import Detector
from pedcore.filters import Entropy, Magnitude, Random, Saliency
from pedcore.study.plan import parts_of

# Apart, so that times from a busy machine can be deleted alone.
SCORES, TIMES = "scores.sqlite", "times.sqlite"


def digest(*parts: Any) -> str:
    """Hash arrays by their values, and anything else by its repr."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(repr((part.shape, part.dtype.str)).encode() + part.tobytes())
        else:
            state.update(repr(part).encode() + b"\0")
    return state.hexdigest()


def identify(detector: Detector) -> str | None:
    """Return a digest of a detector, or None if it runs a user's code, which may have changed since the last run."""
    model, filters = detector.model, parts_of(detector.filter) if detector.filter else []
    if any(type(part) not in (Entropy, Magnitude, Random, Saliency) for part in filters):
        return None
    try:
        own, learned = model.contents()
    except TypeError:  # A user's classifier cannot be stored.
        return None
    arrays = [item for name in sorted(learned) for item in (name, learned[name])]
    settings = model.kind, sorted(own.items()), detector.floor, detector.search
    return digest(__version__, settings, [vars(part) for part in filters], filters, *arrays)


@contextmanager
def open_cache(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a table of float arrays for `recall`. What is new is saved at a ``commit``, and however the block ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS known (key TEXT PRIMARY KEY, value BLOB)")
            try:
                yield cache
            finally:
                cache.commit()
    except sqlite3.Error as error:
        raise OSError(f"{path}: {error}; check that it can be written, or delete it if it is damaged") from error


def recall(cache: sqlite3.Connection, key: tuple[str | None, ...], measure: Callable[[], ArrayLike]) -> NDArray[Any]:
    """Return the flat array under `key`, from `measure` if there is none. A key with None in it is never kept."""
    name = digest(*key)
    if row := cache.execute("SELECT value FROM known WHERE key = ?", [name]).fetchone():
        return np.frombuffer(row[0], "<f8")
    values = np.asarray(measure(), "<f8").ravel()
    if None not in key:
        cache.execute("INSERT OR REPLACE INTO known VALUES (?, ?)", [name, values.tobytes()])
    return values
