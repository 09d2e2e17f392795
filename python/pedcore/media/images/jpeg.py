"""JPEG files whose picture is whole, but is followed by something other than its end marker."""

from __future__ import annotations

import io
import re

from PIL.JpegImagePlugin import JpegImageFile

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # but not a stuffed byte, a restart or padding
_END, _SCAN, _PROGRESSIVE = b"\xff\xd9", b"\xff\xda", b"\xff\xc2"
_BETWEEN_SCANS = (_SCAN, b"\xff\xc4", b"\xff\xdd")
# More coded data, wherever a decoder might look for it: at once, or behind any restart marker.
_FILLER = b"".join(b"\x55" * 16 + bytes([0xFF, restart]) for restart in range(0xD0, 0xD8)) + b"\x55" * 16


def with_end_marker(data: bytes) -> bytes | None:
    """Return `data` up to the end of its scans, and the marker. Return None if part of the picture is missing."""
    at, scanned, unfinished = 2, False, None  # the last are the components that a progressive file has yet to refine
    while marker := _MARKER.search(data, at):
        if scanned and not (unfinished is not None and marker[0] in _BETWEEN_SCANS):
            break
        at = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2], "big")
        header = data[marker.end() : at]
        if marker[0] == _PROGRESSIVE:
            unfinished = set(header[8::3])
        elif marker[0] == _SCAN:
            scanned = True
            if unfinished and len(header) == 8 and header[6] == 63 and header[7] & 15 == 0:  # up to the last bit
                unfinished.discard(header[3])
    if not scanned or unfinished:
        return None
    scans = (data[: marker.start()] if marker else data).rstrip(b"\xff")  # padding would make a marker of the filler
    # A decoder makes up what is missing without a word. If nothing is, further data changes nothing.
    plain, filled = (JpegImageFile(io.BytesIO(scans + end)).tobytes() for end in (_END, _FILLER + _END))
    return scans + _END if plain == filled else None
