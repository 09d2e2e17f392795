"""Which detections are right, which are wrong, and which count as neither."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore.boxes import PEDESTRIAN_ASPECT, BoxesByImage, match_images
from pedcore.detections import as_boxes


def check_rules(aspect: float | None, iou: float) -> None:
    """Refuse an aspect or an IoU that makes no sense."""
    if aspect is not None and (isinstance(aspect, str) or not 0 < aspect < np.inf):
        raise ValueError(f"aspect must be a width over a height, above 0, or None; not {aspect!r}")
    if not 0 < iou <= 1:
        raise ValueError(f"iou must be above 0 and at most 1, not {iou!r}")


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
