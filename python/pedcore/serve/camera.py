"""One camera: a pipeline on a thread of its own, and what the page shows of it."""

from __future__ import annotations

import logging
import statistics
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, NamedTuple

from pedcore._errors import USER_ERRORS, describe
from pedcore.analytics.counting import Counter
from pedcore.analytics.shapes import shapes_of
from pedcore.analytics.visits import VisitDetector
from pedcore.detector import Detector
from pedcore.media.frame import Frame, Tick
from pedcore.media.images.picture import Picture
from pedcore.media.sources import Source, find_sources
from pedcore.media.video.live import Feed
from pedcore.media.wall_clock import WallClock
from pedcore.pipeline import FrameResult, Pipeline, SourceEnded, Task, fixed_camera_options
from pedcore.serve.config import CameraSettings, Drawing, detector_options
from pedcore.serve.reporter import Reporter
from pedcore.serve.store import Store
from pedcore.serve.turns import Turns

_MOST_FPS = 10  # People are followed as well at this rate as at any higher one.
_LATELY = 5.0  # seconds
_SILENCE = 10.0  # Seconds without a picture, after which a camera is offline even if it is still connected.
_RETRY = 5.0  # seconds until a pipeline that failed is tried again
_CLOCK_STEP = 2.0  # Seconds by which the system's clock must be set for the times to follow.

log = logging.getLogger(__name__)


class _SearchedFrame(NamedTuple):
    finished: float
    frame_index: int
    people: int
    lag: float  # seconds since the frame came


class Camera(threading.Thread):
    """Watches one source until it is stopped. A new drawing starts a new pipeline on the same feed.

    Attributes
    ----------
    latest : tuple
        The last picture, or None, and the boxes of its people.
    """

    def __init__(self, name: str, settings: CameraSettings, store: Store, reporter: Reporter, turns: Turns) -> None:
        super().__init__(name=name, daemon=True)
        self.latest: tuple[Picture | None, list[list[float]]] = None, []
        self._settings, self._store, self._reporter = settings, store, reporter
        self._source = _source_of(settings)
        self._detector = Detector(**fixed_camera_options(detector_options(settings.model_extra or {})))
        self._build(settings.drawing)  # Its mistakes are named even while the page's drawing stands in for it.
        self._configured = settings.drawing.model_dump_json()
        self._drawing = Drawing.model_validate_json(store.drawing(name, self._configured))
        self._counter = self._build(self._drawing)[2]
        self._stopping, self._retry, self._redrawing = threading.Event(), threading.Event(), threading.Lock()
        self._problem: str | None = ""  # why it is offline
        self._searches: deque[_SearchedFrame] = deque(maxlen=round(_LATELY * _MOST_FPS))
        self._turns, self._turn = turns, ExitStack()

    def stop(self) -> None:
        self._stopping.set()
        self._retry.set()

    def redraw(self, drawing: Drawing) -> None:
        """Take new lines, zones and region, or raise and keep the old."""
        detector, _, counter = self._build(drawing)
        if picture := self.latest[0]:
            counter.fit(picture.size)
            detector.for_stream()(picture)
        with self._redrawing:
            self._store.save_drawing(self.name, self._configured, drawing.model_dump_json())
            self._drawing, self._counter = drawing, counter
        self._retry.set()

    def summary(self) -> dict[str, Any]:
        online = self._problem is None
        return {"name": self.name, "online": online, "people": self._people(), "fps": round(self._rates()[0], 2)}

    def details(self) -> dict[str, Any]:
        totals = zip(self._counter.shapes, self._counter.totals, strict=False)
        return self.summary() | {
            "problem": self._problem,
            "drawing": self._drawing.model_dump(),
            "totals": {shape.name: {"in": total.in_, "out": total.out} for shape, total in totals},
            "command": self._drawing.as_command(),
        }

    @property
    def overloaded(self) -> bool:
        """Whether frames that are worth searching are dropped, because searches take too long."""
        searched, sent = self._rates()
        lag = statistics.median([search.lag for search in list(self._searches)[-_MOST_FPS:]] or [0])
        return searched < 0.8 * min(sent, _MOST_FPS) and lag > 1 / _MOST_FPS

    def run(self) -> None:
        while not self._stopping.is_set():
            feed = Feed(self._source, threads=1, forever=True, on_packet=self._reporter.clips.add)
            try:
                with closing(iter(feed)) as items, self._turn:
                    while not self._stopping.is_set():
                        self._watch(items)
            except Exception as error:  # Whatever it was, the camera must not look like an empty scene.
                if describe(error) != self._problem and not isinstance(error, USER_ERRORS):
                    log.exception("%r failed", self.name)
                self._reporter.end_visit()
                self._set_problem(describe(error))
                self._retry.wait(_RETRY)
                self._retry.clear()
        self._reporter.close()

    def _build(self, drawing: Drawing) -> tuple[Detector, VisitDetector, Counter]:
        detector = self._detector.replace(roi=drawing.roi)
        detector.check()
        return detector, VisitDetector(self._settings.gap), Counter(shapes_of(drawing.lines, drawing.zones), per=1)

    def _watch(self, items: Iterator[Frame | Tick]) -> None:
        drawing = self._drawing
        detector, visits, self._counter = self._build(drawing)
        task = Task(Source("live", "", self._source.name), given=self._paced(items, drawing), began=WallClock(0))
        for event in Pipeline(detector, analytics=[visits, self._counter]).run([task]):
            self._turn.close()  # Any event means that the search is over.
            if isinstance(event, FrameResult) and event.tracks:
                frame, people, lag = event.frame, event.tracks.people, time.time() - event.tracks.time
                self.latest = frame.picture, people.xywh.tolist()
                self._searches.append(_SearchedFrame(time.monotonic(), frame.index, len(people), lag))
                self._set_problem(None)
                self._reporter.update_visit(visits.visit)
            elif isinstance(event, SourceEnded) and event.error:
                raise ValueError(event.error)
            else:
                self._reporter.add(event)

    def _paced(self, items: Iterator[Frame | Tick], drawing: Drawing) -> Generator[Frame | Tick]:
        """Pass on no more frames than are worth searching, in Unix time, until the drawing or the clock is changed."""
        origin, due, heard = None, 0.0, time.monotonic()
        booted = time.time() - heard
        for item in items:
            now = time.monotonic()
            if self._stopping.is_set() or self._drawing is not drawing or abs(time.time() - now - booted) > _CLOCK_STEP:
                return
            if isinstance(item, Tick):
                self._set_problem(item.error or ("no picture is coming" if now > heard + _SILENCE else self._problem))
                if origin:
                    yield Tick(origin + item.time, None)
                continue
            heard, seconds = now, item.time or 0
            origin = origin or time.time() - seconds
            if self._problem is not None:  # so that a drawing that does not fit the picture can be mended
                self.latest = item.picture, []
            if seconds >= due:
                due = max(due, seconds - 0.5 / _MOST_FPS) + 1 / _MOST_FPS
                with self._turn:
                    self._turn.enter_context(self._turns)
                    yield replace(item, time=origin + seconds)

    def _set_problem(self, problem: str | None) -> None:
        # Some cameras have a key in their path, so not even the address without its password is shown.
        problem = problem and problem.removeprefix(f"{self._source.name}: ").replace(self._source.name, "it")
        self._problem = problem and problem.replace("--insecure", "insecure: true")  # as the configuration has it
        if problem is not None:
            self._searches.clear()
        self._reporter.set_problem(self._problem)
        self._reporter.set_people(self._people())

    def _people(self) -> int:
        """Count the most in the last second of frames, so that someone who is missed in one does not flicker."""
        recent = list(self._searches)[-_MOST_FPS:]
        return max((search.people for search in recent if search.finished > recent[-1].finished - 1), default=0)

    def _rates(self) -> tuple[float, float]:
        """Return the frames a second that were searched lately, and that the camera sent."""
        now, searches = time.monotonic(), list(self._searches)
        if len(searches) < 2:
            return 0, 0
        searches = [search for search in searches[:-2] if search.finished > now - 2 * _LATELY] + searches[-2:]
        first, last = searches[0], searches[-1]
        seconds = max(last.finished - first.finished, now - first.finished - 1, 1 / _MOST_FPS)
        return (len(searches) - 1) / seconds, (last.frame_index - first.frame_index) / seconds


def _source_of(settings: CameraSettings) -> Source:
    source, *others = find_sources([settings.source], insecure=settings.insecure)
    if settings.source.startswith("/dev/"):  # which may be unplugged just now
        return source._replace(kind="live")
    if others or source.kind == "photo":
        raise ValueError("source must be one stream's address, camera's number or recording")
    return source
