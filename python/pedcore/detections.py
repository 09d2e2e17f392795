"""Boxes with scores: what a detector returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import os

    import PIL.Image

    from pedcore.media.images import ImageLike


@dataclass(frozen=True)
class Stats:
    """The work that a call did.

    Attributes
    ----------
    windows, kept : int
        The number of windows before the filter, and after it.
    seconds : mapping
        Wall time by stage: "image", "filter", "features", "scoring" and "clustering".
    """

    windows: int = 0
    kept: int = 0
    seconds: Mapping[str, float] = field(default_factory=dict)


def _as_floats(name: str, values: ArrayLike) -> NDArray[np.float64]:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} is not an array of numbers ({error}); pass one entry for each box") from None


def _as_ids(values: ArrayLike) -> NDArray[np.int64]:
    ids = np.asarray(values)
    if ids.dtype.kind not in "iu" and not (ids.dtype.kind == "f" and np.all((ids == ids.round()) & (abs(ids) < 2**63))):
        raise ValueError("ids holds something other than whole numbers; pass one for each box")
    return ids.astype(np.int64)


def as_boxes(name: str, xywh: ArrayLike | Detections) -> NDArray[np.float64]:
    """Return (N, 4) finite boxes with no negative size, or raise an error that names the argument."""
    boxes = xywh.xywh if isinstance(xywh, Detections) else _as_floats(name, xywh)
    if boxes.size == 0:
        return boxes.reshape(0, 4)
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise ValueError(f"{name} has shape {boxes.shape}; pass (N, 4) rows of x, y, width, height")
    if not np.isfinite(boxes).all() or boxes[:, 2:].min() < 0:
        raise ValueError(f"{name} holds NaN, infinity or a negative size; pass rows of x, y, width, height")
    return boxes


class Detections:
    """Boxes with scores, best first. Index it like an array to take a part: ``found[found.scores > 0.9]``.

    Parameters
    ----------
    xywh : (N, 4) array_like
        x, y, width and height, 0-based, in continuous pixels.
    scores : (N,) array_like, optional
        Higher is better, and equal scores keep their order. All 1 if not given.
    votes : (N,) array_like of int, optional
        How many windows each box stands for. All 1 if not given.
    stats : Stats, optional
    ids : (N,) array_like of int, optional
        Who each box is, over time, as a `Tracker` tells. None for boxes that were not tracked.
    """

    ids: NDArray[np.int64] | None = None

    def __init__(
        self,
        xywh: ArrayLike,
        scores: ArrayLike | None = None,
        votes: ArrayLike | None = None,
        stats: Stats | None = None,
        ids: ArrayLike | None = None,
    ) -> None:
        if isinstance(xywh, Detections):
            raise TypeError("xywh is a Detections, whose scores would be lost; pass its xywh, scores and votes")
        boxes = as_boxes("xywh", xywh)
        values = np.ones(len(boxes)) if scores is None else _as_floats("scores", scores)
        counts = np.ones(len(boxes), np.int64) if votes is None else np.asarray(votes, dtype=np.int64)
        people = None if ids is None else _as_ids(ids)
        for name, column in (("scores", values), ("votes", counts), ("ids", people)):
            if column is not None and column.shape != (len(boxes),):
                raise ValueError(f"{name} has shape {column.shape}; pass one value for each of the {len(boxes)} boxes")
        if not np.isfinite(values).all():
            raise ValueError("scores holds NaN or infinity; pass finite numbers")
        order = (-values).argsort(kind="stable")
        self.xywh: NDArray[np.float64] = boxes[order]
        self.scores: NDArray[np.float64] = values[order]
        self.votes: NDArray[np.int64] = counts[order]
        self.ids = None if people is None else people[order]
        self.stats: Stats = stats or Stats()

    @property
    def xyxy(self) -> NDArray[np.float64]:
        """(N, 4) corners: left, top, right, bottom."""
        return np.concatenate([self.xywh[:, :2], self.xywh[:, :2] + self.xywh[:, 2:]], axis=1)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, part: int | slice | ArrayLike) -> Detections:
        rows = np.atleast_1d(np.arange(len(self))[part])  # type: ignore[index]
        if rows.ndim != 1:
            raise IndexError(f"the index has {rows.ndim} axes; pass a number, a slice, a list of numbers or a mask")
        return self._take(rows)

    def _take(self, rows: NDArray[np.intp]) -> Detections:
        """Return `rows`, best first, without checking them again."""
        rows = rows[(-self.scores[rows]).argsort(kind="stable")]
        part = object.__new__(Detections)
        part.xywh, part.scores, part.votes = self.xywh.take(rows, 0), self.scores[rows], self.votes[rows]
        part.ids, part.stats = None if self.ids is None else self.ids[rows], self.stats
        return part

    def __repr__(self) -> str:
        rows = [
            f"\n  x={x:.1f} y={y:.1f} width={width:.1f} height={height:.1f} score={score:.3f}"
            + ("" if self.ids is None else f" id={self.ids[row]}")
            for row, ((x, y, width, height), score) in enumerate(zip(self.xywh[:10], self.scores[:10], strict=True))
        ]
        more = f"\n  and {len(self) - 10} more" if len(self) > 10 else ""
        return f"<Detections: {len(self)}{''.join(rows)}{more}>"

    @overload
    def draw(
        self, image: NDArray[Any], truth: ArrayLike | Detections | None = None, *, bgr: bool = False
    ) -> NDArray[Any]: ...
    @overload
    def draw(
        self,
        image: PIL.Image.Image | str | os.PathLike[str],
        truth: ArrayLike | Detections | None = None,
        *,
        bgr: bool = False,
    ) -> PIL.Image.Image: ...
    def draw(self, image: ImageLike, truth: ArrayLike | Detections | None = None, *, bgr: bool = False) -> Any:
        """Return a copy of `image` with the boxes on it, each with its score, or with its id if it has one.

        Parameters
        ----------
        image : array, PIL image or path
            An array comes back as a colour array of the same dtype, and the others as a PIL image.
        truth : (M, 4) array_like or Detections, optional
            The true boxes. With them, hits are blue, and false or missed people red. Without, all boxes are green.
        bgr : bool
            The array is in OpenCV's channel order. Only blue and red depend on it.
        """
        from pedcore.media.drawing import draw, marks_of

        people = None if truth is None else as_boxes("truth", truth)
        return draw(image, marks_of(self.xywh, self.scores, self.ids, people), bgr)

    @overload
    def blur(self, image: NDArray[Any], *, margin: float = ...) -> NDArray[Any]: ...
    @overload
    def blur(self, image: PIL.Image.Image | str | os.PathLike[str], *, margin: float = ...) -> PIL.Image.Image: ...
    def blur(self, image: ImageLike, *, margin: float = 0.05) -> Any:
        """Return a copy of `image` in which each box is a smooth patch of a few colours, that no one can sharpen back.

        Parameters
        ----------
        image : array, PIL image or path
            An array comes back with its shape and dtype, and the others as an upright PIL image without metadata.
        margin : float
            The share of a box's width and height that is added on each side.
        """
        from pedcore.media.blurring import blur

        return blur(self.xywh, image, margin)
