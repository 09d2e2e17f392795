"""OpenCV's grouping of integer boxes. `pedcore.clustering` has the same method for boxes with scores."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pedcore import _core
from pedcore.opencv._raising import as_cv2_error

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


def groupRectangles(
    rectList: ArrayLike | None, groupThreshold: int, eps: float = 0.2
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Merge similar boxes, in near-linear time.

    Parameters
    ----------
    rectList : (N, 4) array_like of int
        x, y, width and height.
    groupThreshold : int
        Only clusters of more boxes than this are kept. With 0 or less, nothing is merged.
    eps : float
        Two boxes are similar if no edge differs by more than ``eps * (smaller width + smaller height) / 2``.

    Returns
    -------
    boxes, counts : (K, 4) and (K,) ndarray of int32
        The mean and the size of each cluster, or ``((), ())`` if there is none.
    """
    try:
        return _core.opencv_group_rectangles(rectList, groupThreshold, eps)
    except (TypeError, ValueError) as error:
        raise as_cv2_error(error) from None
