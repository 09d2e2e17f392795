"""Labels that were drawn on a photo as it is stored, before its EXIF orientation turns it."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pedcore.media.images.files import size_and_orientation

# Orientations 5 to 8 swap the axes, and then mirror the upright (x, y) like this.
_MIRRORS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def fit_to_image(xywh: NDArray[np.float64], stated: tuple[int, int], path: Path) -> tuple[NDArray[np.float64], str]:
    """Return the boxes on the upright image, and a remark if the size that the labels state is not that image's."""
    try:
        size, orientation = size_and_orientation(path)
    except (OSError, ValueError):
        return xywh, ""  # scoring a results file needs no pixels, and reading them will report this
    if stated == size:
        return xywh, ""
    if stated != size[::-1]:
        return xywh, "the labels state another size than the image has; the boxes are taken as they are"
    if orientation not in _MIRRORS:
        return xywh, "the labels swap width and height, but no EXIF orientation says which way to turn the boxes"
    turned = xywh[:, [1, 0, 3, 2]]
    for axis in np.flatnonzero(_MIRRORS[orientation]):
        turned[:, axis] = size[axis] - turned[:, axis] - turned[:, axis + 2]
    return turned, "the labels were made without the EXIF orientation; the boxes are turned upright with the image"
