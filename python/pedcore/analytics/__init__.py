"""What confirmed tracks mean: crossings, counts and visits. Tracks in, typed events out, and no files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pedcore.tracking.confirmation import TrackedFrame


class Analytic:
    """A state machine over one stream. Each call returns the events that are now certain."""

    def update(self, tracked: TrackedFrame) -> Sequence[object]:
        """Take the next frame."""
        return []

    def tick(self, time: float) -> Sequence[object]:
        """Learn that a camera has sent no new frame by `time`."""
        return []

    def end_sequence(self) -> Sequence[object]:
        """Forget everyone, as any further frame is of another recording, with new ids and times."""
        return []

    def finish(self) -> Sequence[object]:
        """Give up all that is left."""
        return self.end_sequence()
