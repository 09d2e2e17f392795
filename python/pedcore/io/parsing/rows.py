"""The boxes of one file as columns, each row with its place in the file."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: No image is this large, and products of smaller coordinates cannot overflow.
MAX_COORDINATE = 1e9


def as_tracks(values: Sequence[Any]) -> NDArray[np.int64]:
    """Return a tracker's ids from numbers or text. Other files have other things under "id", which give -1."""
    known = {value: int(value) if value.isdecimal() and len(value) < 19 else -1 for value in set(map(str, values))}
    return np.array([known[str(value)] for value in values], dtype=np.int64)


@dataclasses.dataclass
class Origins:
    """Where each row stands in its file: `numbers` are counted from 1, in lines unless `unit` says otherwise."""

    path: Path
    numbers: Sequence[int]
    unit: str = "line"

    def error(self, row: int, problem: str) -> ValueError:
        """Return the error for one row."""
        return ValueError(f"{self.path}, {self.unit} {self.numbers[row]}: {problem}")

    def refuse(self, bad: NDArray[np.bool_], problem: str) -> None:
        """Raise for the first row that is marked in `bad`, if any is."""
        if bad.any():
            raise self.error(int(bad.argmax()), problem)

    def check_boxes(self, xywh: NDArray[np.float64], present: Any = True) -> None:
        """Refuse boxes that are not finite or have a negative size, among the rows marked in `present`."""
        finite = (np.abs(xywh) < MAX_COORDINATE).all(axis=1)
        self.refuse(present & ~finite, f"a box needs four finite numbers, each under {MAX_COORDINATE:.0e}")
        self.refuse(present & (xywh[:, 2:] < 0).any(axis=1), "a box's width and height cannot be negative")

    def frames(self, numbers: NDArray[np.float64], first: int) -> NDArray[np.int64]:
        """Return 0-based frame numbers from ones that start at `first`, and -1 for NaN."""
        absent = np.isnan(numbers)
        whole = (numbers >= first) & (numbers < MAX_COORDINATE) & (numbers == np.floor(numbers))
        self.refuse(~absent & ~whole, f"frames must be whole numbers, counted from {first}")
        return np.where(absent, -1, numbers - first).astype(np.int64)


@dataclasses.dataclass
class BoxRows:
    """Boxes and what a file says of them. A column that the file lacks is None."""

    origins: Origins
    #: A row of NaN only mentions an image.
    xywh: NDArray[np.float64]
    names: Sequence[str] | None = None
    image_ids: Sequence[int | str] | None = None
    #: 0-based, and -1 where a row has none.
    frames: NDArray[np.int64] | None = None
    scores: NDArray[np.float64] | None = None
    #: A tracker's ids, and -1 where a row has none.
    tracks: NDArray[np.int64] | None = None
    categories: Sequence[str] | None = None
    ignored: NDArray[np.bool_] | None = None
    visibility: NDArray[np.float64] | None = None
    #: (N, 2) widths and heights, and NaN where a row has none.
    image_sizes: NDArray[np.float64] | None = None

    def check_categories(self) -> None:
        """Refuse a box without a class, in a file that has classes."""
        if self.categories and "" in self.categories:
            self.origins.refuse(self.present & np.array([not name for name in self.categories]), "the class is missing")

    @property
    def present(self) -> NDArray[np.bool_]:
        """Which rows have a box."""
        return np.logical_not(np.isnan(self.xywh).all(axis=1))
