"""Spreads photos and videos over a Dask cluster. Needs the extra ``cluster``."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
import itertools
import math
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pedcore._progress import warn
from pedcore.media.frame import Frame
from pedcore.pipeline import FrameResult, Pipeline, Playlist, SourceEnded, Task, select
from pedcore.pipeline.tasks import RESET_INTERVAL, batches

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.detector import Detector

__all__ = ["stream"]

Event = FrameResult | SourceEnded

_PHOTOS_PER_TASK = 16
_TASKS_PER_THREAD = 4  # under way, so that one long video does not idle the rest
_CONNECT_SECONDS = 10
_POLL_SECONDS, _PATIENCE_SECONDS = 0.5, 30


def stream(
    detector: Detector, source: Any, client: Any, *, every: int = 1, track: bool = False, fps: float | None = None
) -> Generator[tuple[Frame, Detections]]:
    """Do as `Detector.stream` does, with the same results in the same order, on a cluster.

    Parameters
    ----------
    detector : Detector
    source : path or list of paths
        Photos, videos, folders or glob patterns, which every worker must see at the same absolute path.
    client : distributed.Client or str
        A client, or a scheduler's address.
    every, track, fps
        As for `Detector.stream`.

    Yields
    ------
    frame : Frame
        Its `image` is None: pixels stay on the workers.
    found : Detections
    """
    tasks, pipeline = Playlist(source, every, fps=fps).tasks, Pipeline(detector, track=track)
    pipeline.search = functools.partial(search_on_cluster, client, pipeline)
    return ((_without_pixels(result.frame), result.found) for result in select(FrameResult, pipeline.run(tasks), tasks))


def search_on_cluster(client: Any, pipeline: Pipeline, tasks: Iterable[Task]) -> Generator[object]:
    """Stand in for the detect stage of `pipeline`. Dask gives a dead worker's work to another."""
    if any(task.source.kind == "live" for task in tasks):
        raise ValueError("a cluster takes photos and video files, not a camera or stream")
    pipeline.detector.check()
    parts = batches(map(_with_absolute_path, tasks), RESET_INTERVAL if pipeline.detector.stateful else _PHOTOS_PER_TASK)
    with _connected(client) as connection:
        cluster = _Cluster(connection, pipeline)
        pending: deque[tuple[list[Task], Any]] = deque()
        while True:
            room = _TASKS_PER_THREAD * max(1, sum(connection.nthreads().values())) - len(pending)
            pending.extend((batch, cluster.submit(batch)) for batch in itertools.islice(parts, max(0, room)))
            if not pending:
                return
            batch, future = pending.popleft()
            if (events := cluster.result(future)) is None:
                for _, other in pending:  # so that no other task is near when a worker dies again
                    cluster.result(other)
                events = cluster.one_by_one(batch)
            yield from events


class _Cluster:
    def __init__(self, client: Any, pipeline: Pipeline) -> None:
        self._client, self._pipeline = client, pipeline
        self._detector: Any = None
        self._idle_since: float | None = -math.inf  # at the start, say so at once
        self._workers()

    def submit(self, tasks: list[Task], worker: str | None = None) -> Any:
        pipeline = self._pipeline
        if self._detector is None or self._detector.status == "error":
            # As a task, unlike scattered data, the detector outlives the workers that hold it.
            self._detector = self._client.submit(_on_one_thread, pipeline.detector, pure=False)
        # Analytics follow people from file to file, so they cannot have them tracked on a worker.
        # Inside an object, since Dask searches plain arguments for tasks and keys.
        work = _Work(tasks, pipeline.track and not pipeline.analytics, pipeline.min_score)
        return self._client.submit(work, self._detector, pure=False, workers=worker)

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

    def one_by_one(self, tasks: list[Task]) -> list[Event]:
        """Find the files that kill workers, and do the rest. Dask also blames the tasks that only ran beside them."""
        alone = {task: self._try_once(task) for task in tasks}
        sound = [task for task in tasks if alone[task] is not None]
        if self._pipeline.detector.stateful and len(tasks) > 1:  # each result depends on the photos before it
            events = self.result(self.submit(sound))
        else:
            events = [event for task in sound for event in alone[task] or ()]
        lost = [task for task in tasks if events is None or alone[task] is None]
        failures = [SourceEnded(task, f"{task.source.name}: the workers that read it kept dying") for task in lost]
        return sorted([*(events or ()), *failures], key=lambda event: event.task.position)

    def _try_once(self, task: Task) -> list[Event] | None:
        """Tie a task to one worker, so that it kills no more. A local cluster gives up workers that keep dying."""
        while not (workers := self._workers()):
            time.sleep(_POLL_SECONDS)
        return self.result(self.submit([task], workers[0]), workers[0])

    def _workers(self) -> list[str]:
        """List the workers, and say so if there has been none for long."""
        workers, now = list(self._client.nthreads()), time.monotonic()
        self._idle_since = None if workers else self._idle_since or now
        if self._idle_since and now - self._idle_since > _PATIENCE_SECONDS:
            self._idle_since = math.inf
            warn("the scheduler has no workers; waiting for one")
        return workers


@dataclasses.dataclass
class _Work:
    tasks: list[Task]
    track: bool
    min_score: float

    def __call__(self, detector: Detector) -> list[object]:
        pipeline, first, events = Pipeline(detector, track=self.track, min_score=self.min_score), self.tasks[0], []
        whole_video = not first.is_photo and not first.start  # so it is tracked here, where the pixels are
        for event in pipeline.run(self.tasks) if whole_video else pipeline.search(self.tasks):
            if isinstance(event, FrameResult):
                event.frame, event.prefetched = _without_pixels(event.frame), None
            events.append(event)
        return events


def _on_one_thread(detector: Detector) -> Detector:
    """Dask already runs a task on each of a worker's threads."""
    return detector.replace(threads=1)


def _without_pixels(frame: Frame) -> Frame:
    return Frame(frame.index, frame.time, frame.name)


def _with_absolute_path(task: Task) -> Task:
    return task._replace(source=task.source._replace(location=str(Path(task.source.location).absolute())))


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
