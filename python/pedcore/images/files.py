"""Photos as upright 8-bit arrays, however they were saved."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pedcore._atomic import atomic_path
from pedcore._checks import MAX_PIXELS
from pedcore.images import as_bytes

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif"}
)
"""Lower-case suffixes by which a file in a folder counts as a photo."""

WRITABLE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"})
"""Lower-case suffixes that `write_image` takes."""

_PLUGINS = ("Jpeg", "Png", "Bmp", "Ppm", "Gif", "Tiff", "WebP", "Jpeg2K", "Avif")
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf")
_ORIENTATION_TAG = 0x0112
_TURN_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PNG_TAG_KEYWORDS = (b"exif\0", b"Raw profile type exif\0", b"XML:com.adobe.xmp\0")
_STRIP_PIXELS = 1 << 16


def read_image(path: str | os.PathLike[str]) -> NDArray[np.uint8]:
    """Read a photo, turned upright by its EXIF orientation.

    Parameters
    ----------
    path : path-like
        The format is told from the content, not from the suffix.

    Returns
    -------
    image : (H, W, 3) or (H, W) ndarray of uint8
        RGB or grey. Transparency is ignored.

    Raises
    ------
    OSError
        If the file is missing, truncated or not a picture. The message names it.
    ValueError
        If it has more than 250 megapixels.
    """
    with _opened(path) as image:
        return from_pil(image)


def write_image(path: str | os.PathLike[str], image: NDArray[np.uint8]) -> None:
    """Save an RGB or grey array, whole or not at all, in the format of the path's suffix."""
    suffix = Path(path).suffix.lower()
    if suffix not in WRITABLE_SUFFIXES:
        raise ValueError(f"{path}: a picture's name must end in one of {' '.join(sorted(WRITABLE_SUFFIXES))}")
    quality = {".png": {"compress_level": 3}, ".tif": {}, ".tiff": {}}.get(suffix, {"quality": 90})
    with atomic_path(path) as draft:
        Image.fromarray(image).save(draft, None, **quality)


def image_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """Return the ``(width, height)`` of what `read_image` would return, from the header where the format allows."""
    return size_and_orientation(path)[0]


def size_and_orientation(path: str | os.PathLike[str]) -> tuple[tuple[int, int], int]:
    """Return `image_size`, and the EXIF orientation by which `read_image` turns the photo."""
    with _opened(path) as image:
        # A PNG's own method decodes all the pixels, in case there are tags behind them.
        header_will_do = image.format == "PNG" and not _has_tags_behind_pixels(path)
        orientation = (Image.Image.getexif(image) if header_will_do else image.getexif()).get(_ORIENTATION_TAG, 1)
        # Pillow reports the upright size of a TIFF, and the stored size of the rest.
        sideways = image.format != "TIFF" and orientation in (5, 6, 7, 8)
        return (image.height, image.width) if sideways else image.size, orientation


def _has_tags_behind_pixels(png: str | os.PathLike[str]) -> bool:
    with Path(png).open("rb") as file:
        start, behind = 8, False
        while file.seek(start) and len(head := file.read(32)) >= 8:
            length, kind = struct.unpack_from(">I4s", head)
            if behind and (kind == b"eXIf" or head[8:].startswith(_PNG_TAG_KEYWORDS)):
                return True
            start, behind = start + length + 12, behind or kind == b"IDAT"
    return False


def is_image(prefix: bytes) -> bool:
    """Tell whether the first 16 bytes of a file are those of a photo."""
    return prefix[4:11] in _HEIF_BRANDS or _pillow_reader(prefix) is not None


def from_pil(image: Image.Image) -> NDArray[np.uint8]:
    """Convert a Pillow image of any mode to an upright RGB or grey array of uint8, leaving it unchanged."""
    _check_size(image)
    try:
        image.load()
    except OSError as error:
        if name := getattr(image, "filename", None):
            raise OSError(f"{name}: cannot read this picture: {error}") from error
        raise
    turn = _TURN_UPRIGHT.get(image.getexif().get(_ORIENTATION_TAG, 1))
    if turn is not None:
        image = image.transpose(turn)
    if image.mode.startswith(("I", "F")):
        return _narrow(np.asarray(image), image.mode)
    if image.mode in ("P", "PA", "RGBa"):
        image = image.convert("RGBA")
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    width, height = image.size
    pixels = np.empty((height, width) if mode == "L" else (height, width, 3), np.uint8)
    # In strips that fit the cache, since Pillow's export holds two more copies of whatever it is given.
    rows = max(1, _STRIP_PIXELS // max(1, width))
    for top in range(0, height if width else 0, rows):
        strip = image if rows >= height else image.crop((0, top, width, min(height, top + rows)))
        pixels[top : top + rows] = np.asarray(strip if strip.mode == mode else strip.convert(mode))
    return pixels


def _narrow(grey: NDArray[Any], mode: str) -> NDArray[np.uint8]:
    """Bring deep grey to 8 bits. Modes I and F state no range, so their values have to."""
    low, high = grey.min(initial=0), grey.max(initial=0)
    if not (low >= 0 and high <= (255 if mode == "F" else 65535)):
        raise ValueError(f"a picture of mode {mode} has values from {low} to {high}; convert it to 8 or 16 bits")
    if mode == "F":
        grey = np.rint(grey * 255 if high <= 1 else grey)
    return as_bytes(grey.astype(np.uint16, copy=False))


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(
            f"the picture has {image.width} x {image.height} pixels, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels; shrink it or cut it into parts"
        )


def _pillow_reader(prefix: bytes) -> Any:
    """Find Pillow's reader for a file that begins with `prefix`.

    `Image.open` refuses photos well under our limit unless its own is lifted for the whole process. It would also
    hand a PostScript file named ``.jpg`` to Ghostscript.
    """
    for plugin in _PLUGINS:
        with suppress(ImportError, KeyError):  # older Pillow has no AVIF
            import_module(f"PIL.{plugin}ImagePlugin")
            reader, accepts = Image.OPEN[plugin.upper().replace("2K", "2000")]
            if accepts is not None and accepts(prefix) is True:
                return reader
    return None


def _open(file: IO[bytes]) -> Image.Image:
    prefix = file.read(16)
    file.seek(0)
    if prefix[4:11] in _HEIF_BRANDS:
        try:
            from pillow_heif import HeifImageFile
        except ImportError:
            raise OSError("HEIC needs one more package: pip install pillow-heif") from None
        reader = HeifImageFile
    elif (reader := _pillow_reader(prefix)) is None:
        raise OSError("it is not in a known picture format" if prefix else "the file is empty")
    image: Image.Image = reader(file)
    _check_size(image)
    if image.format == "TIFF":
        # Pillow applies its own limit again when it allocates for a TIFF.
        tags = image.getexif()
        image.im = Image.new(image.mode, (tags[256], tags[257]), None).im
    return image


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[Image.Image]:
    """Open a photo, and name it in any error up to the end of the block."""
    with Path(path).open("rb") as file:
        try:
            yield _open(file)
        except MemoryError:
            raise
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
        except Exception as error:  # damaged data surfaces from Pillow's parsers as almost any type
            raise OSError(f"{path}: cannot read this picture: {error}") from error
