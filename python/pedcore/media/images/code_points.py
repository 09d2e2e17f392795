"""Colours that a photo states by the numbers of ITU-T H.273 (cICP in PNG, NCLX in HEIC and AVIF), as an ICC profile."""

from __future__ import annotations

import re
import struct

from PIL import Image, ImageCms

_HEADER_BYTES = 1 << 16
_LINEAR, _PQ = 8, 16
# The XYZ of red, green and blue under D50, for BT.2020 and Display P3.
_PRIMARIES = {
    9: ((0.67346, 0.27903, -0.00194), (0.16566, 0.67534, 0.02998), (0.12510, 0.04563, 0.79684)),
    12: ((0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)),
}
# ICC's parametric curve (g, a, b, c, d). PQ's is a fit up to 260 cd/m². The others, HLG too, look right on sRGB's.
_CURVES = {_LINEAR: (1, 1, 0, 1, 0), _PQ: (4.2, 1.65, 0, 0, 0)}


def code_points(source: Image.Image) -> tuple[int, int] | None:
    """Return the primaries and the transfer curve of a photo that is open but not yet decoded, if it states them."""
    if nclx := source.info.get("nclx_profile"):
        return nclx["color_primaries"], nclx["transfer_characteristics"]
    if source.format not in ("PNG", "AVIF"):
        return None
    file = source.fp  # type: ignore[attr-defined]
    file.seek(0)  # Pillow passes neither on
    header = re.split(b"IDAT|mdat", file.read(_HEADER_BYTES))[0]
    stated = re.search(rb"(?s)\0\0\0\x04cICP(.)(.)", header) or re.search(rb"(?s)colrnclx\0(.)\0(.)", header)
    return (ord(stated[1]), ord(stated[2])) if stated else None


def profile_of(primaries: int, curve: int) -> bytes:
    """Return sRGB's profile with these primaries and this curve, or nothing where they hardly differ from its own."""
    if primaries not in _PRIMARIES and curve not in _CURVES:
        return b""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # Some viewers go by a profile's name, and the time of making would tell equal runs apart.
    profile = bytearray(srgb.replace("sRGB".encode("utf-16-be"), "cICP".encode("utf-16-be")))
    struct.pack_into(">6H", profile, 24, 2000, 1, 1, 0, 0, 0)

    def put(tag: bytes, skip: int, values: tuple[float, ...]) -> None:
        (start,) = struct.unpack_from(">I", profile, profile.index(tag, 128) + 4)
        struct.pack_into(f">{len(values)}i", profile, start + skip, *(round(value * 65536) for value in values))

    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), _PRIMARIES.get(primaries, ()), strict=False):
        put(tag, 8, xyz)
    if curve in _CURVES:
        put(b"rTRC", 12, _CURVES[curve])  # which the three channels share
    return bytes(profile)
