"""`count` and `events`: from a source to how many people came, and when."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeVar

from pedcore.detector import Detector
from pedcore.media.images import as_picture
from pedcore.models import load_model
from pedcore.streaming.front import jobs_for, stream
from pedcore.tracking.counter import Count, Counter
from pedcore.tracking.places import Shapes, places_of
from pedcore.tracking.visits import Visit, Watcher

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.media.frame import Frame

Row = TypeVar("Row")


def count(
    source: Any, *, lines: Shapes = (), zones: Shapes = (), per: float = 60, every: int = 1, **options: Any
) -> Generator[Count]:
    """Count the people who cross lines and who are in zones. A person's place is their feet.

    Parameters
    ----------
    source
        As for `Detector.stream`. Several recordings follow each other on one clock.
    lines : list, or dict by name
        Each is (x1, y1, x2, y2). Going from its first point to its second, "in" is from your right to your left.
    zones : list, or dict by name
        Each is a box (x, y, width, height) or a polygon of (x, y) points. With no line or zone, the picture is a zone.
    per : float
        The seconds in a period.
    every : int
        Take only every so many frames.
    **options
        Those of `Detector`. With the network, `filter` is "motion" unless you pass another, or None.

    Yields
    ------
    Count
        One for each line and zone in each period.
    """
    detector = Detector(**with_defaults(options))
    live = any(job.source.kind == "live" for job in jobs_for(source, every) or ())
    counter = Counter(places_of(lines, zones), per, detector.threshold, live=live)
    frames = stream(detector, source, every=every, track=True)
    return _rows(frames, counter.update, counter.end_recording, counter.finish)


def events(source: Any, *, gap: float = 2, every: int = 1, **options: Any) -> Generator[Visit]:
    """Find the stretches of time in which someone is in view.

    Parameters
    ----------
    source
        As for `Detector.stream`.
    gap : float
        The seconds with no one that end a visit.
    every : int
        Take only every so many frames.
    **options
        Those of `Detector`, such as `roi`. With the network, `filter` is "motion" unless you pass another, or None.

    Yields
    ------
    Visit
        Each as soon as it is over.
    """
    detector = Detector(**with_defaults(options))
    watcher = Watcher(gap, detector.threshold)
    frames = stream(detector, source, every=every, track=True, thin=True)
    return _rows(frames, watcher.update, watcher.end_recording, watcher.end_recording)


def with_defaults(options: dict[str, Any]) -> dict[str, Any]:
    """Add the motion filter to a detector's options if they name none, and the model can reuse its work with it."""
    if "filter" in options or load_model(options.get("model", "default")).for_fixed_camera() is None:
        return options
    return options | {"filter": "motion"}


def _rows(
    frames: Generator[tuple[Frame, Detections]],
    update: Callable[[Frame, Detections, tuple[int, int]], Iterable[Row]],
    end_recording: Callable[[], Iterable[Row]],
    finish: Callable[[], Iterable[Row]],
) -> Generator[Row]:
    """Yield the rows that the frames give. The stream raises for bad files at its end, and the last rows come first."""
    last = None
    try:
        with closing(frames):
            for frame, found in frames:
                if last is not None and not _follows(frame, last):
                    yield from end_recording()
                last = frame
                yield from update(frame, found, (frame.picture or as_picture(frame.image)).size)
    except OSError:
        yield from finish()
        raise
    yield from finish()


def _follows(frame: Frame, last: Frame) -> bool:
    """Tell whether two frames are of one video, or of one run of photos."""
    if frame.time is None or last.time is None:
        return frame.time == last.time
    return frame.name == last.name and frame.index > last.index
