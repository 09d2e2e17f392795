"""The one loop of every stream: source, detect, track, analytics. What comes out is a sequence of typed events."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeVar

from pedcore._checks import flag
from pedcore._progress import warn
from pedcore.media.frame import Tick
from pedcore.media.rereading import Rereader
from pedcore.models import load_model
from pedcore.pipeline.search import Prefetched, search_here
from pedcore.pipeline.tasks import FrameResult, Playlist, SourceBack, SourceEnded, SourceLost, Task, tasks_of
from pedcore.tracking import Tracker

if TYPE_CHECKING:
    from pedcore.analytics import Analytic
    from pedcore.detections import Detections
    from pedcore.detector import Detector
    from pedcore.tracking.confirmation import Confirmer

__all__ = ["FrameResult", "Pipeline", "Playlist", "SourceBack", "SourceEnded", "SourceLost", "Task", "tasks_of"]

E = TypeVar("E")
_ERRORS_QUOTED = 10


class Pipeline:
    """The state of one stream. It runs once, on the caller's thread, and shares nothing with other pipelines.

    Parameters
    ----------
    detector : Detector
    track : bool
        Give the people ids. Analytics imply it.
    min_score : float
        Search down to this score, for `FrameResult.raw`, if that is lower than the detector's threshold.
    analytics : iterable of Analytic

    Attributes
    ----------
    search : callable
        The detect stage, from tasks to their events. A cluster may take its place, and a cache may wrap it.
    """

    def __init__(
        self, detector: Detector, *, track: bool = False, min_score: float = 1, analytics: Iterable[Analytic] = ()
    ) -> None:
        self.detector, self.analytics = detector, list(analytics)
        self.track = flag("track", track) or bool(self.analytics)
        self._tracker = Tracker(detector.threshold)
        self.min_score = min(min_score, self._tracker.floor if self.track else detector.threshold)
        self._searcher = detector.replace(threshold=self.min_score) if self.min_score < detector.threshold else detector
        self.search: Callable[[Iterable[Task]], Generator[object]] = functools.partial(search_here, self._searcher)
        self.stopped = self._searching = False
        self._confirmer: Confirmer | None = None
        self._sequence: int | None = None

    def run(self, tasks: Iterable[Task]) -> Generator[object]:
        """Yield a `FrameResult` for each picture, the analytics' events after it, and what becomes of the sources.

        After `stop` or Ctrl-C, the analytics still give what they hold, such as the visit that was going on.
        """
        interruption = None
        with closing(self.search(tasks)) as items, closing(Rereader()) as rereader:
            while not self.stopped:
                try:
                    self._searching = True
                    item = next(items, None)
                    self._searching = False
                except KeyboardInterrupt as error:
                    item, interruption, self.stopped = None, error, True
                if item is None:
                    break
                if isinstance(item, FrameResult):
                    yield from self._process(item, rereader)
                    continue
                if isinstance(item, SourceLost):
                    warn(f"{item.task.source.name}: connection lost ({item.reason}); reconnecting")
                yield item
                if isinstance(item, Tick):
                    yield from (event for analytic in self.analytics for event in analytic.tick(item.time))
            for analytic in self.analytics:
                yield from analytic.finish()
        if interruption:
            raise interruption

    def stop(self) -> None:
        """End `run` at its next frame or tick. Any thread may call this."""
        self.stopped = True

    def interrupt(self, *_: object) -> None:
        """Handle a signal: break into a search, which may be long, but not into writing, unless asked twice."""
        if self._searching or self.stopped:
            raise KeyboardInterrupt
        self.stop()

    def _process(self, result: FrameResult, rereader: Rereader) -> Generator[object]:
        source = result.task.source
        if result.task.sequence != self._sequence:
            for analytic in self.analytics:
                yield from analytic.end_sequence()
            self._start_sequence(result.task.sequence)
        if result.frame.picture is None and source.location:  # from a cache or a cluster
            result.frame = rereader.attach(source, result.frame, result.size)
        result.found, result.prefetched = self._people_in(result), None
        events = []
        if self._confirmer:
            result.tracks = self._confirmer.update(result.frame, result.found, result.size, live=source.kind == "live")
            events = [event for analytic in self.analytics for event in analytic.update(result.tracks)]
        yield result
        yield from events

    def _people_in(self, result: FrameResult) -> Detections:
        frame, raw, image = result.frame, result.raw, result.prefetched
        if not self.track:
            return raw if self._searcher is self.detector else raw[raw.scores >= self.detector.threshold]
        if result.found.ids is not None:  # a whole video from a cache or a cluster, which need not be decoded again
            return result.found
        if image is None and len(raw):  # the planes of the search, so that a replay gives the same ids
            image = Prefetched(frame.picture, self._searcher) if frame.picture else frame.image
        return self._tracker.update(raw, frame.time, image)

    def _start_sequence(self, sequence: int) -> None:
        self._sequence, self._tracker = sequence, Tracker(self.detector.threshold)
        if self.analytics:
            from pedcore.tracking.confirmation import Confirmer

            self._confirmer = Confirmer(self.detector.threshold)


def fixed_camera_options(options: dict[str, Any]) -> dict[str, Any]:
    """Add the motion filter to a detector's options if they name none, and the model can reuse its work with it."""
    if "filter" in options or load_model(options.get("model", "default")).for_fixed_camera() is None:
        return options
    return options | {"filter": "motion"}


def select(kind: type[E], events: Generator[object], tasks: Iterable[Task]) -> Generator[E]:
    """Yield the events of one kind, and then raise if any of `tasks` failed. Among several, log each at once too."""
    several = not isinstance(tasks, list) or len(tasks) > 1
    errors = []
    with closing(events):
        for event in events:
            if isinstance(event, kind):
                yield event
            elif isinstance(event, SourceEnded) and event.error:
                errors.append(event.error)
                if several:
                    warn(event.error)
    if errors:
        head = [f"{len(errors)} of the files failed, and the rest are done:"] if several else []
        raise OSError("\n".join(head + errors[:_ERRORS_QUOTED]))
