"""A folder of YOLO results, with one file for each image."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pedcore.io.formats import yolo_name
from pedcore.io.records import Record, yolo_text

if TYPE_CHECKING:
    pass


class YoloWriter:
    """Writes one file for each record into `folder`; it is empty if no one was found.

    Parameters
    ----------
    folder : path
    class_id : int
    names : iterable of str
        The names of the records to come. Of two such as ``a.jpg`` and ``a.png``, each then keeps its suffix, as in
        ``a.jpg.txt``. Without them, the files of the first are renamed when the second comes.
    """

    def __init__(self, folder: str | os.PathLike[str], class_id: int = 0, *, names: Iterable[str] = ()) -> None:
        self.folder, self._class_id = Path(folder), class_id
        self._namesakes: defaultdict[str, set[str]] = defaultdict(set)
        self._written: dict[Path, tuple[str, int | None]] = {}
        for name in names:
            self._namesakes_of(name).add(name)

    def path(self, name: str, frame: int | None = None) -> Path:
        """Return the file for an image's name, or for a video's and a 0-based frame number."""
        return self.folder / yolo_name(f"{name}.txt" if len(self._namesakes_of(name)) > 1 else name, frame)

    def text(self, record: Record) -> str:
        """Return what the file of a record holds."""
        return yolo_text(record, self._class_id)

    def write(self, record: Record) -> None:
        """Write one record."""
        name, namesakes = record.name, self._namesakes_of(record.name)
        first_clash = len(namesakes) == 1 and name not in namesakes
        namesakes.add(name)
        for path, earlier in list(self._written.items()) if first_clash else ():
            if earlier[0] in namesakes:
                self._written[path.replace(self.path(*earlier))] = self._written.pop(path)
        path = self.path(name, record.frame)
        if (owner := self._written.setdefault(path, (name, record.frame))[0]) != name:
            raise ValueError(f"{owner} and {name} would share {path}; rename one of them")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(record), encoding="utf-8", newline="\n")

    def _namesakes_of(self, name: str) -> set[str]:
        return self._namesakes[str(yolo_name(name)).casefold()]
