"""Which way up a Pillow image is."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile

from pedcore._progress import warn

SIDEWAYS = (5, 6, 7, 8)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def tagged_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation among the tags read so far. As in viewers, malformed tags count as none."""
    with suppress(Exception):  # Pillow's parser raises almost any type
        # A PNG's own method would decode all the pixels, in case there are tags behind them.
        if (orientation := Image.Image.getexif(image).get(ExifTags.Base.Orientation)) in _TURNS:
            return int(orientation)
    return 1


def turned(image: Image.Image, orientation: int) -> Image.Image:
    """Return `image`, which is stored in that EXIF orientation, upright."""
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def turned_view(pixels: NDArray[np.uint8], orientation: int) -> NDArray[np.uint8]:
    """Do as `turned` does, to an array and without a copy."""
    pixels = pixels.swapaxes(0, 1) if orientation in SIDEWAYS else pixels
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def upright(image: Image.Image) -> Image.Image:
    """Return a loaded image upright.

    Pillow hands a file's tags on to every image that is made from it, whether by `convert` or by `rotate`. Such a
    copy is turned only where the size in its tags shows that it still lies as the camera stored it.
    """
    orientation = tagged_orientation(image)
    if orientation == 1 or isinstance(image, ImageFile.ImageFile):
        return turned(image, orientation)
    with suppress(Exception):  # a tag is missing or malformed
        if (as_stored := _has_stored_shape(image, orientation)) is not None:
            return turned(image, orientation) if as_stored else image
    warn(
        "this PIL image is a copy with an EXIF orientation, which may have been applied already, so it is taken as "
        "it is; pass the image as it was opened, or ImageOps.exif_transpose of that"
    )
    return image


def _has_stored_shape(image: Image.Image, orientation: int) -> bool | None:
    tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
    stored = tags[ExifTags.Base.ExifImageWidth] / tags[ExifTags.Base.ExifImageHeight]
    same, swapped = (abs(image.width / image.height / shape - 1) < 0.02 for shape in (stored, 1 / stored))
    return same if orientation in SIDEWAYS and same != swapped else None
