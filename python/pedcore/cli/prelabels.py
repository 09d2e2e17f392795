"""The data set that ``pedcore label`` writes.

A hidden list in it notes the checksum of each picture's labels as they were written. Labels that match none are a
user's work, so they and their picture are never replaced.
"""

from __future__ import annotations

import json
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from pedcore._atomic import atomic_path
from pedcore._progress import warn
from pedcore.cli.run import Consumer, Run, counted
from pedcore.cli.text_file import append
from pedcore.detections import Detections
from pedcore.io.parsing.names import frame_name
from pedcore.io.stores import STORES
from pedcore.media.images.files import size_and_orientation, write_image
from pedcore.streaming.jobs import Seen

_LIST = ".pedcore-labelled"
#: A label file of such a name would pass for something else.
_RESERVED_STEMS = ("classes", "labels", "gt")


def _inside(found: Detections, size: tuple[int, int]) -> Detections:
    """Cut boxes at the picture's edge, since trainers refuse those that cross it."""
    corners = found.xyxy.clip(0, size * 2).round(2)
    xywh = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    return Detections(xywh[(xywh[:, 2:] >= 1).all(axis=1)])


def _reads_alike(photo: Path, suffix: str) -> bool:
    """Tell whether every tool sees in a file what we do: it is what `suffix` says, 8 bits deep, and not turned."""
    with photo.open("rb") as file:
        head = file.read(25)
    plain = head.startswith(b"\x89PNG") and head[24] <= 8 if suffix == ".png" else head.startswith(b"\xff\xd8\xff")
    return plain and size_and_orientation(photo)[1] == 1


class Prelabels(Consumer):
    """Writes each picture to one flat folder, ``images``, which is what most tools expect, and its boxes as labels."""

    def __init__(self, run: Run, format: str) -> None:
        if run.output is None:
            raise ValueError("--output must name a folder")
        self._run, self._folder, self._images = run, run.output, run.output / "images"
        self._store = STORES[format](self._folder)
        for other, store in STORES.items():
            if other != format and store(self._folder).index.exists():
                raise ValueError(f"{self._folder} holds {other} labels; pass --format {other}, or name another folder")
        self._written: set[tuple[str, int]] = set()
        with suppress(FileNotFoundError):
            for line in (self._folder / _LIST).read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a kill may have cut the line
                    name, checksum = json.loads(line)
                    self._written.add((name, checksum))
        self._corrected: list[str] = []
        self._videos: set[str] = set()

    def targets(self) -> list[Path]:
        """List the pictures and label files of the sources; of a video, those that exist."""
        self._stems = self._distinct_stems()
        photos = [self._picture(job.source.name, None) for job in self._run.jobs if job.source.kind == "photo"]
        pictures = dict.fromkeys([*photos, *self._earlier_pictures()])
        return [*(self._images / name for name in pictures), *filter(None, map(self._store.file, pictures))]

    def start(self) -> None:
        self._stale = set(self._earlier_pictures())
        self._store.save()
        self._list = (self._folder / _LIST).open("ab", buffering=0)
        append(self._list, b"\n")  # which ends a line that was cut

    def add(self, seen: Seen) -> None:
        assert seen.size is not None
        source = seen.job.source
        name = self._picture(source.name, None if source.kind == "photo" else seen.frame.index)
        self._stale.discard(name)
        if source.kind != "photo":
            self._videos.add(self._stems[source.name])
        if corrected := self._is_corrected(name):
            self._corrected.append(name)
        else:
            self._put_labels(name, seen.found, seen.size)  # first, or a kill leaves a picture that passes for empty
        if (path := self._images / name).exists() and (corrected or seen.replayed):
            return
        if source.kind == "photo" and _reads_alike(Path(source.location), path.suffix):
            with atomic_path(path) as draft:
                shutil.copyfile(source.location, draft)
        else:
            write_image(path, seen.frame.image)

    def close(self, finished: bool) -> None:
        self._list.close()
        if finished and self._run.request.overwrite:  # frames of a run with another --every
            stale = [name for name in self._stale if self._owner(name) in self._videos]
            for name in stale:
                if self._store.held(name) is not None and not self._is_corrected(name):
                    self._store.remove(name)
                    (self._images / name).unlink()
        self._store.save()
        if self._corrected:
            pictures = counted(len(self._corrected), "picture")
            warn(f"kept the corrected labels of {pictures}, such as {self._corrected[0]}")

    def summary(self) -> str:
        return f"the model-labelled data set is in {self._folder}"

    def _put_labels(self, picture: str, found: Detections, size: tuple[int, int]) -> None:
        labels = self._store.encode(_inside(found, size), size)
        if (entry := (picture, zlib.crc32(labels))) not in self._written:
            append(self._list, json.dumps(entry).encode() + b"\n")
            self._written.add(entry)
        if labels != self._store.held(picture):
            self._store.put(picture, labels, size)

    def _is_corrected(self, picture: str) -> bool:
        held = self._store.held(picture)
        return held is not None and (picture, zlib.crc32(held)) not in self._written

    def _distinct_stems(self) -> dict[str, str]:
        """Name each source after its path, so that no two share a label file even where letter case does not count."""
        stems, taken = {}, set(_RESERVED_STEMS)
        for name, short in self._run.short_names().items():
            stem = wanted = "_".join(Path(short).with_suffix("").parts).lstrip(".") or "picture"
            number = 1
            while stem.casefold() in taken:
                stem = f"{wanted}-{(number := number + 1)}"
            taken.add(stem.casefold())
            stems[name] = stem
        return stems

    def _picture(self, source: str, frame: int | None) -> str:
        if frame is not None:
            return frame_name(self._stems[source], frame) + ".jpg"
        names = [self._stems[source] + suffix for suffix in (".jpg", ".png")]  # which would share a label file
        return next((name for name in names if (self._images / name).exists()), names[source.lower().endswith(".png")])

    def _earlier_pictures(self) -> Iterator[str]:
        stems = set(self._stems.values())
        return (path.name for path in sorted(self._images.glob("*")) if self._owner(path.name) in stems)

    @staticmethod
    def _owner(picture: str) -> str:
        """Return the stem of the video that a picture is a frame of, or else its own."""
        return re.sub(r"_frame_[0-9]{6,}$", "", Path(picture).stem)
