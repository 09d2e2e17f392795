"""The one loop of every stream: source, detect, track, analytics. What comes out is a sequence of typed events."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeVar

from pedcore._checks import flag
from pedcore._progress import warn
from pedcore.media.frame import Tick
from pedcore.media.images import as_picture
from pedcore.media.rereading import Rereader
from pedcore.models import load_model
from pedcore.pipeline.search import Prefetched, search_here, with_first_size
from pedcore.pipeline.tasks import FrameResult, Playlist, SourceBack, SourceEnded, SourceLost, Task, tasks_of
from pedcore.tracking import Tracker

if TYPE_CHECKING:
    from pedcore.analytics import Analytic
    from pedcore.detections import Detections
    from pedcore.detector import Detector
    from pedcore.pipeline.time_lapse import TimeLapseCheck
    from pedcore.pipeline.timeline import Timeline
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
        With any, the tasks are one camera's footage, and people carry over from a file to one that follows it at once.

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
        self.search: Callable[[Iterable[Task]], Generator[object]] = functools.partial(
            search_here, self._searcher, one_camera=bool(self.analytics)
        )
        self.stopped = self._searching = False
        self._confirmer: Confirmer | None = None
        self._sequence: int | None = None
        self._size = 0, 0  # of the first frame that the tracker saw
        self._timeline: Timeline | None = None
        self._time_lapse: TimeLapseCheck | None = None

    def run(self, tasks: Iterable[Task]) -> Generator[object]:
        """Yield a `FrameResult` for each picture, the analytics' events after it, and what becomes of the sources.

        After `stop` or Ctrl-C, the analytics still give what they hold, such as the visit that was going on.
        """
        if not self.analytics:
            yield from self._run(tasks)
            return
        from pedcore.pipeline.time_lapse import TimeLapseCheck
        from pedcore.pipeline.timeline import Timeline

        self._timeline, self._time_lapse = Timeline(), TimeLapseCheck(self.detector.threshold)
        if self.detector.roi is not None and isinstance(tasks, list) and tasks and tasks[0].source.kind != "live":
            tasks = with_first_size(tasks)
        with closing(self._run(tasks)) as events:
            for event in events:
                if isinstance(event, SourceEnded):
                    self._timeline.end(event)
                yield self._timeline.placed(event)
        self._time_lapse.finish()

    def _run(self, tasks: Iterable[Task]) -> Generator[object]:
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
        source, timeline = result.task.source, self._timeline
        if result.frame.picture is None and source.location:  # from a cache or a cluster
            result.frame = rereader.attach(source, result.frame, result.size)
        if result.task.sequence != self._sequence:
            self._sequence = result.task.sequence
            if not (timeline and timeline.begin(result)):
                for analytic in self.analytics:
                    yield from analytic.end_sequence()
                self._forget_everyone(result.size)
        time = timeline.time_of(result) if timeline else result.frame.time
        result.found, result.prefetched = self._people_in(result, time), None
        events = []
        if timeline and self._confirmer and self._time_lapse:
            result.tracks = self._confirmer.update(
                result.frame,
                result.found,
                result.size,
                live=source.kind == "live",
                time=time,
                wall_clock=timeline.wall_clock,
            )
            result.found = result.tracks.found
            self._time_lapse.update(result, result.tracks.step)
            events = [event for analytic in self.analytics for event in analytic.update(result.tracks)]
        yield result
        yield from events

    def _people_in(self, result: FrameResult, time: float | None) -> Detections:
        frame, raw, image = result.frame, result.raw, result.prefetched
        if not self.track:
            return raw if self._searcher is self.detector else raw[raw.scores >= self.detector.threshold]
        if result.found.ids is not None:  # a whole video from a cache or a cluster, which need not be decoded again
            return result.found
        if image is None and len(raw):  # the planes of the search, so that a replay gives the same ids
            image = Prefetched(frame.picture, self._searcher) if frame.picture else frame.image
        if result.size == self._size or (result.task.is_photo and not self.analytics) or image is None:
            return self._tracker.update(raw, time, image)
        # The resolution has changed, and the tracker goes on in the pixels that it knows.
        image = Prefetched(as_picture(image), self._searcher)
        image.size = self._size
        found = self._tracker.update(rescaled(raw, result.size, self._size), time, image)
        return rescaled(found, self._size, result.size)

    def _forget_everyone(self, size: tuple[int, int]) -> None:
        self._tracker, self._size = Tracker(self.detector.threshold, tentative=bool(self.analytics)), size
        if self.analytics:
            from pedcore.tracking.confirmation import Confirmer

            self._confirmer = Confirmer(self.detector.threshold)


def rescaled(found: Detections, size: tuple[int, int], to: tuple[int, int]) -> Detections:
    """Return the boxes of a picture of `size` in the pixels of the same view at another."""
    if size != to:
        found = copy.copy(found)
        found.xywh = found.xywh * (to * 2) / (size * 2)
    return found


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
