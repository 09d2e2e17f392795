"""Runs jobs on this machine, with decoding beside detection."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pedcore._errors import USER_ERRORS, describe
from pedcore.media.frame import Frame
from pedcore.media.images import as_picture
from pedcore.media.images.picture import Picture
from pedcore.media.sources import Source, file_source
from pedcore.streaming.jobs import EPOCH, Ended, Event, Job, Seen, batches
from pedcore.streaming.lookahead import map_ahead, read_ahead

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pedcore import _core
    from pedcore.detections import Detections
    from pedcore.detector import Detector

    Run = Callable[[Any], Detections]

_EARLY_SECONDS = 0.6
_FIRST_EARLY_PIXELS = 2_500_000
_IN_MEMORY = Source("photo", "", "")


class Ready(Picture):
    """A picture whose planes for one detector are made now, on the thread that reads it."""

    def __init__(self, picture: Picture, detector: Detector) -> None:
        self.size, self._picture = picture.size, picture
        self._planes = picture.planes(detector.least_size(picture.size))

    def pixels(self) -> NDArray[np.uint8]:
        return self._picture.pixels()

    def planes(self, least: tuple[int, int], threads: int = 1) -> _core.Image:
        width, height = self._planes.size
        return self._planes if width >= least[0] and height >= least[1] else self._picture.planes(least, threads)


class _Step(NamedTuple):
    """A picture on its way: read, or also searched, or failed."""

    job: Job
    frame: Frame | None = None
    ready: Ready | None = None
    found: Detections | None = None
    error: Exception | None = None

    def pixels(self) -> int:
        return 0 if self.ready is None else self.ready.size[0] * self.ready.size[1]

    def nbytes(self) -> int:
        """Return the most that the picture and its planes hold."""
        return 6 * self.pixels()


class _Sharing:
    """Decides which pictures a pool's thread searches alone.

    That beats all threads on one picture, but Ctrl-C cannot reach it. So it is for pictures that will be done in a
    moment, going by the last one; the rest are left to the calling thread.
    """

    def __init__(self, detector: Detector) -> None:
        self.detector, self.threads = detector, detector.threads
        self.possible = self.threads > 1 and not detector.stateful
        self._most_pixels: float = _FIRST_EARLY_PIXELS

    @functools.cached_property
    def _single(self) -> Detector:
        return self.detector.replace(threads=1)

    def early(self, step: _Step) -> _Step:
        """Search on a pool's thread, if that suits."""
        suits = self.possible and step.pixels() <= self._most_pixels
        return self.search(self._single, step, 1) if suits else step

    def search(self, run: Run, step: _Step, threads: int) -> _Step:
        """Search with `run`, which uses so many `threads`, unless that is done."""
        if step.frame is None or step.found is not None:
            return step
        try:
            found = run(step.ready or step.frame.image)
        except USER_ERRORS as error:
            if step.job.source is _IN_MEMORY:  # the caller's mistake, and no bad file
                raise
            return _Step(step.job, error=error)
        if self.possible and (seconds := threads * sum(found.stats.seconds.values())):
            self._most_pixels = step.pixels() * min(4.0, _EARLY_SECONDS / seconds)
        return _Step(step.job, step.frame, step.ready, found)


def scan(detector: Detector, jobs: Iterable[Job], every: int) -> Generator[Event]:
    """For each job that is not done, in order, yield its results and then its end. A bad file ends only its own job."""
    detector.check()
    sharing = _Sharing(detector)
    for batch in batches(jobs, every, stateful=detector.stateful):
        steps = _video_steps(sharing, batch[0], every) if batch[0].sequence else _photo_steps(sharing, batch)
        yield from _search_sequence(sharing, steps, every)


def scan_images(detector: Detector, items: Iterable[Any], every: int) -> Generator[Event]:
    """Scan images or files' paths one by one, since an iterable may be live or reuse its buffer."""
    sharing, places = _Sharing(detector), itertools.count()

    def steps_of(group: Iterable[tuple[Job, Any]]) -> Generator[_Step]:
        for job, item in group:
            if job.source is _IN_MEMORY:
                yield _Step(job, Frame(job.place, None, str(job.place), item))
            else:
                yield _load(detector, job)

    def job_of(item: Any) -> tuple[Job, Any]:
        source = file_source(Path(item)) if isinstance(item, str | os.PathLike) else _IN_MEMORY
        return Job(source, next(places) if source.kind == "photo" else 0), item

    wanted = (pair for pair in map(job_of, items) if pair[0].place % every == 0)
    for videos, group in itertools.groupby(wanted, lambda pair: bool(pair[0].sequence)):
        for steps in (_video_steps(sharing, job, every) for job, _ in group) if videos else [steps_of(group)]:
            yield from _search_sequence(sharing, steps, every)


def _search_sequence(sharing: _Sharing, steps: Generator[_Step], every: int) -> Generator[Event]:
    """Search one video, or a run of photos, with a memory that starts afresh in each epoch."""
    epoch = None
    with closing(steps):
        for step in steps:
            if step.frame is not None:
                if (now := step.frame.index // (EPOCH * every)) != epoch:
                    epoch, run = now, sharing.detector.for_stream()
                step = sharing.search(run, step, sharing.threads)
            job, frame, ready, found, error = step
            if job.done:
                continue
            if frame is not None and found is not None and frame.index >= job.start:
                yield Seen(job, frame, found, None if ready is None else ready.size, searched=ready)
            if frame is None or not job.sequence:
                yield Ended(job, None if error is None else _message(job.source, error))
                if job.sequence:
                    return


def _photo_steps(sharing: _Sharing, jobs: list[Job]) -> Generator[_Step]:
    if len(jobs) == 1:  # with nothing to work ahead on, it gets every thread
        return (_load(sharing.detector, job) for job in jobs)
    if sharing.threads == 1:
        return read_ahead((_load(sharing.detector, job) for job in jobs), _Step.nbytes)
    return map_ahead(lambda job: sharing.early(_load(sharing.detector, job)), jobs, sharing.threads, _Step.nbytes)


def _video_steps(sharing: _Sharing, job: Job, every: int) -> Generator[_Step]:
    steps = _decode(sharing.detector, job, every)
    if job.source.kind == "live":  # to read ahead of a camera would be to fall behind it
        yield from steps
        return
    with closing(read_ahead(steps, _Step.nbytes)) as ahead:
        yield from map_ahead(sharing.early, ahead, sharing.threads, _Step.nbytes) if sharing.possible else ahead


def _load(detector: Detector, job: Job) -> _Step:
    try:
        picture = as_picture(job.source.location)
        return _Step(job, Frame(job.place, None, job.source.name, picture=picture), Ready(picture, detector))
    except USER_ERRORS as error:
        return _Step(job, error=error)


def _decode(detector: Detector, job: Job, every: int) -> Generator[_Step]:
    """Yield a step for each frame of a video, and one without a frame for its end."""
    from pedcore.media.video.live import live_frames
    from pedcore.media.video.reader import recorded_frames
    from pedcore.media.video.thinning import thinned

    source, span = job.source, EPOCH * every
    first = job.start // span * span if detector.stateful else job.start
    frames = (
        live_frames(source, every, detector.threads)
        if source.kind == "live"
        else recorded_frames(source, every, first, detector.threads)
    )
    try:
        with closing(frames):
            wanted: Iterable[Frame] = frames
            if job.thin and detector.stateful and source.kind == "video":
                epochs = itertools.groupby(frames, lambda frame: frame.index // span)
                wanted = (frame for _, epoch in epochs for frame in thinned(epoch))
            for frame in wanted:
                assert frame.picture is not None
                yield _Step(job, frame, Ready(frame.picture, detector))
    except USER_ERRORS as error:
        yield _Step(job, error=error)
    else:
        yield _Step(job)


def _message(source: Source, error: Exception) -> str:
    return f"{source.name}: {describe(error).removeprefix(f'{source.location}: ').removeprefix(f'{source.name}: ')}"
