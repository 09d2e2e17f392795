"""One labelled image: its boxes are held in memory, and its pixels are read when asked for."""

from __future__ import annotations

import copy
import os
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore.detections import as_boxes
from pedcore.media.images import as_pixels
from pedcore.media.images.files import image_size


@runtime_checkable
class _Readable(Protocol):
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
        source: str | os.PathLike[str] | _Readable | ArrayLike | None = None,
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
        return self.source.read() if isinstance(self.source, _Readable) else as_pixels(self.source)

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
