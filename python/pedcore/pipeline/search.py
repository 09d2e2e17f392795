"""The first two stages on this machine: reading and detection, side by side."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pedcore._errors import USER_ERRORS, describe
from pedcore.media.frame import Frame, Tick, time_of
from pedcore.media.images import as_picture
from pedcore.media.images.picture import Picture
from pedcore.pipeline.lookahead import map_ahead, read_ahead
from pedcore.pipeline.tasks import RESET_INTERVAL, FrameResult, SourceBack, SourceEnded, SourceLost, Task

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pedcore import _core
    from pedcore.detections import Detections
    from pedcore.detector import Detector

_POOL_SECONDS = 0.6
_FIRST_POOL_PIXELS = 2_500_000


class Prefetched(Picture):
    """A picture whose planes for one detector are made now, on the thread that reads it."""

    def __init__(self, picture: Picture, detector: Detector) -> None:
        self.size, self._picture = picture.size, picture
        self._planes = picture.planes(detector.least_size(picture.size))

    def pixels(self) -> NDArray[np.uint8]:
        return self._picture.pixels()

    def profile(self) -> bytes:
        return self._picture.profile()

    def planes(self, least: tuple[int, int], threads: int = 1) -> _core.Image:
        width, height = self._planes.size
        return self._planes if width >= least[0] and height >= least[1] else self._picture.planes(least, threads)


class _Loaded(NamedTuple):
    """A picture that is read, and yet to be searched."""

    task: Task
    frame: Frame
    size: tuple[int, int]
    picture: Picture
    first_size: tuple[int, int]


def search_here(detector: Detector, tasks: Iterable[Task], *, one_camera: bool = False) -> Generator[object]:
    """Yield each task's events in order, with all boxes still `found`. A bad file ends only its own task.

    Only a list of tasks is read ahead, since an iterator may be live or reuse its buffer. The `roi` is in the pixels
    of a video's first frame, or with `one_camera` in those of the first picture of all, and follows a change of size.
    """
    detector.check()
    searcher = _Searcher(detector, one_camera)
    for (_, photos), group in itertools.groupby(tasks, lambda task: (task.sequence, task.is_photo)):
        run = list(group) if isinstance(tasks, list) else iter(group)  # noqa: B031 (only one branch runs)
        if photos:
            yield from searcher.search(searcher.load_photos(run))
        else:
            for task in run:
                yield from searcher.search(searcher.load_video(task))


def with_first_size(tasks: list[Task]) -> list[Task]:
    """Tell each task the size of the first picture of all, so that it can be searched without the others."""
    from pedcore.media.rereading import Video

    for task in tasks:
        with suppress(*USER_ERRORS), closing(Video(Path(task.source.location))) as video:
            size = (as_picture(task.source.location) if task.is_photo else video.picture(0)).size
            return [each._replace(first_size=size) for each in tasks]
    return tasks


class _Searcher:
    """Shares the work among threads.

    A pool with one picture on each thread beats all threads on one picture, but Ctrl-C cannot reach it. So it gets the
    pictures that will be done in a moment, going by the last one, and the rest are left to the calling thread.
    """

    def __init__(self, detector: Detector, one_camera: bool) -> None:
        self._detector, self._threads, self._one_camera = detector, detector.threads, one_camera
        self._first_size: tuple[int, int] | None = None
        self._stretched = functools.lru_cache(4)(_stretched)
        self._pooled = self._threads > 1 and not detector.stateful
        self._most_pool_pixels: float = _FIRST_POOL_PIXELS

    def load_photos(self, tasks: Iterable[Task]) -> Generator[object]:
        loaded = (self._load(task) for task in tasks)
        if not isinstance(tasks, list) or len(tasks) == 1:
            return loaded
        if self._threads == 1:
            return read_ahead(loaded, _nbytes)
        return map_ahead(lambda task: self._detect_in_pool(self._load(task)), tasks, self._threads, _nbytes)

    def load_video(self, task: Task) -> Generator[object]:
        if not self._one_camera:
            resumed = task.start > 0 and self._detector.roi is not None
            self._first_size = with_first_size([task])[0].first_size if resumed else None
        if task.source.kind == "live":  # to read ahead of a camera would be to fall behind it
            yield from self._decode(task)
            return
        with closing(read_ahead(self._decode(task), _nbytes)) as ahead:
            yield from map_ahead(self._detect_in_pool, ahead, self._threads, _nbytes) if self._pooled else ahead

    def search(self, items: Generator[object]) -> Generator[object]:
        """Search what the pool has left of one video or one run of photos."""
        interval = None
        with closing(items):
            for item in items:
                if isinstance(item, _Loaded):
                    task = item.task
                    now = 0 if task.source.kind == "live" else item.frame.index // (RESET_INTERVAL * task.every)
                    if (now, detector := self._fitted(self._detector, item)) != interval:
                        interval, detect = (now, detector), detector.for_stream()
                    item = self._detect(detect, item, self._threads)
                yield item
                if isinstance(item, SourceEnded) and not item.task.is_photo:
                    return

    @functools.cached_property
    def _on_one_thread(self) -> Detector:
        return self._detector.replace(threads=1)

    def _fitted(self, detector: Detector, item: _Loaded) -> Detector:
        """Return `detector` with its `roi` on the same part of the scene as in the first picture."""
        first = item.task.first_size or item.first_size
        if detector.roi is None or first == item.size:
            return detector
        return self._stretched(detector, first, item.size)

    def _detect_in_pool(self, item: object) -> object:
        if self._pooled and isinstance(item, _Loaded) and item.size[0] * item.size[1] <= self._most_pool_pixels:
            return self._detect(self._fitted(self._on_one_thread, item), item, 1)
        return item

    def _detect(self, detect: Callable[[Any], Detections], item: _Loaded, threads: int) -> FrameResult | SourceEnded:
        task, frame, size, picture, _ = item
        try:
            found = detect(picture)
        except USER_ERRORS as error:
            if task.is_photo and not task.source.location:  # the caller's mistake, and no bad file
                raise
            return _failure(task, error)
        if self._pooled and (seconds := threads * sum(found.stats.seconds.values())):
            self._most_pool_pixels = size[0] * size[1] * min(4.0, _POOL_SECONDS / seconds)
        return FrameResult(task, frame, size, found, found, prefetched=picture if frame.picture else None)

    def _load(self, task: Task) -> _Loaded | SourceEnded:
        source, index = task.source, task.position
        time = time_of(index, source.fps)
        if not source.location:
            return self._loaded(task, Frame(index, time, str(index), task.given), as_picture(task.given))
        try:
            return self._prefetch(task, Frame(index, time, source.name, picture=as_picture(source.location)))
        except USER_ERRORS as error:
            return _failure(task, error)

    def _decode(self, task: Task) -> Generator[object]:
        try:
            yield from self._live(task) if task.source.kind == "live" else self._recorded(task)
        except USER_ERRORS as error:
            yield _failure(task, error)

    def _live(self, task: Task) -> Generator[object]:
        from pedcore.media.video.live import Feed

        lost = False
        with closing(task.given or iter(Feed(task.source, task.every, self._threads))) as items:
            for item in items:
                if isinstance(item, Tick):
                    if item.error and not lost:
                        lost = True
                        yield SourceLost(task, item.error)
                    yield item
                    continue
                if lost:
                    lost = False
                    yield SourceBack(task)
                yield self._prefetch(task, item)
        yield SourceEnded(task)

    def _recorded(self, task: Task) -> Generator[object]:
        from pedcore.media.video.reader import recorded_frames
        from pedcore.media.video.thinning import thinned

        seconds = None

        def read() -> Generator[Frame]:
            nonlocal seconds
            seconds = yield from recorded_frames(task.source, task.every, task.start, self._threads)

        with closing(read()) as frames:
            for _, interval in itertools.groupby(frames, lambda frame: frame.index // (RESET_INTERVAL * task.every)):
                for frame in thinned(interval) if task.thin and self._detector.stateful else interval:
                    yield self._prefetch(task, frame)
        yield SourceEnded(task, seconds=seconds)

    def _prefetch(self, task: Task, frame: Frame) -> _Loaded:
        return self._loaded(task, frame, Prefetched(frame.picture or as_picture(frame.image), self._detector))

    def _loaded(self, task: Task, frame: Frame, picture: Picture) -> _Loaded:
        if task.is_photo and not self._one_camera:  # which need not show the scene of the others
            return _Loaded(task, frame, picture.size, picture, picture.size)
        self._first_size = self._first_size or picture.size
        return _Loaded(task, frame, picture.size, picture, self._first_size)


def _stretched(detector: Detector, size: tuple[int, int], to: tuple[int, int]) -> Detector:
    from pedcore.filters.region import Region

    return detector if detector.roi is None else detector.replace(roi=Region(detector.roi).stretched(size, to))


def _nbytes(item: object) -> int:
    """Return the most that a picture and its planes hold."""
    return 6 * item.size[0] * item.size[1] if isinstance(item, _Loaded | FrameResult) else 0


def _failure(task: Task, error: Exception) -> SourceEnded:
    source = task.source
    cause = describe(error).removeprefix(f"{source.location}: ").removeprefix(f"{source.name}: ")
    return SourceEnded(task, f"{source.name}: {cause}")
