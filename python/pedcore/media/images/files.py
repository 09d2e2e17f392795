"""Photos as upright 8-bit arrays, however they were saved."""

from __future__ import annotations

import io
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
from PIL.ImageSequence import Iterator as Pages

from pedcore import _core
from pedcore._atomic import atomic_path
from pedcore._progress import warn
from pedcore.media.formats import PICTURE_SEQUENCES, RAW_SUFFIXES, VIDEO_PREFIX, VIDEO_SUFFIXES
from pedcore.media.images.orientation import SIDEWAYS, tagged_orientation, turned_view
from pedcore.media.images.picture import ArrayPicture, Picture
from pedcore.media.images.pil import from_pil, load, shared_memory, to_array
from pedcore.media.images.size_limit import check_size, own_size_limit

_FORMATS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".png": "PNG",
    ".webp": "WEBP",
    ".bmp": "BMP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
}
WRITABLE_SUFFIXES = frozenset(_FORMATS)
"""Lower-case suffixes that `write_image` takes."""

_PLUGINS = ("Jpeg", "Png", "Bmp", "Ppm", "Gif", "Tiff", "WebP", "Jpeg2K", "Avif")
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf")
_PNG_TAG_KEYWORDS = (b"exif\0", b"Raw profile type exif\0", b"XML:com.adobe.xmp\0")
_SUBFILE_TYPE, _DNG_VERSION = 254, 50706  # TIFF tags
_RAW = "it is a raw photo, or begins with a preview; export it as JPEG or PNG"


class FilePicture(Picture):
    """A photo's file, or its bytes, of which only the header is read at first.

    It keeps what it decodes, and holds no file open.
    """

    def __init__(self, path: str | os.PathLike[str] | bytes) -> None:
        self._path = path
        with open_photo(path) as image:
            self.size, self._orientation = _size_and_orientation(image)
            if _holds_more_pictures(image):
                warn(f"{_name(path)} holds several pictures, and only the first is searched")
        self._pixels: NDArray[np.uint8] | None = None
        self._planes: dict[tuple[int, int], _core.Image] = {}

    def pixels(self) -> NDArray[np.uint8]:
        if self._pixels is None:
            self._pixels = read_image(self._path)
        return self._pixels

    def profile(self) -> bytes:
        from pedcore.media.images.code_points import profile_of

        with open_photo(self._path) as image:
            return profile_of(image)

    def planes(self, least: tuple[int, int], threads: int = 1) -> _core.Image:
        planes = self._planes.get(least)
        if planes is None:
            planes = ArrayPicture(self._decode(least)).planes(least, threads)
            self._planes = {least: planes}
        return planes

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayPicture, (self.pixels(),)

    def _decode(self, least: tuple[int, int]) -> NDArray[np.uint8]:
        room = min(side // max(needed, 1) for side, needed in zip(self.size, least, strict=True))
        if self._pixels is not None and room < 2:
            return self._pixels
        with open_photo(self._path) as image:
            if _upright_size(image, self._orientation) != self.size:
                raise OSError("it changed while it was being read")
            if image.format in ("JPEG", "MPO"):
                return _shrunk_jpeg(image, room, self._orientation)
            return from_pil(image, packed=False)


def _shrunk_jpeg(image: Image.Image, most: int, orientation: int) -> NDArray[np.uint8]:
    """Decode at a half, a quarter or an eighth of the size, shrinking by no more than `most` times."""
    width, height = image.size
    drafted = image.draft(None, (width // most, height // most)) if most > 1 else None
    # A drafted size is rounded up. A last row or column that is mostly padding would shift every box.
    columns, rows = (round(side) for side in drafted[1][2:]) if drafted else image.size
    if image.mode in ("L", "RGB"):
        pixels, image.im = shared_memory(image)
        load(image)
    else:
        load(image)
        pixels = to_array(image, packed=False)
    return turned_view(pixels[:rows, :columns], orientation)


def read_image(path: str | os.PathLike[str] | bytes) -> NDArray[np.uint8]:
    """Read a photo, turned upright by its EXIF orientation.

    Parameters
    ----------
    path : path-like or bytes
        A file, or its content. The format is told from the content, not from the suffix.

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
    with open_photo(path) as image:
        return from_pil(image)


def write_image(
    path: str | os.PathLike[str], image: NDArray[np.uint8], like: str | os.PathLike[str] | None = None
) -> None:
    """Save an RGB or grey array, perhaps with alpha, whole or not at all, in the format of the path's suffix.

    If it was made from the photo `like`, it keeps that photo's colour profile and the other tags needed to show it.
    """
    if (format := _FORMATS.get(Path(path).suffix.lower())) is None:
        raise ValueError(f"{path}: a picture's name must end in one of {' '.join(sorted(WRITABLE_SUFFIXES))}")
    picture = Image.fromarray(image)
    options = {"PNG": {"compress_level": 3}, "TIFF": {}}.get(format, {"quality": 90})
    if format in ("JPEG", "BMP"):
        picture = _on_white(picture)
    if like is not None:
        from pedcore.media.images.display_tags import like_source

        with open_photo(like) as source:
            picture, kept = like_source(picture, source, format)
        options |= kept
    with atomic_path(path) as draft:
        picture.save(draft, format, **options)


def for_video(image: NDArray[np.uint8], like: str) -> NDArray[np.uint8]:
    """Return an array that was made from the photo `like` in sRGB and without alpha, as a video has no profile."""
    from pedcore.media.images.display_tags import like_source

    with open_photo(like) as source:
        return np.asarray(like_source(_on_white(Image.fromarray(image)), source, "video")[0])


def _on_white(image: Image.Image) -> Image.Image:
    """Return `image` without transparency. What was erased often lies under that, and must not come back."""
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def image_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """Return the ``(width, height)`` of what `read_image` would return, from the header where the format allows."""
    return size_and_orientation(path)[0]


def size_and_orientation(path: str | os.PathLike[str]) -> tuple[tuple[int, int], int]:
    """Return `image_size`, and the EXIF orientation by which `read_image` turns the photo."""
    with open_photo(path) as image:
        return _size_and_orientation(image)


def _size_and_orientation(image: Any) -> tuple[tuple[int, int], int]:
    if image.format == "PNG" and _has_tags_behind_pixels(image.fp):
        load(image)
    orientation = tagged_orientation(image)
    return _upright_size(image, orientation), orientation


def _is_preview(tiff: Any) -> bool:
    return bool(tiff.tag_v2.get(_SUBFILE_TYPE, 0) & 1)


def _holds_more_pictures(image: Image.Image) -> bool:
    """Look for an animation or further pages. The rest of a JPEG is previews, depth or another eye's view."""
    with suppress(Exception):  # damage behind the first picture
        if image.format != "MPO" and getattr(image, "is_animated", False):
            return image.format != "TIFF" or any(page.tell() and not _is_preview(page) for page in Pages(image))
    return False


def _upright_size(image: Image.Image, orientation: int) -> tuple[int, int]:
    # Pillow reports the upright size of a TIFF, and the stored size of the rest.
    return (image.height, image.width) if orientation in SIDEWAYS and image.format != "TIFF" else image.size


def _has_tags_behind_pixels(png: IO[bytes]) -> bool:
    start, behind = 8, False
    while png.seek(start) and len(head := png.read(32)) >= 8:
        length, kind = struct.unpack_from(">I4s", head)
        if behind and (kind == b"eXIf" or head[8:].startswith(_PNG_TAG_KEYWORDS)):
            return True
        start, behind = start + length + 12, behind or kind == b"IDAT"
    return False


def is_image(prefix: bytes) -> bool:
    """Tell whether the first 16 bytes of a file are those of a photo."""
    return prefix[4:11] in _HEIF_BRANDS or _pillow_reader(prefix) is not None


def _pillow_reader(prefix: bytes) -> Any:
    """Find Pillow's reader for a file that begins with `prefix`.

    `Image.open` would hand a PostScript file named ``.jpg`` to Ghostscript.
    """
    for plugin in _PLUGINS:
        import_module(f"PIL.{plugin}ImagePlugin")
        reader, accepts = Image.OPEN[plugin.upper().replace("2K", "2000")]
        if accepts is not None and accepts(prefix) is True:
            return reader
    return None


def _open(file: IO[bytes], suffix: str) -> Image.Image:
    if suffix in RAW_SUFFIXES:
        raise OSError(_RAW)
    prefix = file.read(64)
    file.seek(0)
    # AVIF shares HEIC's container, and may name its codec only among the further brands of the first box.
    if prefix[4:11] in _HEIF_BRANDS and b"avi" not in prefix[: int.from_bytes(prefix[:4], "big")]:
        try:
            from pillow_heif import HeifImageFile
        except ImportError:
            raise OSError("HEIC needs one more package: pip install pillow-heif") from None
        reader = HeifImageFile
    elif (reader := _pillow_reader(prefix)) is None or suffix in PICTURE_SEQUENCES:
        if suffix in VIDEO_SUFFIXES or VIDEO_PREFIX.match(prefix):
            raise OSError("it is a video; pass its path to Detector.stream")
        raise OSError("it is not in a known picture format" if prefix else "the file is empty")
    image: Image.Image = reader(file)
    if image.format == "TIFF" and (_is_preview(image) or _DNG_VERSION in image.getexif() or prefix[8:10] == b"CR"):
        raise OSError(_RAW)
    check_size(image.size)
    return image


def _name(path: str | os.PathLike[str] | bytes) -> str:
    return "image" if isinstance(path, bytes) else os.fspath(path)


@contextmanager
def open_photo(path: str | os.PathLike[str] | bytes) -> Iterator[Image.Image]:
    """Open a photo's file or its bytes, and name it in any error up to the end of the block."""
    with io.BytesIO(path) if isinstance(path, bytes) else Path(path).open("rb") as file, own_size_limit():
        try:
            yield _open(file, Path(_name(path)).suffix.lower())
        except MemoryError:
            raise
        except ValueError as error:
            raise ValueError(f"{_name(path)}: {error}") from error
        except Exception as error:  # damaged data surfaces from Pillow's parsers as almost any type
            raise OSError(f"{_name(path)}: cannot read this picture: {error}") from error
