"""OpenCV's grouping of integer boxes. `pedcore.clustering` has the same method for boxes with scores."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore.opencv._raising import raising_cv2_errors


@raising_cv2_errors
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
    return _core.opencv_group_rectangles(rectList, groupThreshold, eps)
