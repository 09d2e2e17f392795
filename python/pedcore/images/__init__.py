"""Turns whatever users pass as an image into bytes for the core."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pedcore._checks import MAX_PIXELS
from pedcore.images.picture import ArrayPicture, Picture

if TYPE_CHECKING:
    import PIL.Image

ImageLike: TypeAlias = "NDArray[Any] | PIL.Image.Image | Picture | str | os.PathLike[str]"

_CACHED_VALUES = 1 << 16  # Floats take several passes, so they go in parts that fit the cache.


def is_pil(image: object) -> bool:
    """Tell whether `image` is Pillow's, without importing Pillow."""
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(image, module.Image)


def as_picture(image: ImageLike) -> Picture:
    """Return `image` as a `Picture`, decoding as little as that takes."""
    return image if isinstance(image, Picture) else ArrayPicture(as_pixels(image))


def as_pixels(image: ImageLike) -> NDArray[np.uint8]:
    """Return an (H, W) or (H, W, C) uint8 array with 1, 3 or 4 channels: `image` itself, if it is one."""
    if isinstance(image, Picture):
        return image.pixels()
    if not isinstance(image, np.ndarray):
        image = _decode(image)
    if image.ndim not in (2, 3) or (image.ndim == 3 and image.shape[2] not in (1, 3, 4)):
        raise ValueError(f"image has shape {image.shape}; pass (H, W), or (H, W, C) with 1, 3 or 4 channels")
    if image.size == 0:
        raise ValueError(f"image has shape {image.shape}, which is empty; pass at least one pixel")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise ValueError(
            f"image is {image.shape[1]}x{image.shape[0]}, past the limit of {MAX_PIXELS // 10**6} megapixels; "
            "shrink it, or pass it in parts"
        )
    return as_bytes(image)


def as_bytes(values: NDArray[Any], name: str = "image") -> NDArray[np.uint8]:
    """Scale uint16 by its `bit_depth`, or floats in [0, 1], to uint8."""
    if values.dtype == np.uint8:
        return values
    values, narrow = np.asarray(values), np.empty(values.shape, np.uint8)
    if values.dtype.kind == "u" and values.dtype.itemsize == 2:
        return np.right_shift(values, bit_depth(values) - 8, out=narrow, casting="unsafe")  # type: ignore[no-any-return]
    if values.dtype.kind != "f":
        raise TypeError(f"{name} has dtype {values.dtype}; pass uint8, uint16, or floats from 0 to 1")
    step = max(_CACHED_VALUES * len(values) // max(values.size, 1), 1)
    for start in range(0, len(values), step):
        part = values[start : start + step]
        # Interpolation and rounding can overshoot by a hair, which changes no byte.
        if not (part.min(initial=0) > -0.5 / 255 and part.max(initial=0) < 255.5 / 255):
            held = "NaN" if np.isnan(values.max()) else f"values from {values.min():g} to {values.max():g}"
            raise ValueError(f"{name} holds {held}; pass floats from 0 to 1, or uint8 from 0 to 255")
        np.rint(np.multiply(part, 255.0, dtype=np.float32), out=narrow[start : start + step], casting="unsafe")
    return narrow


def bit_depth(values: NDArray[np.unsignedinteger]) -> int:
    """Return the least of 8, 10, 12 and 16 bits that holds `values`.

    Cameras put 10 or 12 bits in a uint16. Read as 16, their pictures would be too dark for anyone to be found.
    """
    highest = int(values.max(initial=0))
    return next(bits for bits in (8, 10, 12, 16) if highest < 1 << bits)


def _decode(image: Any) -> NDArray[np.uint8]:
    if not (isinstance(image, str | os.PathLike) or is_pil(image)):
        hint = " (cv2.imread returns None for a file that it cannot read)" if image is None else ""
        raise TypeError(f"image is of type {type(image).__name__}{hint}; pass a NumPy array, a PIL image or a path")
    from pedcore.images import files

    return files.from_pil(image) if is_pil(image) else files.read_image(image)
