"""What a user names as input, resolved to photos, videos and cameras in a fixed order."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pedcore._checks import flag, number
from pedcore._listing import CLUTTER, natural_key, walk
from pedcore._progress import warn
from pedcore._text import counted
from pedcore.media.addresses import without_secrets
from pedcore.media.formats import (
    IMAGE_SUFFIXES,
    PICTURE_SEQUENCES,
    PLAYLISTS,
    RAW_SUFFIXES,
    VIDEO_PREFIX,
    VIDEO_SUFFIXES,
    warn_of_unread,
)
from pedcore.media.images.files import is_image

WRITABLE_VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".mkv", ".webm", ".avi"})

Kind = Literal["photo", "video", "live"]

_MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_MISTYPED_ADDRESS = re.compile(r"[\s\"']*[\w+.-]{2,}:(/|.*@)")  # two letters at least, unlike a drive


class Source(NamedTuple):
    """One photo, video file, camera or stream."""

    kind: Kind
    location: str
    """What to open: a path, an address or a camera's number."""
    name: str
    """What results and messages call it. Never holds a password."""
    insecure: bool = False
    """Whether any certificate is accepted."""
    fps: float | None = None
    """The real number of frames a second, in place of a recording's time stamps."""

    @property
    def suffix(self) -> str:
        return Path(self.name.partition("?")[0] if self.kind == "live" else self.name).suffix.lower()

    @property
    def is_download(self) -> bool:
        """Whether it is the address of a video file. What an RTSP camera calls "11.264" is none."""
        return self.name.lower().startswith(("http", "ftp", "file:")) and self.suffix in VIDEO_SUFFIXES


def find_sources(
    specs: Iterable[str | int | os.PathLike[str]], *, insecure: bool = False, fps: float | None = None
) -> list[Source]:
    """Resolve files, folders, glob patterns, camera numbers and stream addresses.

    A file that is named twice is listed once. One that is missing is listed, and fails when it is read.

    Raises
    ------
    FileNotFoundError
        If a folder or pattern holds no photo or video.
    ValueError
        If a live source is not the only one, or its address is mistyped.
    """
    insecure, fps = flag("insecure", insecure), checked_fps(fps)
    found: dict[str, Source] = {}
    for spec in specs:
        for source in _resolve(spec):
            found.setdefault(source.location if source.kind == "live" else str(Path(source.name).absolute()), source)
    for source in found.values():
        if source.kind == "live" and len(found) > 1:
            raise ValueError(f"{source.name} may never end, so it must be the only source; start a run for each")
    return [source._replace(insecure=insecure, fps=fps) for source in found.values()]


def checked_fps(fps: float | None) -> float | None:
    """Refuse a rate that no camera has. The slowest takes about one picture in ten days."""
    return None if fps is None else number("fps", fps, 1e-6, 10_000)


def without_thumbnails(sources: list[Source]) -> list[Source]:
    """Leave out the photos among videos, with a warning: they are a recorder's previews, and no frames."""
    videos, photos = [s for s in sources if s.kind != "photo"], [s for s in sources if s.kind == "photo"]
    if videos and photos:
        warn(f"left out {counted(len(photos), 'photo')} among the videos, such as {photos[0].name}")
    return videos or photos


def _resolve(spec: str | int | os.PathLike[str]) -> list[Source]:
    text = str(spec) if isinstance(spec, int) else os.fspath(spec)
    if not text:
        raise ValueError("source is an empty string; pass a photo, folder, video, camera number or address")
    path = Path(text)
    exists = os.path.lexists(text)
    if isinstance(spec, int) or (isinstance(spec, str) and text.isdecimal() and not exists):
        return [Source("live", text, f"camera {text}")]
    if _ADDRESS.match(text):
        return [Source("live", text, without_secrets(text))]
    if path.is_dir():
        paths = _media_in([path])
    elif not exists and any(wildcard in text for wildcard in "*?["):
        import glob

        matches = sorted(map(Path, glob.glob(text, recursive=True)), key=natural_key)  # noqa: PTH207 (may be absolute)
        paths = _media_in(match for match in matches if CLUTTER.isdisjoint(match.parts))
    else:
        paths = [path]
    if not exists and paths in ([], [path]) and _MISTYPED_ADDRESS.match(text):
        raise ValueError(  # without the text, which may hold a password
            "a source is no file, and looks like a mistyped address; "
            "pass an address as a string, like rtsp://user:password@host/path"
        )
    if not paths:
        raise FileNotFoundError(errno.ENOENT, "No photos or videos found", text)
    return [file_source(file) for file in paths]


def _media_in(paths: Iterable[Path]) -> list[Path]:
    """List what is worth opening. That includes a folder that cannot be listed, so that it fails as one bad file."""
    media, others = [], []
    for found in (found for path in paths for found in (walk(path) if path.is_dir() else [path])):
        if isinstance(found, OSError):
            media.append(Path(found.filename))
        elif found.suffix.lower() in _MEDIA_SUFFIXES or (not found.suffix and _sniff(found)):
            media.append(found)
        else:
            others.append(found)
    warn_of_unread(others)
    return media


def file_source(path: Path, fps: float | None = None) -> Source:
    """Tell whether one file is a photo, a video or a camera."""
    suffix, name = path.suffix.lower(), path.as_posix()
    if suffix in IMAGE_SUFFIXES | RAW_SUFFIXES | PICTURE_SEQUENCES:
        return Source("video" if suffix in PICTURE_SEQUENCES else "photo", name, name, fps=fps)
    return Source(_sniff(path) or ("video" if suffix in VIDEO_SUFFIXES | PLAYLISTS else "photo"), name, name, fps=fps)


def _sniff(path: Path) -> Kind | None:
    """Tell a file's kind from its first bytes. One that cannot be read has its say when it is opened in earnest."""
    with suppress(OSError):
        if path.is_char_device():
            return "live"
        if path.is_file():
            with path.open("rb") as file:
                prefix = file.read(16)
            return "photo" if is_image(prefix) else "video" if VIDEO_PREFIX.match(prefix) else None
    return None
