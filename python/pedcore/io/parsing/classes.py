"""The choice of which labelled classes are people."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from pedcore._errors import OptionError

Classes: TypeAlias = "str | int | Iterable[str | int] | None"

_PERSON_NAMES = {"person", "persons", "people", "pedestrian", "pedestrians", "human", "humans"}
_REGION_NAMES = {"ignore", "ignored", "ignoreregion", "ignoreregions", "ignoredregion", "ignoredregions", "dontcare"}
_MOST_LISTED = 12


def _plain(name: str) -> str:
    """Drop what typing adds to a class's name: case, spaces, quotes, a full stop, and wide Asian letters."""
    return unicodedata.normalize("NFKC", name).casefold().strip().strip("[]'\"").rstrip(".")


def _is_person(name: str) -> bool:
    # PASCAL's first challenges call people PASperson, PASpersonWalking and so on.
    return name in _PERSON_NAMES or name.startswith("pasperson")


def marks_regions(name: str) -> bool:
    """Tell whether a class is one for ignore regions, such as labelme's ``__ignore__``."""
    return "".join(filter(str.isalpha, name.casefold())) in _REGION_NAMES


def names_people(names: Iterable[str], classes: Classes) -> bool:
    """Tell whether any of `names` is among the chosen `classes`, or by default is a usual name for people."""
    plain = set(map(_plain, names))
    return any(map(_is_person, plain)) if classes is None else not plain.isdisjoint(class_tokens(classes))


def describe_classes(counts: Mapping[str, int]) -> str:
    """List classes with their numbers of boxes. Those that may be a slip of the finger come first."""
    slips = {name for name in counts if difflib.get_close_matches(_plain(name), _PERSON_NAMES, cutoff=0.7)}
    names = sorted(counts, key=lambda name: (name not in slips, -counts[name]))
    listing = ", ".join(f"{name!r} ({counts[name]})" for name in names[:_MOST_LISTED])
    return f"{listing}, and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else listing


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
        chosen = {key for key, name in names.items() if _is_person(name)}
        if not chosen and len(names) == 1 and next(iter(names.values())).isdigit():
            chosen = set(names)
        if not chosen:
            raise OptionError(f"{path}: cannot tell which class is people; choose with", "classes", f" from: {listing}")
        return chosen
    chosen = set()
    for token in class_tokens(classes):
        keys = {key for key, name in names.items() if token in (name, _plain(key))}
        if not keys:
            raise OptionError(f"{path} has no class {token!r}; choose with", "classes", f" from: {listing}")
        chosen |= keys
    return chosen
