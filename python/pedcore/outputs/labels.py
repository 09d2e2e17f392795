"""The data set that ``pedcore label`` writes.

A hidden list in it notes the checksum of each picture's labels as they were written. Labels that match none are a
user's work, so they and their picture are never replaced.
"""

from __future__ import annotations

import filecmp
import re
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pedcore._atomic import atomic_path
from pedcore._progress import warn
from pedcore._text import counted
from pedcore.detections import Detections
from pedcore.io.parsing.names import frame_name
from pedcore.media.images.files import size_and_orientation, write_image
from pedcore.outputs import Output, WriteMode
from pedcore.outputs.guards import Manifest, other_results
from pedcore.outputs.label_stores import STORES
from pedcore.pipeline import FrameResult, Playlist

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


class Prelabels(Output):
    """Writes each picture to one flat folder, ``images``, which is what most tools expect, and its boxes as labels."""

    def __init__(self, folder: Path, format: str, playlist: Playlist) -> None:
        if format not in STORES:
            raise ValueError(f"format is {format!r}; pass {' or '.join(map(repr, STORES))}")
        self._folder, self._images, self._tasks = folder, folder / "images", playlist.tasks
        self._store, self._stems = STORES[format](folder), _distinct_stems(playlist.short_names())
        for other, store in STORES.items():
            if other != format and store(folder).index.exists():
                raise ValueError(f"{folder} holds {other} labels; pass --format {other}, or name another folder")
        self._manifest = Manifest(folder / ".pedcore-labelled", names=1)
        self._corrected: list[str] = []
        self._videos: set[str] = set()

    def targets(self) -> list[Path]:
        """List the pictures and label files of the sources; of a video, those that exist."""
        photos = [self._picture(task.source.name, None) for task in self._tasks if task.is_photo]
        pictures = dict.fromkeys([*photos, *self._earlier_pictures()])
        return [*(self._images / name for name in pictures), *filter(None, map(self._store.file, pictures))]

    def open(self, mode: WriteMode) -> None:
        super().open(mode)
        self._stale = set(self._earlier_pictures())
        self._store.save()
        with self._manifest.path.open("ab") as file:
            file.write(b"\n")  # which ends a line that was cut

    def handle(self, event: object) -> None:
        if not isinstance(event, FrameResult):
            return
        source = event.task.source
        name = self._picture(source.name, None if event.task.is_photo else event.frame.index)
        path = self._images / name
        self._stale.discard(name)
        if not event.task.is_photo:
            self._videos.add(self._stems[source.name])
        if path.exists() and (event.cached or (self.mode.overwrite and self._is_corrected(name))):
            self._put_labels(name, event)
            return
        with atomic_path(path) as draft:
            if event.task.is_photo and _reads_alike(Path(source.location), path.suffix):
                shutil.copyfile(source.location, draft)
            else:
                write_image(draft, event.frame.image)
            if path.exists() and not self.mode.overwrite and not filecmp.cmp(draft, path, shallow=False):
                raise other_results(path)  # it is from another recording of the same name
            self._put_labels(name, event)  # first, or a kill leaves a picture that passes for empty

    def close(self, finished: bool) -> None:
        if finished and self.mode.overwrite:  # frames of a run with another --every
            for name in self._stale:
                ours = self._store.held(name) is not None and not self._is_corrected(name)
                if ours and _owner(name) in self._videos:
                    self._store.remove(name)
                    (self._images / name).unlink()
        self._store.save()
        if self._corrected:
            pictures = counted(len(self._corrected), "picture")
            warn(f"kept the corrected labels of {pictures}, such as {self._corrected[0]}")

    def summary(self) -> str:
        return f"the model-labelled data set is in {self._folder}"

    def _put_labels(self, picture: str, result: FrameResult) -> None:
        held, labels = self._store.held(picture), self._store.encode(_inside(result.found, result.size), result.size)
        if self._is_corrected(picture):
            self._corrected.append(picture)
        elif labels != held:
            if held is not None and self.mode.extend_only:
                raise other_results(self._store.file(picture) or self._store.index)
            self._manifest.add(picture, zlib.crc32(labels))
            self._store.put(picture, labels, result.size)

    def _is_corrected(self, picture: str) -> bool:
        held = self._store.held(picture)
        return held is not None and (picture, zlib.crc32(held)) not in self._manifest.entries

    def _picture(self, source: str, frame: int | None) -> str:
        if frame is not None:
            return frame_name(self._stems[source], frame) + ".jpg"
        jpg, png = f"{self._stems[source]}.jpg", f"{self._stems[source]}.png"  # which would share a label file
        new = png if source.lower().endswith(".png") else jpg
        return next((name for name in (jpg, png) if (self._images / name).exists()), new)

    def _earlier_pictures(self) -> Iterator[str]:
        stems = set(self._stems.values())
        return (path.name for path in sorted(self._images.glob("*")) if _owner(path.name) in stems)


def _owner(picture: str) -> str:
    """Return the stem of the video that a picture is a frame of, or else its own."""
    return re.sub(r"_frame_[0-9]{6,}$", "", Path(picture).stem)


def _distinct_stems(short_names: dict[str, str]) -> dict[str, str]:
    """Name each source after its path, so that no two share a label file even where letter case does not count."""
    stems, taken = {}, set(_RESERVED_STEMS)
    for name, short in short_names.items():
        stem = wanted = "_".join(Path(short).with_suffix("").parts).lstrip(".") or "picture"
        number = 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{wanted}-{number}"
        taken.add(stem.casefold())
        stems[name] = stem
    return stems
