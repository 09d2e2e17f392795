"""Keeps a 360° video one, by version 1 of Google's Spherical Video metadata. PyAV can read that, but not write it."""

from __future__ import annotations

import os
import struct
from pathlib import Path
from typing import BinaryIO

from pedcore._progress import warn
from pedcore.media.video.ffmpeg import SideDataContainer, av

_UUID = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
_EQUIRECTANGULAR = 0
_STEREO_MODES = {1: "left-right", 2: "top-bottom"}  # by FFmpeg's numbers


def spherical_xml(frame: av.VideoFrame, name: str) -> str:
    """Return the metadata for a copy of the video `name`, or nothing if it is flat. Its compass heading is left out."""
    side_data = SideDataContainer(frame)  # type: ignore[call-arg]
    kinds = {
        key: struct.unpack_from("i", bytes(data))[0]
        for key in ("SPHERICAL", "STEREO3D")
        if (data := side_data.get(key))
    }
    if "SPHERICAL" not in kinds:
        return ""
    if kinds["SPHERICAL"] != _EQUIRECTANGULAR:
        warn(f"{name} is not a whole equirectangular sphere, so its copy loses the projection")
        return ""
    fields = {
        "Spherical": "true",
        "Stitched": "true",
        "StitchingSoftware": "pedcore",
        "ProjectionType": "equirectangular",
        "StereoMode": _STEREO_MODES.get(kinds.get("STEREO3D", 0), "mono"),
    }
    return (
        '<?xml version="1.0"?><rdf:SphericalVideo xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
        'xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">'
        + "".join(f"<GSpherical:{key}>{value}</GSpherical:{key}>" for key, value in fields.items())
        + "</rdf:SphericalVideo>"
    )


def add_to_mp4(path: Path, xml: str) -> None:
    """Put `xml` in the first track of an MP4 whose index comes last, so that no sample moves."""
    box = struct.pack(">I4s", 24 + len(xml), b"uuid") + _UUID + xml.encode()
    with path.open("r+b") as file:
        parents = [_enter(file, kind) for kind in (b"moov", b"trak")]
        file.seek(end := sum(parents[-1]))
        rest = file.read()
        file.seek(end)
        file.write(box + rest)
        for start, size in parents:
            file.seek(start)
            file.write(struct.pack(">I", size + len(box)))


def _enter(file: BinaryIO, wanted: bytes) -> tuple[int, int]:
    """Move to the contents of the next box of a kind, and return its start and size."""
    while True:
        size, kind = struct.unpack(">I4s", file.read(8))
        if kind == wanted:
            return file.tell() - 8, size
        file.seek(struct.unpack(">Q", file.read(8))[0] - 16 if size == 1 else size - 8, os.SEEK_CUR)
