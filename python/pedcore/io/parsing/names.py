"""Which image or frame a name stands for, given that tools write paths from different folders and systems."""

from __future__ import annotations

import functools
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

from pedcore.media.formats import IMAGE_SUFFIXES

# Eight digits alone are more likely a date.
_UPLOAD_HASH = re.compile(r"^(?:[0-9a-f]{8}__|(?!(?:19|20)[0-9]{6})[0-9a-f]{8}-)+")
_COUNTED_FROM_ZERO = re.compile(r"(?:(.*)_)?frame_([0-9]{6,9})")
_NUMBERED = re.compile(r"(.*?)[ _.-]?([0-9]{1,9})")


def normal_name(name: str) -> str:
    """Return a path with forward slashes and composed accents (macOS stores them decomposed)."""
    return posixpath.normpath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/"))


def caseless_name(name: str) -> str:
    """Return `normal_name` without letter case, and with plain spaces for those that do not break."""
    return normal_name(name).casefold().replace("\N{NO-BREAK SPACE}", " ").replace("\N{NARROW NO-BREAK SPACE}", " ")


def without_suffix(name: str) -> str:
    """Take off an image suffix, which changes when a data set is converted."""
    stem, suffix = posixpath.splitext(name)
    return stem if suffix.lower() in IMAGE_SUFFIXES else name


def bare_name(name: str) -> str:
    """Return `caseless_name` without an image suffix."""
    return without_suffix(caseless_name(name))


def uploaded_name(file: str) -> str:
    """Return what a file was called before Label Studio put a hash or its address in front of it."""
    return _UPLOAD_HASH.sub("", unquote(file).rpartition("/")[2])


def frame_name(video: str, frame: int) -> str:
    """Name a 0-based frame as CVAT does, after the name of its video if there is one."""
    return f"{video}_frame_{frame:06d}" if video else f"frame_{frame:06d}"


def _parse(pattern: re.Pattern[str], name: str) -> tuple[str, int] | None:
    folder, file = posixpath.split(without_suffix(normal_name(name)))
    match = pattern.fullmatch(uploaded_name(file))
    return (posixpath.join(folder, match[1] or ""), int(match[2])) if match else None


def named_frame(name: str) -> tuple[str, int] | None:
    """Undo `frame_name`, and keep any folder in front of the video's name. Any other name gives None."""
    return _parse(_COUNTED_FROM_ZERO, name) if "frame_" in name else None


def numbered_frames(names: Sequence[str]) -> list[tuple[str, int] | None]:
    """Return the video and 0-based frame of names that end in a number.

    Ultralytics, FFmpeg and ``pedcore detect`` count from 1. So do these, unless one is 0 or they are `frame_name`'s.
    """
    parsed = [_parse(_NUMBERED, name) for name in names]
    first = int(all(pair is None or pair[1] for pair in parsed))
    return [
        named_frame(name) or (pair and (pair[0], pair[1] - first)) for name, pair in zip(names, parsed, strict=True)
    ]


def _tails(name: str) -> list[str]:
    """List a/b/c, b/c, c."""
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


class NameIndex:
    """Finds an image by its name, by the end of its path, or by a longer path that ends in its name.

    Letter case, and then the suffix, are disregarded only where nothing matches with them.
    """

    def __init__(self, names: Sequence[str], paths: Sequence[Path | None]) -> None:
        self._names, self._paths = names, paths
        self._tables = functools.cache(self._index)

    def _index(self, spell: Callable[[str], str]) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        """Return the positions by name, and by each tail of the path, under one way of spelling them."""
        by_name, by_tail = defaultdict(list), defaultdict(list)
        for position, (name, path) in enumerate(zip(self._names, self._paths, strict=True)):
            by_name[spell(name)].append(position)
            for tail in _tails(spell(str(path.absolute()) if path else name)):
                by_tail[tail].append(position)
        return by_name, by_tail

    def matches(self, name: str) -> list[int]:
        """Return the positions of all the images that `name` fits best."""
        for spell in (normal_name, caseless_name, bare_name):
            by_name, by_tail = self._tables(spell)
            spelled = spell(name)
            if found := by_name.get(spelled) or by_tail.get(spelled):
                return found
            for tail in _tails(spelled):
                if tail in by_name:
                    return by_name[tail]
        return []

    def find(self, name: str) -> int:
        """Return the position of the one image that `name` fits, or raise a ValueError that says why there is none."""
        found = self.matches(name)
        if not found:
            example = f" (its images have names like {self._names[0]!r})" if self._names else ""
            raise ValueError(f"the data set has no image {name!r}{example}")
        if len(found) > 1:
            first, second = (self._names[position] for position in found[:2])
            raise ValueError(f"{name!r} could be {first!r} or {second!r}; give its folder too")
        return found[0]
