"""What a pipeline reads: one task for each photo, video or camera, and the events that come of reading them."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pedcore._checks import whole_number
from pedcore._listing import natural_key, short_names
from pedcore.media.sources import Source, checked_fps, file_source, find_sources, without_thumbnails
from pedcore.media.wall_clock import WallClock, checked_start, stated_starts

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
    """Tasks with the same number share their tracks, as a run of photos does. Each video has its own, and only
    a `Timeline` joins two."""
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
    began: WallClock | None = None
    """The time of day of its first frame, if that is stated. A photo has its own, or else that of the first."""
    keeps_clock: bool = False
    """The user stated when the first file began, so this one has a time of day even if it states none."""
    first_size: tuple[int, int] | None = None
    """Of the first picture of its camera, in whose pixels the `roi` is."""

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
    covered: Detections | None = None
    """The boxes to blur, in a run that blurs."""

    @property
    def listed(self) -> Detections:
        """The boxes of the results: all that are covered, or else the people."""
        return self.found if self.covered is None else self.covered


class SourceEnded(NamedTuple):
    """A video or camera is over, or a source of any kind has failed with `error`, which names it."""

    task: Task
    error: str | None = None
    seconds: float | None = None
    """The length of a video that was read to its end."""


class SourceLost(NamedTuple):
    """A camera's connection is down, and is being tried again."""

    task: Task
    reason: str


class SourceBack(NamedTuple):
    """A camera that was lost sends frames again."""

    task: Task


class Playlist:
    """The files, or the one camera, that a user named.

    As `one_camera`, they are its footage: in order of time, from `start` if that is given, and with no thumbnails.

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
        one_camera: bool = False,
        start: datetime | str | None = None,
    ) -> None:
        if _is_listing(source):
            source = sorted(source, key=natural_key)
        elif isinstance(source, Iterator) and _specs_in(first := list(itertools.islice(source, 1))) is not None:
            source = [*first, *source]  # while one of images may never end
        if (specs := _specs_in(source)) is None:
            raise TypeError(f"source must be a path, an address or a list of paths here, not {type(source).__name__}")
        self._specs, self._every, self._thin = specs, whole_number("every", every, 1), thin
        self._one_camera, self._start = one_camera, None if start is None else checked_start(start)
        sources = find_sources(specs, fps=fps, insecure=insecure)
        self.use(without_thumbnails(sources) if one_camera else sources)

    def use(self, sources: list[Source]) -> None:
        """Read just these sources."""
        tasks = _in_order_of_time(sources, self._start) if self._one_camera else list(map(Task, sources))
        self.sources = [task.source for task in tasks]
        self.tasks = list(_numbered(tasks, self._every, self._thin))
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
    one_camera: bool = False,
    start: datetime | str | None = None,
) -> Iterable[Task]:
    """Return the tasks for what `Detector.stream` takes: a list, or for an iterable of images or paths an iterator."""
    if _specs_in(source) is not None or (one_camera and _is_listing(source)):
        return Playlist(source, every, thin=thin, fps=fps, insecure=insecure, one_camera=one_camera, start=start).tasks
    one_image = isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4))
    if one_image or isinstance(source, _ENCODED) or not isinstance(source, Iterable):
        raise TypeError(
            f"source must be a path, address, camera number or iterable of images, not one {type(source).__name__}; "
            "for a single image, call the detector"
        )
    fps, began = checked_fps(fps), None if start is None else checked_start(start)
    tasks = (_task_of(item, fps) for item in source)
    return _numbered(_dated_in_turn(tasks, began) if one_camera else tasks, whole_number("every", every, 1), thin)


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


def _is_listing(source: Any) -> bool:
    """Tell whether `source` is paths in no order, that can all be had at once: a set, or Python's listing of a folder.

    Any other iterator may wait for its next file, or write it over the last.
    """
    if isinstance(source, Set):
        return all(isinstance(item, str | os.PathLike) for item in source)
    if isinstance(source, map):  # as pathlib gives from Python 3.13 on
        module = getattr(source.__reduce__()[1][0], "__module__", None)
    else:
        module = source.gi_frame.f_globals.get("__name__") if getattr(source, "gi_frame", None) else None
    return str(module).partition(".")[0] in ("pathlib", "glob")


def _task_of(item: Any, fps: float | None) -> Task:
    if isinstance(item, str | os.PathLike):
        return Task(file_source(Path(item), fps=fps))
    return Task(Source("photo", "", "", fps=fps), given=item)


def _dated_in_turn(tasks: Iterable[Task], start: WallClock | None) -> Iterator[Task]:
    """Date one camera's files as they come. They cannot be put in order, so one that goes back in time is refused."""
    latest = -math.inf
    for position, task in enumerate(tasks):
        stated = None if task.is_photo else stated_starts([task.source], start.zone if start else None, latest)[0]
        if stated and stated.origin < latest:
            raise ValueError(
                f"{task.source.name} began before a file that came earlier, and an iterator is not read ahead; "
                "pass the files as a list, or their folder"
            )
        latest = stated.origin if stated else latest
        yield task._replace(began=start if start and not position else stated, keeps_clock=bool(start))


def _in_order_of_time(sources: list[Source], start: WallClock | None) -> list[Task]:
    """Date one camera's videos, or its photos. A video with no date goes last, or with a `start` keeps its place."""
    stated = stated_starts(sources, start.zone if start else None)
    if not sources:
        return []
    if sources[0].kind == "photo":
        return _dated_photos(sources, stated, start)
    times: dict[Source, float] = {}
    last = -math.inf
    for source, began in zip(sources, stated, strict=True):
        if began:
            last = began.origin
        times[source] = last if began or start else math.inf
    tasks = [Task(source, began=began, keeps_clock=bool(start)) for source, began in zip(sources, stated, strict=True)]
    first, *others = sorted(tasks, key=lambda task: times[task.source])
    return [first._replace(began=start or first.began), *others]


def _dated_photos(sources: list[Source], stated: list[WallClock | None], start: WallClock | None) -> list[Task]:
    """Give photos their own times if no two have the same and there is no `fps`, and else the time of the first."""
    by_time = {began.origin: source for source, began in zip(sources, stated, strict=True) if began}
    if sources[0].fps or len(by_time) < len(sources):
        return [Task(source, began=start or stated[0]) for source in sources]
    first = min(by_time)
    origin, zone = start or WallClock(first)
    return [Task(by_time[time], began=WallClock(origin + time - first, zone)) for time in sorted(by_time)]


def _numbered(tasks: Iterable[Task], every: int, thin: bool) -> Iterator[Task]:
    """Decide where each sequence ends, and take every `every`-th photo."""
    sequence, positions, after_photo = 0, itertools.count(), False
    for task in tasks:
        if not (task.is_photo and after_photo):
            sequence += 1
        after_photo = task.is_photo
        position = next(positions) if task.is_photo else 0
        if position % every == 0:
            yield task._replace(sequence=sequence, position=position, every=every, thin=thin)
