"""Turns whatever users pass as an image into bytes for the core."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pedcore._checks import MAX_PIXELS
from pedcore.media.images.depth import as_bytes
from pedcore.media.images.picture import ArrayPicture, Picture

if TYPE_CHECKING:
    import PIL.Image

__all__ = ["ImageLike", "as_bytes", "as_picture", "as_pixels", "is_pil"]

ImageLike: TypeAlias = (
    "NDArray[Any] | PIL.Image.Image | Picture | str | os.PathLike[str] | bytes | bytearray | memoryview"
)
_STREAM = "for a video, a camera or several images, call Detector.stream"


def is_pil(image: object) -> bool:
    """Tell whether `image` is Pillow's, without importing Pillow."""
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(image, module.Image)


def as_picture(image: ImageLike) -> Picture:
    """Return `image` as a `Picture`, decoding as little as that takes."""
    if isinstance(image, Picture):
        return image
    if isinstance(image, bytes | bytearray | memoryview):
        image = bytes(image)  # which cannot change before it is decoded
    elif isinstance(image, str) and "://" in image:  # it may hold a password, so it is not repeated
        raise ValueError(f"image is an address; {_STREAM}")
    elif isinstance(image, str | os.PathLike) and os.path.isdir(image):  # noqa: PTH112 (never raises)
        raise IsADirectoryError(f"{os.fspath(image)} is a folder; {_STREAM}")
    if isinstance(image, str | os.PathLike | bytes):
        from pedcore.media.images.files import FilePicture

        return FilePicture(image)
    return ArrayPicture(_pixels(image, packed=False))


def as_pixels(image: ImageLike) -> NDArray[np.uint8]:
    """Return an (H, W) or (H, W, C) uint8 array with 1, 3 or 4 channels: `image` itself, if it is one."""
    if isinstance(image, bytearray | memoryview):
        image = bytes(image)
    if isinstance(image, str | os.PathLike | bytes):
        from pedcore.media.images.files import read_image

        return read_image(image)
    return image.pixels() if isinstance(image, Picture) else _pixels(image, packed=True)


def _pixels(image: Any, *, packed: bool) -> NDArray[np.uint8]:
    if not isinstance(image, np.ndarray):
        if not is_pil(image):
            hint = " (cv2.imread returns None for a file that it cannot read)" if image is None else ""
            raise TypeError(
                f"image is of type {type(image).__name__}{hint}; "
                f"pass a NumPy array, a PIL image, a path or a file's bytes, or {_STREAM}"
            )
        from pedcore.media.images.pil import from_pil

        image = from_pil(image, packed=packed)
    if image.ndim not in (2, 3) or (image.ndim == 3 and image.shape[2] not in (1, 3, 4)):
        raise ValueError(
            f"image has shape {image.shape}; pass (H, W), or (H, W, C) with 1, 3 or 4 channels, or {_STREAM}"
        )
    if image.size == 0:
        raise ValueError(f"image has shape {image.shape}, which is empty; pass at least one pixel")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise ValueError(
            f"image is {image.shape[1]}x{image.shape[0]}, past the limit of {MAX_PIXELS // 10**6} megapixels; "
            "shrink it, or pass it in parts"
        )
    return as_bytes(image)
