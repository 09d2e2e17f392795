"""The detections of a whole data set."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import overload

import numpy as np
from numpy.typing import NDArray

from pedcore.detections import Detections


@dataclasses.dataclass(frozen=True, eq=False)
class Results(Sequence[Detections]):
    """One `Detections` for each image of a data set, held in flat arrays.

    Image ``i`` has the rows ``starts[i]:starts[i + 1]`` of `xywh` and `scores`, in the order they were given,
    and of `ids` if every box has a tracker's id.
    """

    starts: NDArray[np.int64]
    xywh: NDArray[np.float64]
    scores: NDArray[np.float64]
    ids: NDArray[np.int64] | None = None

    @classmethod
    def gather(cls, detections: Iterable[Detections]) -> Results:
        """Join the detections of each image in turn."""
        found = list(detections)
        starts = np.cumsum([0, *map(len, found)], dtype=np.int64)
        xywh = np.concatenate([np.empty((0, 4)), *(boxes.xywh for boxes in found)])
        scores = np.concatenate([np.empty(0), *(boxes.scores for boxes in found)])
        ids = [boxes.ids for boxes in found if boxes.ids is not None]
        return cls(starts, xywh, scores, np.concatenate(ids) if ids and sum(map(len, ids)) == len(scores) else None)

    def boxes_of(self, image: int) -> NDArray[np.float64]:
        """Return the (N, 4) boxes of one image."""
        return self.xywh[self.starts[image] : self.starts[image + 1]]

    def __len__(self) -> int:
        return len(self.starts) - 1

    @overload
    def __getitem__(self, key: int) -> Detections: ...
    @overload
    def __getitem__(self, key: slice) -> Results: ...
    def __getitem__(self, key: int | slice) -> Detections | Results:
        if isinstance(key, slice):
            return Results.gather(self[image] for image in range(len(self))[key])
        image = range(len(self))[key]
        rows = slice(self.starts[image], self.starts[image + 1])
        return Detections(self.xywh[rows], self.scores[rows], ids=None if self.ids is None else self.ids[rows])
