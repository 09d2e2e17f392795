"""Spreads photos and videos over a Dask cluster. Needs the extra ``cluster``."""

from __future__ import annotations

import dataclasses
import itertools
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pedcore._progress import warn
from pedcore.streaming.front import jobs_for, pairs
from pedcore.streaming.jobs import Ended, Event, Job, Seen, batches
from pedcore.streaming.scan import scan

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.detector import Detector
    from pedcore.video.frame import Frame

__all__ = ["stream"]

_PHOTOS_PER_TASK = 16
_TASKS_PER_THREAD = 4  # under way, so that one long video does not idle the rest
_CONNECT_SECONDS = 10


def stream(detector: Detector, source: Any, client: Any, *, every: int = 1) -> Generator[tuple[Frame, Detections]]:
    """Do as `Detector.stream` does, with the same results in the same order, on a cluster.

    Parameters
    ----------
    detector : Detector
    source : path or list of paths
        Photos, videos, folders or glob patterns, which every worker must see at the same absolute path.
    client : distributed.Client or str
        A client, or a scheduler's address.
    every : int

    Yields
    ------
    frame : Frame
        Its `image` is None: pixels stay on the workers.
    found : Detections
    """
    jobs = jobs_for(source, every)
    if jobs is None:
        raise TypeError(f"source must be a path or a list of paths for a cluster, not {type(source).__name__}")
    return pairs(scan_on_cluster(detector, jobs, every, client), several=len(jobs) > 1)


def scan_on_cluster(detector: Detector, jobs: list[Job], every: int, client: Any) -> Generator[Event]:
    """Yield the events of `scan`. Dask gives the tasks of a worker that dies to another."""
    if any(job.source.kind == "live" for job in jobs):
        raise ValueError("a cluster takes photos and video files, not a camera or stream")
    detector.check()
    parts = batches(map(_with_absolute_path, jobs), every, remembers=detector.stateful, size=_PHOTOS_PER_TASK)
    with _connected(client) as cluster:
        from distributed import KilledWorker

        if not cluster.nthreads():
            warn("the scheduler has no workers yet; waiting for one")
        # As a task, unlike scattered data, the detector outlives the workers that hold it.
        shared = cluster.submit(_on_one_thread, detector, pure=False)
        pending: deque[tuple[list[Job], Any]] = deque()
        while True:
            room = _TASKS_PER_THREAD * max(1, sum(cluster.nthreads().values())) - len(pending)
            for batch in itertools.islice(parts, max(0, room)):
                # Inside an object, since Dask searches plain arguments for tasks and keys.
                pending.append((batch, cluster.submit(_Task(batch, every), shared, pure=False)))
            if not pending:
                return
            batch, future = pending.popleft()
            try:
                yield from future.result()
            except CancelledError as error:
                raise ConnectionError("the scheduler went away, or cancelled the work") from error
            except KilledWorker:
                yield from (
                    Ended(f"{job.source.name}: workers kept dying at its task") for job in batch if not job.done
                )


@dataclasses.dataclass
class _Task:
    jobs: list[Job]
    every: int

    def __call__(self, detector: Detector) -> list[Event]:
        return list(_without_pixels(scan(detector, self.jobs, self.every)))


def _on_one_thread(detector: Detector) -> Detector:
    """Dask already runs a task on each of a worker's threads."""
    return detector.replace(threads=1)


def _without_pixels(events: Iterable[Event]) -> Iterator[Event]:
    for event in events:
        yield event._replace(frame=dataclasses.replace(event.frame, picture=None)) if isinstance(event, Seen) else event


def _with_absolute_path(job: Job) -> Job:
    return job._replace(source=job.source._replace(location=str(Path(job.source.location).absolute())))


@contextmanager
def _connected(client: Any) -> Iterator[Any]:
    try:
        import distributed
    except ImportError as error:
        raise ImportError('a cluster needs Dask. Install the extra with: pip install "pedcore[cluster]"') from error
    connect: Any = distributed.Client
    if not isinstance(client, str):
        yield client
        return
    # A client takes 20 s to give up on an address that this refuses.
    distributed.comm.addressing.get_address_host(client)
    with connect(client, timeout=_CONNECT_SECONDS, set_as_default=False) as own:
        yield own
