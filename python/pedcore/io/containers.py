"""Whether a video file is as long as its container says. OpenCV reports a file cut short as a plain end."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import IO

_MATROSKA = b"\x1a\x45\xdf\xa3"


def is_cut_short(path: Path) -> bool:
    """Tell whether an AVI, MP4, MOV, Matroska or WebM file ends inside one of its top-level parts."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(8)
        if head.startswith(b"RIFF"):
            part_end = _riff_end
        elif head.startswith(_MATROSKA):
            part_end = _matroska_end
        elif head[4:] in (b"ftyp", b"moov", b"wide", b"mdat"):
            part_end = _box_end
        else:
            return False
        end: int | None = 0
        while end is not None and end + 16 <= size:
            file.seek(end)
            end = part_end(file)
    return end is not None and end > size


# Each returns where the part at the file's position ends, or None if that is left open or no part is there: cameras
# append data of their own.


def _riff_end(file: IO[bytes]) -> int | None:
    tag, length = struct.unpack("<4sI", file.read(8))
    return file.tell() + int(length) if tag == b"RIFF" and 0 < length < 0xFFFFFFFF else None


def _box_end(file: IO[bytes]) -> int | None:
    start = file.tell()
    length, tag, long_length = struct.unpack(">I4sQ", file.read(16))
    length = long_length if length == 1 else length
    known = tag in (b"ftyp", b"moov", b"moof", b"mdat", b"wide", b"free", b"skip", b"uuid", b"sidx", b"meta")
    return start + int(length) if known and length >= 8 else None


def _matroska_end(file: IO[bytes]) -> int | None:
    tag, first = struct.unpack("4sB", file.read(5))
    if tag not in (_MATROSKA, b"\x18\x53\x80\x67") or not first:
        return None
    width = 9 - first.bit_length()  # leading zeros give the length field's own length
    unknown = (1 << 7 * width) - 1
    length: int = int.from_bytes(bytes([first]) + file.read(width - 1), "big") & unknown
    return None if length == unknown else file.tell() + length
