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


class Store:
    """A table of float arrays in a file. Use it in a ``with`` block, which saves however it ends."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unsaved: dict[str, bytes] = {}

    def __enter__(self) -> Store:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._database() as database:
            database.execute("CREATE TABLE IF NOT EXISTS known (key TEXT PRIMARY KEY, value BLOB)")
        return self

    def __exit__(self, *_: object) -> None:
        self.save()

    def recall(self, key: tuple[str | None, ...], measure: Callable[[], ArrayLike]) -> NDArray[np.float64]:
        """Return the flat array under `key`, from `measure` if there is none. A key with None in it is never kept."""
        name = digest(*key)
        with self._database() as database:
            row = database.execute("SELECT value FROM known WHERE key = ?", [name]).fetchone()
        if row:
            return np.frombuffer(row[0], "<f8")
        values = np.asarray(measure(), "<f8").ravel()
        if None not in key:
            self._unsaved[name] = values.tobytes()
        return values

    def save(self) -> None:
        """Write what is new, all or nothing."""
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO known VALUES (?, ?)", self._unsaved.items())
        self._unsaved.clear()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise OSError(
                f"{self._path}: {error}; check that it can be written, or delete it if it is damaged"
            ) from error
