"""Which image a file means by a name, given that tools write paths from different folders and systems."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

from pedcore.media.images.files import IMAGE_SUFFIXES

# Eight digits alone are more likely a date.
_UPLOAD_HASH = re.compile(r"^(?:[0-9a-f]{8}__|(?!(?:19|20)[0-9]{6})[0-9a-f]{8}-)+")


def normal_name(name: str) -> str:
    """Return a path with forward slashes and composed accents (macOS stores them decomposed)."""
    return posixpath.normpath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/"))


def caseless_name(name: str) -> str:
    """Return `normal_name` without letter case."""
    return normal_name(name).casefold()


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


def _tails(name: str) -> list[str]:
    """List a/b/c, b/c, c."""
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


class _Spelling:
    """The names and paths under one way of spelling them."""

    def __init__(self, spell: Callable[[str], str], names: Sequence[str], paths: Sequence[Path | None]) -> None:
        self.spell = spell
        self.by_name: dict[str, list[int]] = defaultdict(list)
        self.by_tail: dict[str, list[int]] = defaultdict(list)
        for position, (name, path) in enumerate(zip(names, paths, strict=True)):
            self.by_name[spell(name)].append(position)
            for tail in _tails(spell(str(path.absolute()) if path else name)):
                self.by_tail[tail].append(position)

    def matches(self, name: str) -> list[int]:
        name = self.spell(name)
        found = self.by_name.get(name) or self.by_tail.get(name)
        return found or next((self.by_name[tail] for tail in _tails(name) if tail in self.by_name), [])


class NameIndex:
    """Finds an image by its name, by the end of its path, or by a longer path that ends in its name.

    Letter case, and then the suffix, are disregarded only where nothing matches with them.
    """

    def __init__(self, names: Sequence[str], paths: Sequence[Path | None]) -> None:
        self._names, self._paths = names, paths
        self._spellings: dict[Callable[[str], str], _Spelling] = {}

    def matches(self, name: str) -> list[int]:
        """Return the positions of all the images that `name` fits best."""
        for spell in (normal_name, caseless_name, bare_name):
            if spell not in self._spellings:
                self._spellings[spell] = _Spelling(spell, self._names, self._paths)
            if found := self._spellings[spell].matches(name):
                return found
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
