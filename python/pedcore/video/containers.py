"""Whether a video file gave all that it holds.

OpenCV reports a cut or damaged file as a plain end, and its frame count cannot settle the matter: a whole file
states more frames than it plays if its sound runs on or an editor has trimmed it. So the container is asked.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_EBML, _SEGMENT, _CLUSTER = 0x1A45DFA3, 0x18538067, 0x1F43B675
_ROUNDING_SECONDS = 0.15
_ESTIMATE_SECONDS = 10.0


def container_of(prefix: bytes) -> str | None:
    """Return "avi", "mp4" (MOV too) or "matroska" (WebM too), if the first 16 bytes of a file are those of one."""
    if prefix.startswith(_EBML.to_bytes(4, "big")):
        return "matroska"
    if prefix.startswith(b"RIFF") and prefix[8:11] == b"AVI":
        return "avi"
    return "mp4" if prefix[4:8] in (b"ftyp", b"moov", b"wide", b"mdat") else None


def is_incomplete(path: Path | None, *, frames_missing: bool, played: float, stated: float) -> bool:
    """Tell whether a recording that has ended should have gone on.

    Parameters
    ----------
    path : Path or None
        The file, if it is on disk.
    frames_missing : bool
        Whether fewer frames were read than stated.
    played, stated : float
        Seconds read, and the stated frame count over the stated rate.
    """
    slack = min(_ESTIMATE_SECONDS, stated / 2)
    if path is not None:
        size = path.stat().st_size
        with path.open("rb") as file:
            head = file.read(16)
            if (container := container_of(head)) == "matroska":
                return _matroska_is_broken(file, size)
            if container == "avi":
                if int.from_bytes(head[4:8], "little") + 8 in range(size + 1, 2**32):
                    return True
                slack = _ROUNDING_SECONDS
            elif container == "mp4":
                if any(end > size for tag in (b"moov", b"moof", b"mdat") for _, end in _boxes(file, tag, 0, size)):
                    return True
                stated, slack = _mp4_seconds(file, size), _ROUNDING_SECONDS
    return frames_missing and played + slack < stated


def _boxes(file: IO[bytes], path: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield where the content of each MP4 box at `path`, such as ``moov/trak``, starts and ends."""
    wanted, _, rest = path.partition(b"/")
    while start + 8 <= end:
        file.seek(start)
        length, tag, long_length = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        header, length = (16, long_length) if length == 1 else (8, length)
        if length < header:
            return
        if tag == wanted:
            content = start + header, start + length
            yield from _boxes(file, rest, content[0], min(content[1], end)) if rest else [content]
        start += length


def _mp4_seconds(file: IO[bytes], size: int) -> float:
    """Return how long the first video track plays after its edits, or 0 if that is not stated."""

    def read(path: bytes, start: int, end: int) -> bytes:
        for content, _ in _boxes(file, path, start, end):
            file.seek(content)
            return file.read(36).ljust(36, b"\0")
        return bytes(36)

    movie = read(b"moov/mvhd", 0, size)  # the first byte of each header tells whether its times have 64 bits
    (ticks_per_second,) = struct.unpack_from(">20xI" if movie[0] else ">12xI", movie)
    for track in _boxes(file, b"moov/trak", 0, size):
        if read(b"mdia/hdlr", *track)[8:12] == b"vide" and ticks_per_second:
            header = read(b"tkhd", *track)
            (ticks,) = struct.unpack_from(">28xq" if header[0] else ">20xi", header)
            return float(ticks / ticks_per_second)
    return 0.0


def _matroska_is_broken(file: IO[bytes], size: int) -> bool:
    """Step over every block, and tell whether one is malformed or runs past the end of the file."""
    end = size
    file.seek(0)
    while file.tell() < end:
        (tag, tag_width), (length, length_width) = _variable_integer(file), _variable_integer(file)
        if tag_width > 4 or length_width > 8:
            return True
        unknown = (1 << 7 * length_width) - 1  # what a recorder writes that cannot go back to fill it in
        length &= unknown
        if length == unknown and tag in (_SEGMENT, _CLUSTER):
            continue
        if file.tell() + length > size:
            return True
        if tag == _SEGMENT:
            end = file.tell() + length
        elif tag != _CLUSTER:
            file.seek(length, 1)
    return False


def _variable_integer(file: IO[bytes]) -> tuple[int, int]:
    """Read a number whose leading zeros give its width, and return both. A width of 9 is invalid."""
    first = file.read(1) or b"\0"
    width = 9 - first[0].bit_length()
    return int.from_bytes(first + file.read(width - 1), "big"), width
