"""From the faint boxes of a search to the people that are reported: over the threshold, or tracked."""

from __future__ import annotations

import functools
from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING

from pedcore.streaming.jobs import Event, Seen
from pedcore.streaming.scan import Ready

if TYPE_CHECKING:
    from pedcore.detector import Detector


class Sieve:
    """What to search with, and how to `sift` its results, to report the people of `detector`.

    Parameters
    ----------
    detector : Detector
    track : bool
        Follow people through each sequence.
    faint : float
        Keep the boxes down to this score in `Seen.faint`.

    Attributes
    ----------
    searcher : Detector
    """

    def __init__(self, detector: Detector, *, track: bool = False, faint: float = 1) -> None:
        self._threshold, self._track = detector.threshold, track
        if track:
            from pedcore.tracking import Tracker

            self._new_tracker = functools.partial(Tracker, detector.threshold)
            faint = min(faint, self._new_tracker().floor)
        self.searcher = detector.replace(threshold=faint) if faint < detector.threshold else detector

    def sift(self, events: Generator[Event]) -> Generator[Event]:
        """Pass on the events of `searcher`, each result with all its boxes as `faint` and the people as `found`."""
        tracker, sequence = None, None
        with closing(events):
            for event in events:
                if not isinstance(event, Seen):
                    tracker = None if event.job.sequence else tracker
                    yield event
                    continue
                job, frame, faint, size, _, searched = event
                if self._track:
                    if tracker is None or sequence != job.sequence:
                        tracker, sequence = self._new_tracker(), job.sequence
                    if searched is None and frame.picture and len(faint):  # the same planes give the same ids
                        searched = Ready(frame.picture, self.searcher)
                    found = tracker.update(faint, frame.time, (searched or frame.image) if len(faint) else None)
                elif len(faint) and faint.scores[-1] < self._threshold:
                    found = faint[faint.scores >= self._threshold]
                else:
                    found = faint
                yield Seen(job, frame, found, size, faint)
