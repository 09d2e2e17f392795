"""What a copy must keep of a photo to look like it. Nothing else is kept: no place, time or thumbnail."""

from __future__ import annotations

import io
import re
import struct
from contextlib import suppress
from typing import Any

from PIL import ExifTags, Image, ImageCms
from PIL.JpegImagePlugin import JpegImageFile, get_sampling
from PIL.PngImagePlugin import PngInfo

from pedcore.media.images.code_points import code_points, is_adobe_rgb, profile_of

_HDR_CURVES = (16, 18)  # PQ and HLG
_PROFILE_SPACES = {"L": b"GRAY", "RGB": b"RGB "}
# A panorama's projection and extent, as attributes or elements. Its heading and dates tell where and when it was taken.
_PANORAMA = re.compile(
    rb"GPano:(ProjectionType|UsePanoramaViewer|(?:CroppedArea|FullPano|Initial|PosePitch|PoseRoll)\w+)"
    rb"(?:\s*=\s*[\"']|>)\s*([\w.+-]+)"
)
_XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" %b/></rdf:RDF></x:xmpmeta>'
)


def like_source(copy: Image.Image, source: Image.Image, format: str) -> tuple[Image.Image, dict[str, Any]]:
    """Return `copy`, and the options that save it in Pillow's `format`, or as "video", to look like `source`."""
    options: dict[str, Any] = {}
    stated, profile = code_points(source), profile_of(source)
    if profile[16:20] == b"GRAY" and copy.mode == "RGB":  # a grey photo with coloured boxes
        copy = Image.merge("RGB", [in_srgb(band, profile).getchannel(0) for band in copy.split()])
    if profile[16:20] == _PROFILE_SPACES.get(copy.mode.removesuffix("A")):  # else it is for channels that are gone
        if format in ("BMP", "video") or (format == "WEBP" and copy.mode.startswith("L")):
            return in_srgb(copy, profile), options
        options["icc_profile"] = profile
    if format == "JPEG" and isinstance(source, JpegImageFile) and source.mode != "CMYK":
        # Compressed in the same way, what is not painted over hardly changes.
        options |= {"quality": -1, "qtables": list(source.quantization.values()), "subsampling": get_sampling(source)}
    if format == "JPEG" and is_adobe_rgb(source):
        options["exif"] = exif = Image.Exif()
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    fields = dict(_PANORAMA.findall(source.info.get("xmp") or b""))
    xmp = _XMP % b" ".join(b'GPano:%b="%b"' % field for field in fields.items()) if fields else b""
    if format == "PNG":
        options["pnginfo"] = chunks = _png_chunks(source.info, xmp)
        if stated and stated[1] in _HDR_CURVES:  # which a profile only comes near
            chunks.add(b"cICP", bytes([*stated, 0, 1]))
    elif xmp:
        options |= {"tiffinfo": {ExifTags.Base.XMLPacket: xmp}} if format == "TIFF" else {"xmp": xmp}
    return copy, options


def in_srgb(copy: Image.Image, profile: bytes) -> Image.Image:
    """Return a picture as its `profile` shows it, in RGB that needs none."""
    with suppress(ImageCms.PyCMSError):  # viewers pass over a malformed profile too
        colours = copy.convert(copy.mode.removesuffix("A"))
        shown = ImageCms.profileToProfile(
            colours, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
        if shown and copy.has_transparency_data:
            shown.putalpha(copy.getchannel("A"))
        return shown or copy
    return copy


def _png_chunks(info: dict[Any, Any], xmp: bytes) -> PngInfo:
    chunks = PngInfo()
    if "srgb" in info:
        chunks.add(b"sRGB", bytes([info["srgb"]]))
    if "gamma" in info:
        chunks.add(b"gAMA", struct.pack(">I", round(info["gamma"] * 100_000)))
    if "chromaticity" in info:
        chunks.add(b"cHRM", b"".join(struct.pack(">I", round(value * 100_000)) for value in info["chromaticity"]))
    if xmp:
        chunks.add_itxt("XML:com.adobe.xmp", xmp)
    return chunks
