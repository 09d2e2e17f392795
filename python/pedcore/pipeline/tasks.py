"""What a pipeline reads: one task for each photo, video or camera, and the events that come of reading them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pedcore._checks import whole_number
from pedcore._listing import short_names
from pedcore.media.sources import Source, checked_fps, file_source, find_sources, without_thumbnails

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.media.frame import Frame
    from pedcore.media.images.picture import Picture
    from pedcore.tracking.confirmation import TrackedFrame

_ENCODED = bytes | bytearray | memoryview
RESET_INTERVAL = 1000
"""Frames of a recording after which the motion filter starts afresh. No result depends on frames before its interval,
so an interrupted run can be continued exactly, and intervals can go to different machines."""


class Task(NamedTuple):
    """One source to read."""

    source: Source
    sequence: int = 0
    """Tasks with the same number share their tracks, as a run of photos does. Each video has its own."""
    position: int = 0
    """Of a photo, among all the photos."""
    every: int = 1
    thin: bool = False
    """With the motion filter, take five or ten frames a second of a recording."""
    start: int = 0
    """The first frame to read."""
    given: Any = None
    """For a source with no location: its image, or a generator of its frames and ticks."""
    done: bool = False
    """An earlier run finished it, so outputs may keep the files that they made of it."""

    @property
    def is_photo(self) -> bool:
        return self.source.kind == "photo"


@dataclass(slots=True)
class FrameResult:
    """The event for a photo or frame, which each stage adds to. Its pixels are converted, or read again, on use."""

    task: Task
    frame: Frame
    size: tuple[int, int]
    raw: Detections
    """Every box that the search gave, also those under the threshold."""
    found: Detections
    """The people to report, with ids if they are tracked."""
    tracks: TrackedFrame | None = None
    """What the analytics were given, if there are any."""
    prefetched: Picture | None = None
    """The picture with the search's planes at hand, until the tracker has had it."""
    cached: bool = False
    """It comes from the run that is being resumed."""


class SourceEnded(NamedTuple):
    """A video or camera is over, or a source of any kind has failed with `error`, which names it."""

    task: Task
    error: str | None = None


class SourceLost(NamedTuple):
    """A camera's connection is down, and is being tried again."""

    task: Task
    reason: str


class SourceBack(NamedTuple):
    """A camera that was lost sends frames again."""

    task: Task


class Playlist:
    """The files, or the one camera, that a user named. Without `thumbnails`, a photo named after a video is left out.

    Attributes
    ----------
    sources : list of Source
    tasks : list of Task
        One for each video and for every `every`-th photo, in order.
    """

    def __init__(
        self,
        source: Any,
        every: int = 1,
        *,
        thin: bool = False,
        fps: float | None = None,
        insecure: bool = False,
        thumbnails: bool = True,
    ) -> None:
        if (specs := _specs_in(source)) is None:
            raise TypeError(f"source must be a path, an address or a list of paths here, not {type(source).__name__}")
        self._specs, self._every, self._thin = specs, whole_number("every", every, 1), thin
        sources = find_sources(specs, fps=fps, insecure=insecure)
        self.use(sources if thumbnails else without_thumbnails(sources))

    def use(self, sources: list[Source]) -> None:
        """Read just these sources."""
        self.sources = sources
        self.tasks = list(_numbered(map(Task, sources), self._every, self._thin))
        self.live = any(source.kind == "live" for source in sources)
        self.only_photos = all(source.kind == "photo" for source in sources)

    def short_names(self) -> dict[str, str]:
        """Return each source's path below the folder that they share, by its name, for the files named after it."""
        if self.live:
            return {self.sources[0].name: "live"}
        return short_names([source.name for source in self.sources], self._specs)


def tasks_of(
    source: Any,
    every: int = 1,
    *,
    thin: bool = False,
    fps: float | None = None,
    insecure: bool = False,
    thumbnails: bool = True,
) -> Iterable[Task]:
    """Return the tasks for what `Detector.stream` takes: a list, or for an iterable of images or paths an iterator."""
    if _specs_in(source) is not None:
        return Playlist(source, every, thin=thin, fps=fps, insecure=insecure, thumbnails=thumbnails).tasks
    one_image = isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4))
    if one_image or isinstance(source, _ENCODED) or not isinstance(source, Iterable):
        raise TypeError(
            f"source must be a path, address, camera number or iterable of images, not one {type(source).__name__}; "
            "for a single image, call the detector"
        )
    fps = checked_fps(fps)

    def task_of(item: Any) -> Task:
        if isinstance(item, str | os.PathLike):
            return Task(file_source(Path(item), fps=fps))
        return Task(Source("photo", "", "", fps=fps), given=item)

    return _numbered(map(task_of, source), whole_number("every", every, 1), thin=False)


def batches(tasks: Iterable[Task], photos: int) -> Iterator[list[Task]]:
    """Split tasks into single videos, and runs of up to so many photos."""

    def key(task: Task) -> tuple[int, Source | int]:
        return task.sequence, task.position // task.every // photos if task.is_photo else task.source

    return (list(batch) for _, batch in itertools.groupby(tasks, key))


def _specs_in(source: Any) -> Sequence[Any] | None:
    """Return the paths, addresses and camera numbers of which `source` consists, or None if it holds anything else."""
    specs = source if isinstance(source, Sequence) and not isinstance(source, str | _ENCODED) else [source]
    named = all(isinstance(spec, str | int | os.PathLike) and not isinstance(spec, bool) for spec in specs)
    return specs if named else None


def _numbered(tasks: Iterable[Task], every: int, thin: bool) -> Iterator[Task]:
    """Decide where each sequence ends, and take every `every`-th photo."""
    sequence, positions, after_photo = 0, itertools.count(), False
    for task in tasks:
        if not (task.is_photo and after_photo):
            sequence += 1
        after_photo = task.is_photo
        position = next(positions) if task.is_photo else 0
        if position % every == 0:
            yield Task(task.source, sequence, position, every, thin, given=task.given)
