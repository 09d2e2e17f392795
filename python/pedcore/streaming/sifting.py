"""From the faint boxes of a search to the people that are reported: over the threshold, or tracked."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pedcore.streaming.jobs import Event, Seen
from pedcore.streaming.scan import Ready

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.detector import Detector
    from pedcore.tracking import Tracker


@dataclass(frozen=True)
class Sieve:
    """Of the boxes of `searcher`, reports those that reach `threshold`, or with `track` the people whom they start."""

    searcher: Detector
    threshold: float
    track: bool

    @classmethod
    def of(cls, detector: Detector, track: bool, faint: float = 1) -> Sieve:
        """Report the people of `detector`, but search as low as tracking needs, and down to the score `faint`."""
        lowest = min(faint, _tracker(detector.threshold).floor) if track else faint
        searcher = detector.replace(threshold=lowest) if lowest < detector.threshold else detector
        return cls(searcher, detector.threshold, track)

    def sift(self, events: Generator[Event]) -> Generator[Event]:
        """Give each result all its boxes as `faint`, and the people as `found`, unless that is done."""
        tracker, sequence = None, None
        with closing(events):
            for event in events:
                if event.job.sequence != sequence:
                    tracker, sequence = None, event.job.sequence
                if not isinstance(event, Seen):
                    tracker = None if sequence else tracker  # an iterable may name one video twice
                elif event.faint is None:
                    found = event.found
                    if self.track:
                        tracker = tracker or _tracker(self.threshold)
                        found = self._tracked(tracker, event)
                    elif len(found) and found.scores[-1] < self.threshold:
                        found = found[found.scores >= self.threshold]
                    event = Seen(event.job, event.frame, found, event.size, event.found)
                yield event

    def _tracked(self, tracker: Tracker, seen: Seen) -> Detections:
        frame, image = seen.frame, seen.searched
        if image is None and len(seen.found):  # with the planes of the search, so that a replay gives the same ids
            image = Ready(frame.picture, self.searcher) if frame.picture else frame.image
        return tracker.update(seen.found, frame.time, image)


def _tracker(threshold: float) -> Tracker:
    from pedcore.tracking import Tracker

    return Tracker(threshold)
