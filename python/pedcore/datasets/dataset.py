"""Labelled images: the boxes are held in memory, and the pixels are read when asked for."""

from __future__ import annotations

import copy
import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, overload, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore.detections import as_boxes
from pedcore.media.images import as_pixels
from pedcore.media.images.files import image_size
from pedcore.parsing.names import NameIndex
from pedcore.results.readers import read_regions

__all__ = ["Dataset", "Sample"]


@runtime_checkable
class _Frame(Protocol):
    def read(self) -> NDArray[np.uint8]: ...


def _label_boxes(boxes: ArrayLike | None, what: str) -> NDArray[np.float64]:
    array = as_boxes(what, () if boxes is None else boxes).copy()
    if len(array) and not array[:, 2:].all():
        raise ValueError(f"{what} holds a box without area; pass widths and heights above 0")
    array.flags.writeable = False
    return array


class Sample:
    """One labelled image.

    Parameters
    ----------
    name : str
        What results files call the image.
    source : path, array, PIL image or None
        Where the pixels come from. None is enough to score detections that were made elsewhere.
    boxes : (N, 4) array_like
        People, as 0-based x, y, width, height on the upright image.
    ignore : (M, 4) array_like
        Regions in which a detection is neither right nor wrong.
    visibility : (N,) array_like
        The share of each person that can be seen; 1 by default.
    image_id : int or str
        The image's id in a COCO file.
    frame : int
        The 0-based frame number, in a sequence.
    sequence : str
        The name of that sequence, which tells several apart.
    size : (int, int)
        Width and height, where they are known without opening the image.
    """

    def __init__(
        self,
        name: str,
        source: str | os.PathLike[str] | _Frame | ArrayLike | None = None,
        boxes: ArrayLike | None = None,
        ignore: ArrayLike | None = None,
        *,
        visibility: ArrayLike | None = None,
        image_id: int | str | None = None,
        frame: int | None = None,
        sequence: str | None = None,
        size: tuple[int, int] | None = None,
    ) -> None:
        self.name = name
        self.source: Any = Path(source) if isinstance(source, str | os.PathLike) else source
        self.boxes = _label_boxes(boxes, f"boxes of {name}")
        self.ignore = _label_boxes(ignore, f"ignore of {name}")
        self.visibility = np.ones(len(self.boxes)) if visibility is None else np.array(visibility, dtype=np.float64)
        if self.visibility.shape != (len(self.boxes),) or not ((self.visibility >= 0) & (self.visibility <= 1)).all():
            raise ValueError(f"the visibility of {name} must hold one share in [0, 1] for each box")
        self.image_id = image_id
        self.frame = frame
        self.sequence = sequence
        self._size = size

    @property
    def path(self) -> Path | None:
        """The image file, if the sample has one of its own."""
        return self.source if isinstance(self.source, Path) else None

    @property
    def image(self) -> NDArray[np.uint8]:
        """The upright pixels. A file is read anew each time, so that a data set takes little memory."""
        if self.source is None:
            raise FileNotFoundError(f"{self.name} has labels but no image; pass images= to say where the images are")
        return self.source.read() if isinstance(self.source, _Frame) else as_pixels(self.source)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright image."""
        if self._size is None:
            self._size = image_size(self.path) if self.path else (self.image.shape[1], self.image.shape[0])
        return self._size

    def with_ignore(self, regions: ArrayLike) -> Sample:
        """Return a copy with more ignore regions, given as (M, 4) rows of x, y, width, height."""
        other = copy.copy(self)
        other.ignore = _label_boxes(np.concatenate([self.ignore, as_boxes("regions", regions)]), "regions")
        return other

    def __repr__(self) -> str:
        return f"Sample({self.name!r}, people={len(self.boxes)}, ignore={len(self.ignore)})"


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
        shares = one_each("visibility", visibility)
        return cls([Sample(*row, visibility=share) for row, share in zip(rows, shares, strict=True)])

    @property
    def people(self) -> int:
        """How many people are labelled, ignore regions not counted."""
        return sum(len(sample.boxes) for sample in self)

    def name_index(self) -> NameIndex:
        """Return the look-up that tells which sample a file means by a name."""
        return NameIndex([sample.name for sample in self], [sample.path for sample in self])

    def with_ignore(self, path: str | os.PathLike[str]) -> Dataset:
        """Return a copy in which every box of a file, whatever its class, is also an ignore region.

        Parameters
        ----------
        path : path
            A CSV with the columns image, x, y, width and height, or any other file that `read_results` takes.
            Naming an image that the data set lacks is an error, so call this before taking a subset.
        """
        regions = read_regions(path, self)
        return dataclasses.replace(self, samples=[s.with_ignore(regions.boxes_of(i)) for i, s in enumerate(self)])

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
