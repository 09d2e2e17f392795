"""Which detections are right, which are wrong, and which count as neither."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore.detections import as_boxes

#: Width over height of a standing person in the Caltech benchmark.
PEDESTRIAN_ASPECT = 0.41
#: What `match_images` gives a detection that claims nobody.
WRONG, IGNORED = -1, -2


class BoxesByImage(NamedTuple):
    """The boxes of many images: image ``i`` has the rows ``starts[i]:starts[i + 1]`` of `xywh`."""

    starts: NDArray[np.int64]
    xywh: NDArray[np.float64]

    @classmethod
    def join(cls, boxes: Sequence[NDArray[np.float64]]) -> BoxesByImage:
        """Join an (N, 4) array for each image."""
        return cls(np.cumsum([0, *map(len, boxes)], dtype=np.int64), np.concatenate([np.empty((0, 4)), *boxes]))

    @property
    def image(self) -> NDArray[np.intp]:
        """The image of each row."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def where(self, keep: NDArray[np.bool_]) -> BoxesByImage:
        """Return the rows that are marked in `keep`."""
        return BoxesByImage(np.concatenate([[0], np.cumsum(keep)])[self.starts], self.xywh[keep])


def check_rules(aspect: float | None, iou: float) -> None:
    """Refuse an aspect or an IoU that makes no sense."""
    if aspect is not None and (isinstance(aspect, str) or not 0 < aspect < np.inf):
        raise ValueError(f"aspect must be a width over a height, above 0, or None; not {aspect!r}")
    if not 0 < iou <= 1:
        raise ValueError(f"iou must be above 0 and at most 1, not {iou!r}")


def standardise(xywh: NDArray[np.float64], aspect: float | None) -> NDArray[np.float64]:
    """Give boxes the width ``aspect * height``, about their centres. With None, leave them as they are."""
    if aspect is None:
        return xywh
    out = xywh.astype(np.float64)
    out[:, 2] = aspect * xywh[:, 3]
    out[:, 0] += (xywh[:, 2] - out[:, 2]) / 2
    return out


def match_images(
    detections: BoxesByImage,
    scores: NDArray[np.float64],
    people: BoxesByImage,
    ignore: BoxesByImage,
    overlaps: Iterable[float],
    *,
    aspect: float | None = None,
    most_detections: int | None = None,
    closest_only: bool = False,
) -> NDArray[np.int32]:
    """Return, for each overlap and detection, the claimed person's place in its image, or `WRONG` or `IGNORED`.

    The rules are those of ``cpp/evaluation/matching.hpp``.
    """
    return _core.match_detections(
        (detections.starts, standardise(detections.xywh, aspect)),
        scores,
        (people.starts, standardise(people.xywh, aspect)),
        ignore,
        list(overlaps),
        most_detections,
        closest_only,
    )


def match_boxes(
    xywh: ArrayLike,
    scores: ArrayLike,
    truth: ArrayLike,
    ignore: ArrayLike | None = None,
    *,
    aspect: float | None = PEDESTRIAN_ASPECT,
    iou: float = 0.5,
) -> NDArray[np.int8]:
    """Say of each detection in one image whether it is right, wrong or ignored.

    Best score first, each detection claims the free person with the highest IoU. One that claims nobody is ignored
    if it lies inside an ignore region, and is otherwise wrong, as is a second box on the same person.

    Parameters
    ----------
    xywh : (N, 4) array_like
    scores : (N,) array_like
    truth, ignore : (P, 4) and (M, 4) array_like
        The people, and the ignore regions.
    aspect : float or None
        Detections and people are first given this width over height. None leaves them as they are.
    iou : float
        The least IoU of a match, and the least share of an ignored detection that a region covers.

    Returns
    -------
    verdicts : (N,) ndarray of int8
        In the order given: 1 for right, 0 for wrong, -1 for ignored.

    Examples
    --------
    >>> person, crowd = [10, 0, 41, 100], [200, 0, 300, 200]
    >>> match_boxes([person, person, [250, 9, 41, 100]], [0.6, 0.9, 0.8], [person], [crowd]).tolist()
    [0, 1, -1]
    """
    check_rules(aspect, iou)
    given = {"xywh": xywh, "truth": truth, "ignore": () if ignore is None else ignore}
    found, people, regions = (BoxesByImage.join([as_boxes(name, boxes)]) for name, boxes in given.items())
    [outcomes] = match_images(found, np.asarray(scores, dtype=np.float64), people, regions, [iou], aspect=aspect)
    verdicts: NDArray[np.int8] = (np.minimum(outcomes, 0) + 1).astype(np.int8)
    return verdicts
