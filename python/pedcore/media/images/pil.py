"""Gets the pixels out of a Pillow image: whole, upright, and scaled from all their bits."""

from __future__ import annotations

import io
import struct
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile

from pedcore.media.images.depth import as_bytes
from pedcore.media.images.jpeg import with_end_marker
from pedcore.media.images.orientation import upright
from pedcore.media.images.size_limit import check_size

_STRIP_PIXELS = 1 << 16
_BLOCK_BYTES = 1 << 20  # The JPEG decoder slows down near the end of each block that it is fed.


def from_pil(image: Image.Image, *, packed: bool = True) -> NDArray[np.uint8]:
    """Convert an image of any mode to an upright RGB or grey array of uint8, leaving it unchanged.

    Unless `packed`, the result may be a view with four bytes from pixel to pixel, which is quicker to make.
    """
    check_size(image.size)
    try:
        if _has_16_bit_colour(image):
            return as_bytes(_decode_16_bit_colour(image), "the picture")
        load(image)
    except OSError as error:
        if name := getattr(image, "filename", None):
            raise OSError(f"{name}: cannot read this picture: {error}") from error
        raise
    return to_array(upright(image), packed=packed)


def load(image: Any) -> None:
    """Decode `image`. A file that ends early raises, even if the program has set ``LOAD_TRUNCATED_IMAGES``."""
    if not (isinstance(image, ImageFile.ImageFile) and image.tile):
        image.load()
        return
    file: Any = image
    if image.format == "TIFF" and image.tell() == 0:
        # Pillow applies its own limit on size again when it allocates for a TIFF.
        stored = file.tag_v2[ExifTags.Base.ImageWidth], file.tag_v2[ExifTags.Base.ImageLength]
        image.im = Image.new(image.mode, stored, None).im
    if image.format == "JPEG2000" and ImageFile.LOAD_TRUNCATED_IMAGES:
        # Its decoder does its own reading. Look for the end marker behind the start of the data.
        file.fp.seek(0)
        if b"\xff\xd9" not in file.fp.read().partition(b"\xff\x93")[2]:
            raise OSError("image file is truncated")
    read_chunks = file.load_read if image.format == "PNG" else None
    is_jpeg, tile = image.format in ("JPEG", "MPO"), image.tile[0]
    blocks: list[bytes] = []

    def read(count: int) -> bytes:
        try:
            data: bytes = (read_chunks or file.fp.read)(count)
        except (IndexError, struct.error):
            data = b""
        if not data:
            raise OSError("image file is truncated")
        if is_jpeg:
            blocks.append(data)
        return data

    # Pillow's setting belongs to the whole process, and other threads may count on it. Its hook belongs to one image.
    file.load_read, file.decodermaxblock = read, _BLOCK_BYTES
    try:
        image.load()
    except OSError:
        if not is_jpeg or (mended := with_end_marker(b"".join(blocks))) is None:
            raise
        opened, file.fp = file.fp, io.BytesIO(mended)
        file.tile = [tile._replace(offset=0)]
        image.load()
        file.fp = opened
    finally:
        del file.load_read


def to_array(image: Image.Image, *, packed: bool) -> NDArray[np.uint8]:
    """Convert a loaded image as `from_pil` does, but as it lies."""
    if image.mode.startswith(("I", "F")):
        return as_bytes(np.asarray(image), "the picture")
    if image.mode in ("P", "PA", "RGBa"):
        image = image.convert("RGBA")
    elif image.mode == "CMYK" and (profile := image.info.get("icc_profile")):  # inks mean little without it
        from pedcore.media.images.display_tags import in_srgb

        image = in_srgb(image, profile)
    width, height = image.size
    if not packed and image.mode in ("L", "RGB", "RGBA", "RGBX") and width and height:
        pixels, memory = shared_memory(image)
        memory.paste(image.im, (0, 0, width, height))
        return pixels
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    pixels = np.empty((height, width) if mode == "L" else (height, width, 3), np.uint8)
    # In strips that fit the cache, since Pillow's export holds two more copies of whatever it is given.
    rows = max(1, _STRIP_PIXELS // max(1, width))
    for top in range(0, height if width else 0, rows):
        strip = image if rows >= height else image.crop((0, top, width, min(height, top + rows)))
        pixels[top : top + rows] = np.asarray(strip if strip.mode == mode else strip.convert(mode))
    return pixels


def shared_memory(image: Image.Image) -> tuple[NDArray[np.uint8], Any]:
    """Return room for a grey or RGB image's pixels, both as an array and as Pillow's own storage."""
    room = np.empty((image.height, image.width, 1 if image.mode == "L" else 4), np.uint8)
    # Image.frombuffer makes the same call, but copies where the mode is RGB.
    memory = Image.core.map_buffer(room, image.size, "raw", 0, (image.mode, 0, 1))  # type: ignore[attr-defined]
    return room[..., 0] if image.mode == "L" else room[..., :3], memory


def _has_16_bit_colour(image: Any) -> bool:
    """Tell whether `image` is still to be decoded from 16-bit colour, of which Pillow keeps only the high bytes."""
    if image.mode not in ("RGB", "RGBA") or not getattr(image, "tile", None) or image.fp is None or image.tell():
        return False
    if image.format == "TIFF":
        return bool(image.tag_v2[ExifTags.Base.BitsPerSample][0] == 16)
    tile = image.tile[0]
    return ";16" in tile.args if image.format == "PNG" else (tile.codec_name, tile.args) == ("ppm", ("RGB", 65535))


def _decode_16_bit_colour(image: Any) -> NDArray[np.uint16]:
    """Decode twice, the second time with the byte order reversed, so that Pillow keeps the low bytes."""
    halves = []
    for low in (False, True):
        image.fp.seek(0)
        half = type(image)(image.fp)
        half.tile = [_tile_of_bytes(half, tile, low) for tile in half.tile]
        load(half)
        halves.append(to_array(upright(half), packed=False))
    if image.tile[0].args == "LA;16B":
        halves = [halves[0][..., 0], halves[0][..., 1]]
    # For these Pillow picks the byte order itself, so both halves are the high bytes.
    in_planes = image.tile[0].codec_name == "libtiff" and image.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2
    if in_planes and np.ptp(np.percentile(halves[0][::4, ::4], (1, 99))) < 32:
        raise OSError("its colours are in compressed planes that use few of their 16 bits; save it interleaved")
    values = halves[0].astype(np.uint16)
    values <<= 8
    values |= halves[1]
    return values


def _tile_of_bytes(image: Any, tile: Any, low: bool) -> Any:
    """Change one of Pillow's instructions for decoding, so that it keeps each value's high or `low` byte."""
    if tile.args == "LA;16B":
        return tile._replace(args="RGBA")  # The grey's two bytes arrive as red and green.
    big_endian = image.format != "TIFF" or image.tag_v2.prefix == b"MM"
    if tile.codec_name == "libtiff":
        big_endian = sys.byteorder == "big"
    layout, *rest = tile.args if image.format == "TIFF" else (image.mode,)
    layout = f"{layout.partition(';')[0].upper()};16{'B' if big_endian != low else 'L'}"
    return tile._replace(codec_name="raw" if tile.codec_name == "ppm" else tile.codec_name, args=(layout, *rest))
