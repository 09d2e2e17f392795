"""A data set: labelled images in order."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore.io.box_files import read_regions
from pedcore.io.sample import Sample


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dataset(Sequence[Sample]):
    """A sequence of `Sample`. A slice, a list of positions or a boolean mask gives another `Dataset`.

    Parameters
    ----------
    samples : sequence of Sample
    class_ids : mapping
        The numbers that stand for people, by label format. They pick the rows of results in the same format.
    aspect : float or None
        The width over height that the protocol of these labels gives every box before matching, if it does.
    """

    samples: Sequence[Sample]
    class_ids: Mapping[str, Sequence[int]] = dataclasses.field(default_factory=dict)
    aspect: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", tuple(self.samples))
        if not all(isinstance(sample, Sample) for sample in self.samples):
            raise TypeError("samples must be Sample objects; for images and boxes, call Dataset.from_lists")

    @classmethod
    def from_lists(
        cls,
        images: Iterable[Any],
        boxes: Iterable[ArrayLike],
        ignore: Iterable[ArrayLike] | None = None,
        *,
        visibility: Iterable[ArrayLike] | None = None,
        names: Iterable[str] | None = None,
    ) -> Dataset:
        """Build a data set from lists that hold one item for each image.

        Parameters
        ----------
        images : iterable of paths, arrays, PIL images or None
        boxes, ignore, visibility : iterables
            See `Sample`.
        names : iterable of str
            By default an image is named by its path, or else by its position.
        """
        sources = list(images)

        def one_each(argument: str, items: Iterable[Any] | None) -> list[Any]:
            listed = [None] * len(sources) if items is None else list(items)
            if len(listed) != len(sources):
                raise ValueError(f"{argument} must have one item for each of {len(sources)} images, not {len(listed)}")
            return listed

        if names is None:
            names = [Path(s).as_posix() if isinstance(s, str | os.PathLike) else str(i) for i, s in enumerate(sources)]
        rows = zip(one_each("names", names), sources, one_each("boxes", boxes), one_each("ignore", ignore), strict=True)
        visible = one_each("visibility", visibility)
        return cls([Sample(*row, visibility=part) for row, part in zip(rows, visible, strict=True)])

    @property
    def people(self) -> int:
        """How many people are labelled, ignore regions not counted."""
        return sum(len(sample.boxes) for sample in self)

    def with_ignore(self, path: str | os.PathLike[str]) -> Dataset:
        """Return a copy in which every box of a file, whatever its class, is also an ignore region.

        Parameters
        ----------
        path : path
            A CSV with the columns image, x, y, width and height, or any other file that `read_results` takes.
            Naming an image that the data set lacks is an error, so call this before taking a subset.
        """
        regions = read_regions(path, self)
        return dataclasses.replace(self, samples=list(map(Sample.with_ignore, self, regions)))

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> Sample: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | NDArray[Any]) -> Dataset: ...
    def __getitem__(self, key: int | np.integer[Any] | slice | Sequence[int] | NDArray[Any]) -> Sample | Dataset:
        if isinstance(key, int | np.integer):
            return self.samples[int(key)]
        return dataclasses.replace(self, samples=[self.samples[i] for i in np.arange(len(self))[key]])

    def __add__(self, other: Dataset) -> Dataset:
        if not (self and other):
            return self or other
        class_ids = self.class_ids if self.class_ids == other.class_ids else {}
        return Dataset([*self, *other], class_ids, self.aspect if self.aspect == other.aspect else None)

    def __repr__(self) -> str:
        return f"Dataset(images={len(self)}, people={self.people})"
