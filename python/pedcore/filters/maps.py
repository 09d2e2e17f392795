"""The maps that the filters are built on, for use on their own."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import number
from pedcore.media.images import ImageLike, as_pixels


def integral_image(image: ImageLike) -> NDArray[np.uint32]:
    """Compute the summed-area table of an image's grey levels, from 0 to 255.

    Returns
    -------
    table : (H + 1, W + 1) ndarray of uint32
        ``table[y, x]`` is ``grey[:y, :x].sum()`` modulo ``2**32``. The wrap cancels when the four corners of a box are
        combined as uint32 arrays, so the sum of any box of up to ``2**24`` pixels is exact.

    Examples
    --------
    >>> integral_image(np.array([[1, 2, 4], [8, 16, 32]], np.uint8)).tolist()
    [[0, 0, 0, 0], [0, 1, 3, 7], [0, 9, 27, 63]]
    """
    return _core.integral_image(_core.Image(as_pixels(image)).grey())


def saliency_map(image: ImageLike, shrink: float = 4) -> NDArray[np.float32]:
    """Compute the spectral residual saliency of Hou and Zhang (2007).

    Parameters
    ----------
    image : array, PIL image or path
    shrink : float
        The map is worked out on the grey image shrunk by this factor, with each side rounded to a product of 2, 3
        and 5. Larger objects stand out at larger factors. The paper's width of 64 pixels is ``shrink=W / 64``.

    Returns
    -------
    saliency : (H, W) ndarray of float32
        From 0 to 1. A constant image gives 0.
    """
    grey = _core.Image(as_pixels(image)).grey()
    width, height = grey.size
    shrink = number("shrink", shrink, 1)
    return _core.saliency_map(grey, width / shrink, height / shrink)
