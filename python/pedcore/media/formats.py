"""How photos and videos are known: by their suffixes, and by their first bytes."""

import re
from collections.abc import Iterable
from pathlib import Path

from pedcore._progress import warn
from pedcore._text import counted

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif"}
)
"""Lower-case suffixes by which a file in a folder counts as a photo."""

VIDEO_SUFFIXES = frozenset(
    {".avi", ".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".asf"}
    | {".flv", ".ogv", ".mjpg", ".mjpeg", ".h264", ".h265", ".264", ".265", ".hevc", ".m2v", ".ivf", ".y4m", ".dav"}
    | {".mxf", ".vob", ".dv", ".3g2", ".f4v", ".m2t", ".rm", ".rmvb"}
)
"""Lower-case suffixes by which a file in a folder counts as a video."""

PICTURE_SEQUENCES = frozenset({".mjpg", ".mjpeg"})  # videos that begin as a photo does
PLAYLISTS = frozenset({".m3u8", ".mpd"})  # of HLS and DASH

RAW_SUFFIXES = frozenset(
    {".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".srf", ".raf", ".orf", ".rw2", ".rwl", ".pef"}
    | {".srw", ".x3f", ".3fr", ".fff", ".iiq", ".erf", ".kdc", ".dcr", ".mos", ".mrw", ".gpr"}
)
UNREAD_SUFFIXES = frozenset(
    RAW_SUFFIXES
    | {".jxl", ".jxr", ".wdp", ".j2k", ".jpf", ".jpx", ".psd", ".xcf", ".exr", ".hdr", ".tga", ".qoi", ".pcx", ".apng"}
    | {".raw", ".mef", ".psb", ".bpg", ".jls", ".dds", ".sgi", ".pam", ".pfm", ".dib", ".jif", ".heics", ".avifs"}
    | {".braw", ".r3d", ".crm", ".insv", ".insp", ".360", ".divx", ".qt", ".tod", ".wtv", ".ogm", ".nut", ".m1v"}
    | {".mpe", ".m2p", ".mod", ".amv", ".h263", ".h266", ".266", ".vvc", ".av1", ".obu", ".yuv", ".g64", ".g64x"}
)
"""Suffixes of pictures and videos that are left out of a folder, with a warning."""

VIDEO_PREFIX = re.compile(rb"\x1a\x45\xdf\xa3|RIFF....AVI|....(ftyp|moov|wide|mdat)", re.DOTALL)  # Matroska, AVI, MP4


def warn_of_unread(paths: Iterable[Path]) -> None:
    """Count the pictures and videos among a folder's files that have one of `UNREAD_SUFFIXES`."""
    if unread := [path for path in dict.fromkeys(paths) if path.suffix.lower() in UNREAD_SUFFIXES]:
        warn(f"left out {counted(len(unread), 'file')} of a format that pedcore does not read, such as {unread[0]}")
