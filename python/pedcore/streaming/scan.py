"""Runs jobs on this machine, with decoding beside detection."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pedcore._errors import USER_ERRORS, describe
from pedcore.images.files import read_image
from pedcore.streaming.jobs import EPOCH, Ended, Event, Job, Seen, batches
from pedcore.video.frame import Frame
from pedcore.video.sources import Source, file_source

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.detector import Detector

    Run = Callable[[Any], Detections]

_EARLY_SECONDS = 0.6
_FIRST_EARLY_PIXELS = 2_500_000


class _Step(NamedTuple):
    """A picture on its way: read, or also searched, or failed."""

    frame: Frame | None = None
    found: Detections | None = None
    error: Exception | None = None

    def pixels(self) -> int:
        return 0 if self.frame is None else int(self.frame.image.shape[0] * self.frame.image.shape[1])

    def nbytes(self) -> int:
        return 0 if self.frame is None else int(self.frame.image.nbytes)


class _Sharing:
    """Decides which pictures a pool's thread searches alone.

    That beats all threads on one picture, but Ctrl-C cannot reach it. So it is for pictures that will be done in a
    moment, going by the last one; the rest are left to the calling thread.
    """

    def __init__(self, detector: Detector) -> None:
        self._threads = detector.threads
        self.possible = self._threads > 1 and not detector.stateful
        self._detector = detector
        self._most_pixels: float = _FIRST_EARLY_PIXELS

    @functools.cached_property
    def _single(self) -> Detector:
        return self._detector.replace(threads=1)

    def early(self, step: _Step) -> _Step:
        """Search on a pool's thread, if that suits."""
        suits = self.possible and step.pixels() <= self._most_pixels
        return self._timed(self._single, step, 1) if suits else step

    def late(self, run: Run, step: _Step) -> _Step:
        """Search on the calling thread, unless that is done."""
        return self._timed(run, step, self._threads) if step.found is None else step

    def _timed(self, run: Run, step: _Step, threads: int) -> _Step:
        step = _search(run, step)
        if step.found is not None and (seconds := threads * sum(step.found.stats.seconds.values())):
            self._most_pixels = step.pixels() * min(4.0, _EARLY_SECONDS / seconds)
        return step


def scan(detector: Detector, jobs: Iterable[Job], every: int) -> Generator[Event]:
    """For each job that is not done, in order, yield its results and then its end. A bad file ends only its own job."""
    detector.check()
    for batch in batches(jobs, every, remembers=detector.stateful):
        if batch[0].source.kind == "photo":
            yield from _scan_photos(detector, batch)
        else:
            yield from _scan_video(detector, batch[0], every)


def scan_images(detector: Detector, items: Iterable[Any], every: int) -> Generator[Event]:
    """Scan images or files' paths one by one, since an iterable may be live or reuse its buffer."""
    run, places = detector.for_stream(), itertools.count()
    for item in items:
        source = file_source(Path(item)) if isinstance(item, str | os.PathLike) else None
        if source and source.kind != "photo":
            yield from _scan_video(detector, Job(source), every)
        elif (place := next(places)) % every:
            continue
        elif source:
            yield _event(_search(run, _load(Job(source, place))), source)
        else:
            yield Seen(Frame(place, None, str(place), item), run(item), None)


def _scan_photos(detector: Detector, jobs: list[Job]) -> Generator[Event]:
    sharing = _Sharing(detector)
    if len(jobs) > 1:
        from pedcore.streaming.lookahead import map_ahead  # a single photo starts sooner without it

        steps = map_ahead(lambda job: sharing.early(_load(job)), jobs, detector.threads, _Step.nbytes)
    else:
        steps = (_load(job) for job in jobs)
    run = detector.for_stream()
    with closing(steps):
        for job, step in zip(jobs, steps, strict=True):
            event = _event(sharing.late(run, step), job.source)
            if not job.done:
                yield from (event, Ended()) if isinstance(event, Seen) else (event,)


def _scan_video(detector: Detector, job: Job, every: int) -> Generator[Event]:
    from pedcore.streaming.lookahead import map_ahead

    span, sharing = EPOCH * every, _Sharing(detector)
    with ExitStack() as stack:
        first = job.start // span * span if detector.stateful else job.start
        steps = decoded = stack.enter_context(closing(_decode(job.source, every, first)))
        if job.source.kind == "video":  # to read ahead of a camera would be to fall behind it
            ahead = map_ahead(lambda _: next(decoded, _Step()), itertools.count(), 1, _Step.nbytes)
            stack.enter_context(closing(ahead))
            steps = (step for step in itertools.takewhile(any, ahead))
            if sharing.possible:
                steps = stack.enter_context(closing(map_ahead(sharing.early, steps, detector.threads, _Step.nbytes)))
        epoch, run = 0, detector.for_stream()
        for step in steps:
            if step.frame is not None and step.frame.index // span != epoch:
                epoch, run = step.frame.index // span, detector.for_stream()
            event = _event(sharing.late(run, step), job.source)
            if isinstance(event, Ended):
                yield event
                return
            if event.frame.index >= job.start:
                yield event
    yield Ended()


def _load(job: Job) -> _Step:
    try:
        return _Step(Frame(job.place, None, job.source.name, read_image(job.source.location)))
    except USER_ERRORS as error:
        return _Step(error=error)


def _decode(source: Source, every: int, start: int) -> Generator[_Step]:
    from pedcore.video.live import live_frames
    from pedcore.video.reader import recorded_frames

    frames = live_frames(source, every) if source.kind == "live" else recorded_frames(source, every, start)
    try:
        with closing(frames):
            yield from map(_Step, frames)
    except USER_ERRORS as error:
        yield _Step(error=error)


def _search(run: Run, step: _Step) -> _Step:
    if step.frame is None:
        return step
    try:
        return _Step(step.frame, run(step.frame.image))
    except USER_ERRORS as error:
        return _Step(error=error)


def _event(step: _Step, source: Source) -> Event:
    if step.frame is None or step.found is None:
        assert step.error is not None
        message = describe(step.error)
        return Ended(f"{source.name}: {message.removeprefix(f'{source.location}: ').removeprefix(f'{source.name}: ')}")
    height, width = step.frame.image.shape[:2]
    return Seen(step.frame, step.found, (width, height))
