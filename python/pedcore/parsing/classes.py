"""The choice of which labelled classes are people."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

Classes: TypeAlias = "str | int | Iterable[str | int] | None"

_PERSON_NAMES = {"person", "persons", "people", "pedestrian", "pedestrians", "human", "humans"}


def _plain(name: str) -> str:
    """Drop what typing adds to a class's name: case, spaces, a full stop, and the wide letters of Asian keyboards."""
    return unicodedata.normalize("NFKC", name).casefold().strip().rstrip(".")


def class_tokens(classes: str | int | Iterable[str | int]) -> list[str]:
    """Return the names or numbers of the chosen classes as caseless text."""
    listed = [classes] if isinstance(classes, str) or not isinstance(classes, Iterable) else classes
    return [_plain(str(token)) for token in listed]


def choose_classes(offered: Mapping[str, str], classes: Classes, path: Path) -> set[str]:
    """Return the keys of the classes that count as people.

    `offered` maps the key that a file uses for each class (a name or a number) to the class's name, or to the key
    again if it has none. By default the choice is every class with a usual name for people, or a lone unnamed one.
    """
    if not offered:
        return set()
    names = {key: _plain(name) for key, name in offered.items()}
    listing = ", ".join(name if name == key else f"{name} ({key})" for key, name in list(offered.items())[:100])
    if classes is None:
        # PASCAL's first challenges call people PASperson, PASpersonWalking and so on.
        chosen = {key for key, name in names.items() if name in _PERSON_NAMES or name.startswith("pasperson")}
        if not chosen and len(names) == 1 and next(iter(names.values())).isdigit():
            chosen = set(names)
        if not chosen:
            raise ValueError(f"{path}: cannot tell which class is people; choose with classes= from: {listing}")
        return chosen
    chosen = set()
    for token in class_tokens(classes):
        keys = {key for key, name in names.items() if token in (name, _plain(key))}
        if not keys:
            raise ValueError(f"{path} has no class {token!r}; choose with classes= from: {listing}")
        chosen |= keys
    return chosen
