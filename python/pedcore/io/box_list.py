"""Every box of a file of results or labels, whatever its class or score, by the photo or frame that it is on.

What a list leaves out stays visible. So a row that cannot be placed is an error, and a picture without one a warning.
"""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcore._listing import absolute, list_files
from pedcore._progress import warn
from pedcore._text import counted
from pedcore.detections import Detections
from pedcore.io.box_files import read_rows
from pedcore.io.formats import distinct_ids
from pedcore.io.labels import FORMATS, READERS
from pedcore.io.labels.assembly import fit_to_image
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.labels.signatures import find_label_files
from pedcore.io.parsing.names import NameIndex, bare_name, normal_name, numbered_frames
from pedcore.io.parsing.rows import BoxRows
from pedcore.io.parsing.text import read_text
from pedcore.io.parsing.yolo_rows import have_scores, is_label_file, read_yolo_rows
from pedcore.media.sources import Source

_NO_FRAME = -1
_LABELS_ONLY = [format for format in FORMATS if format not in ("csv", "yolo", "mot")]  # results have those too


class _Entry(NamedTuple):
    """What a file says of one picture. `table` has a row of x, y, width, height, score and id for each box."""

    where: str
    name: str
    frame: int
    table: NDArray[np.float64]
    normalised: bool = False
    stated_size: tuple[int, int] | None = None


class BoxList:
    """The boxes that `path` has for `sources`, of which every `every`-th frame is read.

    `short_names` are the sources' paths below their shared folder, by name.
    """

    def __init__(self, path: Path, sources: Sequence[Source], short_names: Mapping[str, str], every: int) -> None:
        self._path = path
        self._entries: dict[str, dict[int, list[_Entry]]] = {source.name: {} for source in sources}
        entries = list(_read(path, sources))
        for source, frame, entry in _Matcher(path, sources, short_names).place(entries):
            self._entries[source.name].setdefault(frame, []).append(entry)
        if entries and not any(self._entries.values()):
            raise ValueError(f"{path} is about other files, such as {entries[0].name}, and none of the sources")
        for name, frames in self._entries.items():
            step = math.gcd(*frames)
            if len(frames) > 2 and every % step:
                raise ValueError(
                    f"{path} has only one frame in {step} of {name}, so people would show in the others; "
                    f"pass --every {step} (in Python, every={step}), or list those too"
                )
        self._tracked = any((entry.table[:, 5] >= 0).any() for entry in entries)
        self._remarks: dict[str, tuple[int, str]] = {}

    def on(self, source: Source, frame: int, size: tuple[int, int]) -> Detections:
        """Return the boxes of a photo, or of a video's `frame`. One without a score gets 1."""
        photo = source.kind == "photo"
        picture = source.name if photo else f"frame {frame} of {source.name}"
        entries = self._entries[source.name].get(_NO_FRAME if photo else frame, [])
        if not entries:
            self._remark("there is no row, so nothing is covered", picture)
        table = np.concatenate([np.empty((0, 6)), *(entry.table for entry in entries)])
        xywh = np.concatenate([np.empty((0, 4)), *(self._in_pixels(entry, source, size) for entry in entries)])
        if not (np.minimum(xywh[:, :2] + xywh[:, 2:], size) > np.maximum(xywh[:, :2], 0)).all():
            self._remark("a box has no area, or lies outside the picture", picture)
        return Detections(xywh, table[:, 4], ids=table[:, 5] if self._tracked else None)

    def check_end(self, source: Source, frames: int) -> None:
        """Note any rows past the end of a video of at most so many `frames`."""
        for frame in self._entries[source.name]:
            if frame >= frames:
                self._remark("the video is over by then", f"frame {frame} of {source.name}")

    def warn_of_gaps(self) -> None:
        """Say where the list and the pictures did not agree."""
        for remark, (count, first) in self._remarks.items():
            warn(f"{self._path}: for {counted(count, 'picture')}, such as {first}, {remark}")

    def _remark(self, remark: str, picture: str) -> None:
        count, first = self._remarks.get(remark, (0, picture))
        self._remarks[remark] = count + 1, first

    def _in_pixels(self, entry: _Entry, source: Source, size: tuple[int, int]) -> NDArray[np.float64]:
        xywh = entry.table[:, :4]
        if entry.normalised:
            return (xywh * (size * 2)).round(2)
        if entry.stated_size and source.kind == "photo":
            xywh, remark = fit_to_image(xywh, entry.stated_size, Path(source.location))
            if remark:
                self._remark(remark, source.name)
        return xywh


class _Matcher:
    """Tells which source a name means. A list may also be about files that are not among the sources this time."""

    def __init__(self, path: Path, sources: Sequence[Source], short_names: Mapping[str, str]) -> None:
        self._sources, self._by_name = sources, {source.name: source for source in sources}
        self._folders = {Path(), path.parent, *(Path(source.location).parent for source in sources)}
        self._videos = [source for source in sources if source.kind != "photo"]
        shorts, paths = [short_names[source.name] for source in sources], [Path(each.location) for each in sources]
        stems = [Path(short).with_suffix("").as_posix() for short in shorts]
        flat = [stem.replace("/", "_") for stem in stems]  # as `pedcore label` names its copies
        self._indexes = NameIndex(shorts, paths), NameIndex(stems, [None] * len(paths)), NameIndex(flat, paths)

    def place(self, entries: list[_Entry]) -> Iterator[tuple[Source, int, _Entry]]:
        """Yield the entries that are about the sources, each with its source and frame."""
        firsts = {entry.name: entry for entry in reversed(entries)}
        found = {name: self._find(name, entry.where) for name, entry in firsts.items()}
        owners = self._without_namesakes({name: source for name, source in found.items() if source}, firsts)
        unknown = [name for name, source in found.items() if source is None]
        frames = dict(zip(unknown, numbered_frames(unknown), strict=True))
        for entry in entries:
            source, frame = owners.get(entry.name), entry.frame
            if frame == _NO_FRAME and (named := frames.get(entry.name)) and self._videos:
                video = (
                    self._videos[0] if len(self._videos) == 1 and not named[0] else self._find(named[0], entry.where)
                )
                source, frame = video if video in self._videos else None, named[1]
            if source is None:
                if len(entry.table) and not found[entry.name] and not self._is_a_file(entry.name):
                    like = f"whose names are like {self._sources[0].name!r}"
                    raise ValueError(f"{entry.where}: {entry.name!r} is none of the sources, {like}")
            elif source.kind == "photo":
                yield source, _NO_FRAME, entry
            elif frame != _NO_FRAME:
                yield source, frame, entry
            elif len(entry.table):
                raise ValueError(
                    f"{entry.where}: {source.name} is a video, so each box needs its frame, counted from 0"
                )

    def _find(self, name: str, where: str) -> Source | None:
        if source := self._by_name.get(normal_name(name)):
            return source
        found = next(filter(None, (index.matches(name) for index in self._indexes)), list[int]())
        if len(found) > 1:
            first, second = (self._sources[position].name for position in found[:2])
            raise ValueError(f"{where}: {name!r} could be {first!r} or {second!r}; give its folder too")
        return self._sources[found[0]] if found else None

    def _without_namesakes(self, found: dict[str, Source], firsts: dict[str, _Entry]) -> dict[str, Source]:
        """Drop the names of other files that only look like a source's, as in another folder."""
        claims = defaultdict(list)
        for name, source in found.items():
            claims[source].append(name)
        owners = {}
        for source, names in claims.items():
            own = [name for name in names if not os.path.isfile(name) or _is_same(name, source)]  # noqa: PTH113
            own = own or [name for name in names if _ends_in(str(absolute(source.location)), name)]
            for name in own:
                if not (_ends_in(name, own[0]) or _ends_in(own[0], name) or _is_same(name, source)):
                    raise ValueError(f"{firsts[name].where}: {own[0]!r} and {name!r} cannot both be {source.name}")
                owners[name] = source
        return owners

    def _is_a_file(self, name: str) -> bool:
        return any(os.path.isfile(folder / normal_name(name)) for folder in self._folders)  # noqa: PTH113 (never raises)


def _is_same(name: str, source: Source) -> bool:
    return os.path.realpath(name) == os.path.realpath(source.location)


def _ends_in(path: str, tail: str) -> bool:
    return f"/{bare_name(path)}".endswith(f"/{bare_name(tail)}")


def _read(path: Path, sources: Sequence[Source]) -> Iterator[_Entry]:
    request = LabelRequest(absolute(path), None, None, None)
    found = find_label_files(request, _LABELS_ONLY)
    if path.is_file() and "coco" in found and read_text(path).lstrip().startswith("["):
        found = {}
    if found:
        format, files = next(iter(found.items()))
        # The boxes are for the sources, so the readers are given no pictures to look among.
        request = LabelRequest(request.path, files[0], None, None)
        for image in READERS[format](request, files).images:
            name = image.name or str(image.source)
            if image.file and path.is_dir():
                name = (image.file.parent.relative_to(request.path) / name).as_posix()
            table = np.reshape([(*label.xywh, 1, -1) for label in image.labels], (-1, 6))
            yield _Entry(str(image.file or path), name, _NO_FRAME, table, image.normalised, image.stated_size)
    elif path.is_dir():
        yield from _yolo_entries(path / "labels" if (path / "labels").is_dir() else path)
    elif rows := read_rows(path)[1]:
        yield from _row_entries(rows, sources)
    else:
        raise ValueError(f"{path} is empty, so nothing would be covered")


def _yolo_entries(folder: Path) -> Iterator[_Entry]:
    files = list(filter(is_label_file, list_files(folder, {".txt"})))
    if not files:
        raise ValueError(f"found no results or labels in {folder}; name the file itself")
    scored = have_scores(files)
    for file in files:
        name = file.relative_to(folder).with_suffix("").as_posix()
        yield _Entry(str(file), name, _NO_FRAME, _table(read_yolo_rows(file, scored=scored)), normalised=True)


def _row_entries(rows: BoxRows, sources: Sequence[Source]) -> Iterator[_Entry]:
    frames = [_NO_FRAME] * len(rows.xywh) if rows.frames is None else rows.frames.tolist()
    names, groups = _names_of(rows, frames, sources) if rows.names is None else rows.names, defaultdict(list)
    for row, key in enumerate(zip(names, frames, strict=True)):
        groups[key].append(row)
    table, present, origins = _table(rows), rows.present, rows.origins
    for (name, frame), group in groups.items():
        where = f"{origins.path}, {origins.unit} {origins.numbers[group[0]]}"
        yield _Entry(where, name, frame, table[group][present[group]])


def _names_of(rows: BoxRows, frames: list[int], sources: Sequence[Source]) -> list[str]:
    """Name the rows that have only COCO's id of an image, or MOT's number of a frame or photo."""
    names = [source.name for source in sources]
    if rows.image_ids is not None:
        by_id = dict(zip(map(str, distinct_ids(names, [None] * len(names))), names, strict=True))
        return [by_id.get(str(key), str(key)) for key in rows.image_ids]
    if all(source.kind == "photo" for source in sources):
        return [names[frame] if frame < len(names) else f"photo {frame + 1}" for frame in frames]
    if len(sources) > 1:
        raise ValueError(f"{rows.origins.path} has no column for the video's name; give it one video, or only photos")
    return names * len(frames)


def _table(rows: BoxRows) -> NDArray[np.float64]:
    count = len(rows.xywh)
    scores = np.ones(count) if rows.scores is None else np.nan_to_num(rows.scores, nan=1)
    return np.column_stack([rows.xywh, scores, np.full(count, -1) if rows.tracks is None else rows.tracks])
