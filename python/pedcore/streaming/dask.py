"""Spreads photos and videos over a Dask cluster. Needs the extra ``cluster``."""

from __future__ import annotations

import asyncio
import dataclasses
import itertools
import math
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pedcore._checks import flag
from pedcore._progress import warn
from pedcore.media.frame import Frame
from pedcore.streaming.front import jobs_for, pairs
from pedcore.streaming.jobs import Ended, Event, Job, Seen, batches
from pedcore.streaming.reread import with_pictures
from pedcore.streaming.scan import scan
from pedcore.streaming.sifting import Sieve

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.detector import Detector

__all__ = ["stream"]

_PHOTOS_PER_TASK = 16
_TASKS_PER_THREAD = 4  # under way, so that one long video does not idle the rest
_CONNECT_SECONDS = 10
_POLL_SECONDS, _PATIENCE_SECONDS = 0.5, 30


def stream(
    detector: Detector, source: Any, client: Any, *, every: int = 1, track: bool = False
) -> Generator[tuple[Frame, Detections]]:
    """Do as `Detector.stream` does, with the same results in the same order, on a cluster.

    Parameters
    ----------
    detector : Detector
    source : path or list of paths
        Photos, videos, folders or glob patterns, which every worker must see at the same absolute path.
    client : distributed.Client or str
        A client, or a scheduler's address.
    every : int
    track : bool

    Yields
    ------
    frame : Frame
        Its `image` is None: pixels stay on the workers.
    found : Detections
    """
    jobs = jobs_for(source, every)
    if jobs is None:
        raise TypeError(f"source must be a path or a list of paths for a cluster, not {type(source).__name__}")
    sieve = Sieve.of(detector, flag("track", track))
    events = sieve.sift(with_pictures(scan_on_cluster(sieve, jobs, every, client)))
    return pairs(_without_pixels(events), several=len(jobs) > 1)


def scan_on_cluster(sieve: Sieve, jobs: list[Job], every: int, client: Any) -> Generator[Event]:
    """Yield the events of `scan`, those of whole videos sifted. Dask gives a dead worker's tasks to another."""
    if any(job.source.kind == "live" for job in jobs):
        raise ValueError("a cluster takes photos and video files, not a camera or stream")
    sieve.searcher.check()
    parts = batches(map(_with_absolute_path, jobs), every, stateful=sieve.searcher.stateful, size=_PHOTOS_PER_TASK)
    with _connected(client) as cluster:
        tasks = _Tasks(cluster, sieve, every)
        pending: deque[tuple[list[Job], Any]] = deque()
        while True:
            room = _TASKS_PER_THREAD * max(1, sum(cluster.nthreads().values())) - len(pending)
            pending.extend((batch, tasks.submit(batch)) for batch in itertools.islice(parts, max(0, room)))
            if not pending:
                return
            batch, future = pending.popleft()
            if (events := tasks.result(future)) is None:
                for _, other in pending:  # so that no other task is near when a worker dies again
                    tasks.result(other)
                events = tasks.one_by_one(batch)
            yield from events


class _Tasks:
    def __init__(self, cluster: Any, sieve: Sieve, every: int) -> None:
        self._cluster, self._sieve, self._every = cluster, sieve, every
        self._shared: Any = None
        self._idle_since: float | None = -math.inf  # at the start, say so at once
        self._workers()

    def submit(self, jobs: list[Job], worker: str | None = None) -> Any:
        if self._shared is None or self._shared.status == "error":
            # As a task, unlike scattered data, the detector outlives the workers that hold it.
            self._shared = self._cluster.submit(_on_one_thread, self._sieve, pure=False)
        # Inside an object, since Dask searches plain arguments for tasks and keys.
        return self._cluster.submit(_Task(jobs, self._every), self._shared, pure=False, workers=worker)

    def result(self, future: Any, worker: str | None = None) -> list[Event] | None:
        """Wait for a task, and return its events, or None if workers kept dying at it, or its own `worker` died."""
        from distributed import KilledWorker

        seconds = _POLL_SECONDS
        try:
            while True:
                with suppress(asyncio.TimeoutError):
                    return list(future.result(seconds))
                seconds *= 2 if future.done() else 1  # a long video's results take a while to fetch
                if worker not in (None, *self._workers()):
                    future.cancel()
                    return None
        except CancelledError as error:
            raise ConnectionError("the scheduler went away, or cancelled the work") from error
        except KilledWorker:
            return None

    def one_by_one(self, jobs: list[Job]) -> list[Event]:
        """Find the files that kill workers, and do the rest. Dask also blames the tasks that only ran beside them."""
        alone = {job: self._try_once(job._replace(done=False)) for job in jobs}
        sound = [job for job in jobs if alone[job] is not None]
        if self._sieve.searcher.stateful and len(jobs) > 1:  # each result depends on the photos before it
            events = self.result(self.submit(sound))
        else:
            events = [event for job in sound for event in alone[job] or ()]
        lost = [job for job in jobs if not job.done and (events is None or alone[job] is None)]
        failures = [Ended(job, f"{job.source.name}: the workers that read it kept dying") for job in lost]
        return sorted([*(events or ()), *failures], key=lambda event: event.job.place)

    def _try_once(self, job: Job) -> list[Event] | None:
        """Tie a task to one worker, so that it kills no more. A local cluster gives up workers that keep dying."""
        while not (workers := self._workers()):
            time.sleep(_POLL_SECONDS)
        return self.result(self.submit([job], workers[0]), workers[0])

    def _workers(self) -> list[str]:
        """List the workers, and say so if there has been none for long."""
        workers, now = list(self._cluster.nthreads()), time.monotonic()
        self._idle_since = None if workers else self._idle_since or now
        if self._idle_since and now - self._idle_since > _PATIENCE_SECONDS:
            self._idle_since = math.inf
            warn("the scheduler has no workers; waiting for one")
        return workers


@dataclasses.dataclass
class _Task:
    jobs: list[Job]
    every: int

    def __call__(self, sieve: Sieve) -> list[Event]:
        events = scan(sieve.searcher, self.jobs, self.every)
        whole_video = self.jobs[0].sequence and not self.jobs[0].start  # so it is tracked here, where the pixels are
        return list(_without_pixels(sieve.sift(events) if whole_video else events))


def _on_one_thread(sieve: Sieve) -> Sieve:
    """Dask already runs a task on each of a worker's threads."""
    return dataclasses.replace(sieve, searcher=sieve.searcher.replace(threads=1))


def _without_pixels(events: Generator[Event]) -> Generator[Event]:
    with closing(events):
        for event in events:
            if isinstance(event, Seen):
                event = event._replace(
                    frame=Frame(event.frame.index, event.frame.time, event.frame.name), searched=None
                )
            yield event


def _with_absolute_path(job: Job) -> Job:
    return job._replace(source=job.source._replace(location=str(Path(job.source.location).absolute())))


@contextmanager
def _connected(client: Any) -> Iterator[Any]:
    try:
        import distributed
    except ImportError as error:
        raise ImportError('a cluster needs Dask. Install the extra with: pip install ".[cluster]"') from error
    connect: Any = distributed.Client
    if not isinstance(client, str):
        yield client
        return
    # A client takes 20 s to give up on an address that this refuses.
    distributed.comm.addressing.get_address_host(client)
    with connect(client, timeout=_CONNECT_SECONDS, set_as_default=False) as own:
        yield own
