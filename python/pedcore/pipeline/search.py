"""The first two stages on this machine: reading and detection, side by side."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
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

    def planes(self, least: tuple[int, int], threads: int = 1) -> _core.Image:
        width, height = self._planes.size
        return self._planes if width >= least[0] and height >= least[1] else self._picture.planes(least, threads)


class _Loaded(NamedTuple):
    """A picture that is read, and yet to be searched."""

    task: Task
    frame: Frame
    size: tuple[int, int]
    picture: Picture


def search_here(detector: Detector, tasks: Iterable[Task]) -> Generator[object]:
    """Yield each task's events in order, with all boxes still `found`. A bad file ends only its own task.

    Only a list of tasks is read ahead, since an iterator may be live or reuse its buffer.
    """
    detector.check()
    searcher = _Searcher(detector)
    for (_, photos), group in itertools.groupby(tasks, lambda task: (task.sequence, task.is_photo)):
        run = list(group) if isinstance(tasks, list) else iter(group)  # noqa: B031 (only one branch runs)
        if photos:
            yield from searcher.search(searcher.load_photos(run))
        else:
            for task in run:
                yield from searcher.search(searcher.load_video(task))


class _Searcher:
    """Shares the work among threads.

    A pool with one picture on each thread beats all threads on one picture, but Ctrl-C cannot reach it. So it gets the
    pictures that will be done in a moment, going by the last one, and the rest are left to the calling thread.
    """

    def __init__(self, detector: Detector) -> None:
        self._detector, self._threads = detector, detector.threads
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
                    if now != interval:
                        interval, detect = now, self._detector.for_stream()
                    item = self._detect(detect, item, self._threads)
                yield item
                if isinstance(item, SourceEnded) and not item.task.is_photo:
                    return

    @functools.cached_property
    def _on_one_thread(self) -> Detector:
        return self._detector.replace(threads=1)

    def _detect_in_pool(self, item: object) -> object:
        if self._pooled and isinstance(item, _Loaded) and item.size[0] * item.size[1] <= self._most_pool_pixels:
            return self._detect(self._on_one_thread, item, 1)
        return item

    def _detect(self, detect: Callable[[Any], Detections], item: _Loaded, threads: int) -> FrameResult | SourceEnded:
        task, frame, size, picture = item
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
            picture = as_picture(task.given)
            return _Loaded(task, Frame(index, time, str(index), task.given), picture.size, picture)
        try:
            return self._prefetch(task, Frame(index, time, source.name, picture=as_picture(source.location)))
        except USER_ERRORS as error:
            return _failure(task, error)

    def _decode(self, task: Task) -> Generator[object]:
        lost = False
        try:
            with closing(self._frames(task)) as frames:
                for item in frames:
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
        except USER_ERRORS as error:
            yield _failure(task, error)
        else:
            yield SourceEnded(task)

    def _frames(self, task: Task) -> Generator[Frame | Tick]:
        from pedcore.media.video.live import Feed
        from pedcore.media.video.reader import recorded_frames
        from pedcore.media.video.thinning import thinned

        if task.source.kind == "live":
            yield from task.given or Feed(task.source, task.every, self._threads)
            return
        with closing(recorded_frames(task.source, task.every, task.start, self._threads)) as frames:
            if task.thin and self._detector.stateful:
                for _, interval in itertools.groupby(
                    frames, lambda frame: frame.index // (RESET_INTERVAL * task.every)
                ):
                    yield from thinned(interval)
            else:
                yield from frames

    def _prefetch(self, task: Task, frame: Frame) -> _Loaded:
        picture = frame.picture or as_picture(frame.image)
        return _Loaded(task, frame, picture.size, Prefetched(picture, self._detector))


def _nbytes(item: object) -> int:
    """Return the most that a picture and its planes hold."""
    return 6 * item.size[0] * item.size[1] if isinstance(item, _Loaded | FrameResult) else 0


def _failure(task: Task, error: Exception) -> SourceEnded:
    source = task.source
    cause = describe(error).removeprefix(f"{source.location}: ").removeprefix(f"{source.name}: ")
    return SourceEnded(task, f"{source.name}: {cause}")
