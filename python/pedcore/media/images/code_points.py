"""Colours that a photo states without an ICC profile, as one: by the numbers of ITU-T H.273, or by a tag."""

from __future__ import annotations

import re
import struct
from contextlib import suppress

from PIL import ExifTags, Image, ImageCms

_HEADER_BYTES = 1 << 16
_LINEAR, _PQ = 8, 16
# The XYZ of red, green and blue under D50, for BT.2020 and Display P3.
_PRIMARIES = {
    9: ((0.67346, 0.27903, -0.00194), (0.16566, 0.67534, 0.02998), (0.12510, 0.04563, 0.79684)),
    12: ((0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)),
}
_ADOBE_RGB = (0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)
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


def is_adobe_rgb(source: Image.Image) -> bool:
    """Look for the tag by which a camera says so, in place of a profile."""
    with suppress(Exception):  # the tags are missing or malformed
        return bool(Image.Image.getexif(source).get_ifd(ExifTags.IFD.Interop).get(1) == "R03")
    return False


def profile_of(source: Image.Image) -> bytes:
    """Return the profile of a photo that is not yet decoded, or nothing where its colours hardly differ from sRGB."""
    if profile := source.info.get("icc_profile"):
        return bytes(profile)
    if stated := code_points(source):
        return numbered_profile(*stated)
    if is_adobe_rgb(source):
        return _profile(_ADOBE_RGB, (2.2, 1, 0, 1, 0))
    gamma = source.info.get("gamma", 0)  # a PNG's, of which the usual one is 0.45
    if gamma > 0.1 and abs(gamma - 0.45) > 0.02 and source.info.keys().isdisjoint({"srgb", "chromaticity"}):
        return _profile((), (1 / gamma, 1, 0, 1, 0))
    return b""


def numbered_profile(primaries: int, curve: int) -> bytes:
    """Return the profile for two numbers of ITU-T H.273, or nothing where they hardly differ from sRGB."""
    return _profile(_PRIMARIES.get(primaries, ()), _CURVES.get(curve, ()))


def _profile(primaries: tuple[tuple[float, ...], ...], curve: tuple[float, ...]) -> bytes:
    """Return sRGB's profile with these primaries and this curve, or nothing if there are neither."""
    if not (primaries or curve):
        return b""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # Some viewers go by a profile's name, and the time of making would tell equal runs apart.
    profile = bytearray(srgb.replace("sRGB".encode("utf-16-be"), "cICP".encode("utf-16-be")))
    struct.pack_into(">6H", profile, 24, 2000, 1, 1, 0, 0, 0)

    def put(tag: bytes, skip: int, values: tuple[float, ...]) -> None:
        (start,) = struct.unpack_from(">I", profile, profile.index(tag, 128) + 4)
        struct.pack_into(f">{len(values)}i", profile, start + skip, *(round(value * 65536) for value in values))

    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), primaries, strict=False):
        put(tag, 8, xyz)
    put(b"rTRC", 12, curve)  # which the three channels share
    return bytes(profile)
