"""The building blocks of the detectors, on the same vector kernels. The order of the colour channels never matters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore._checks import flag, thread_count, whole_number
from pedcore.filters.maps import integral_image, saliency_map
from pedcore.media.images import ImageLike, as_bytes, as_pixels

__all__ = ["channels", "gradients", "hog", "hog_batch", "hog_picture", "integral_image", "saliency_map"]

_CELL, _BINS = 8, 9


def gradients(image: ImageLike, *, gamma: bool = False) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Compute the gradient of each pixel, as HOG sees it.

    The differences are ``[-1, 0, 1]``, not halved, with a mirrored border, on the channel where they are strongest.

    Parameters
    ----------
    image : array, PIL image or path
    gamma : bool
        Take the square root of the pixels first.

    Returns
    -------
    magnitude, angle : (H, W) ndarray of float32
        The angle is in radians, within 2e-4, from 0 (towards +x) through pi / 2 (downwards) to 2 pi.

    Examples
    --------
    >>> gradients(np.array([[0, 10, 30, 30]], np.uint8))[0].tolist()
    [[0.0, 30.0, 20.0, 0.0]]
    """
    return _core.gradients(_core.Image(as_pixels(image)), flag("gamma", gamma))


def hog(crop: ImageLike) -> NDArray[np.float32]:
    """Compute the HOG descriptor of a whole crop (Dalal and Triggs, 2005), with OpenCV's default settings.

    Those are cells of 8x8 pixels, blocks of 2x2 cells one cell apart, 9 unsigned bins, square-root gamma and L2-Hys.
    `pedcore.opencv.HOGDescriptor` has every other setting.

    Parameters
    ----------
    crop : array, PIL image or path
        Its sides are multiples of 8, and at least 16.

    Returns
    -------
    descriptor : ndarray of float32
        Flat, by block x, block y, cell x, cell y and bin. A 64x128 crop has 3,780 values.
    """
    pixels = as_pixels(crop)
    return _hog_of(pixels.shape[1], pixels.shape[0]).describe_crops(pixels[None], 1)[0]  # type: ignore[no-any-return]


def hog_batch(crops: NDArray[Any] | Sequence[ImageLike], *, threads: int | None = None) -> NDArray[np.float32]:
    """Compute `hog` of many crops of one size, given as a list, (N, H, W) or (N, H, W, C). Returns one row for each."""
    if not isinstance(crops, np.ndarray):
        crops = [as_pixels(crop) for crop in crops]
        if len({crop.shape for crop in crops}) > 1:
            raise ValueError("crops differ in shape; resize them to one size")
    batch = np.asarray(crops)
    if batch.ndim not in (3, 4):
        raise ValueError(f"crops has shape {batch.shape}; pass (N, H, W) or (N, H, W, C)")
    features = _hog_of(batch.shape[2], batch.shape[1])
    return features.describe_crops(as_bytes(batch, "crops"), thread_count(threads))


def hog_picture(descriptor: ArrayLike, window: tuple[int, int] = (64, 128), *, cell: int = 21) -> NDArray[np.uint8]:
    """Draw a HOG descriptor, or the positive weights of a linear model.

    Each bin is a bar along the edge that it stands for, which is across the gradient.

    Parameters
    ----------
    descriptor : array_like
        As from `hog`. One more value at the end is taken for a bias, and left out.
    window : (width, height)
        The size of the crop that it describes.
    cell : int
        The side of one cell in the picture, in pixels.

    Returns
    -------
    picture : (height / 8 * cell, width / 8 * cell) ndarray of uint8
    """
    values, length = np.asarray(descriptor, np.float64).ravel(), _hog_of(*window).length
    if values.size not in (length, length + 1) or not np.isfinite(values).all():
        raise ValueError(f"descriptor has {values.size} values; pass the {length} finite ones of a {window} window")
    columns, rows = window[0] // _CELL, window[1] // _CELL
    blocks = values[:length].reshape(columns - 1, rows - 1, 2, 2, _BINS).clip(0)
    sums, counts = np.zeros((columns, rows, _BINS)), np.zeros((columns, rows, 1))
    for x, y in np.ndindex(2, 2):
        sums[x : x + columns - 1, y : y + rows - 1] += blocks[:, :, x, y]
        counts[x : x + columns - 1, y : y + rows - 1] += 1
    down, across = np.indices((whole_number("cell", cell, 3, 255), cell))[..., None] - (cell - 1) / 2
    angles = (np.arange(_BINS) + 0.5) * np.pi / _BINS
    bars = (1 - abs(across * np.cos(angles) + down * np.sin(angles))).clip(0) * (np.hypot(across, down) < cell / 2)
    picture = np.zeros((rows * cell, columns * cell))
    for strengths, bar in zip((sums / counts).T, np.moveaxis(bars, 2, 0), strict=True):
        np.maximum(picture, np.kron(strengths, bar), out=picture)
    return np.rint(picture * (255 / (picture.max() or 1))).astype(np.uint8)


def channels(image: ImageLike) -> NDArray[np.uint8]:
    """Compute the channel features of the default model, on cells of 4x4 pixels.

    Returns
    -------
    planes : (30, H // 4, W // 4) ndarray of uint8
        Plane 0 is brightness, 1 is green against the other colours, and 2 is red against blue without its sign.
        Plane 3 is the gradient magnitude over that of its surroundings, and 4 to 9 are its parts at 0, 30, ... 150
        degrees. Planes 10 to 19 are those ten blurred, and 20 to 29 blurred more.
    """
    return _core.channel_planes(_core.Image(as_pixels(image)))


@lru_cache(maxsize=16)
def _hog_of(width: int, height: int) -> _core.Hog:
    if width % _CELL or height % _CELL or min(width, height) < 2 * _CELL:
        raise ValueError(f"the crop is {width}x{height}; pass one whose sides are multiples of 8, and at least 16")
    return _core.Hog((width, height))
