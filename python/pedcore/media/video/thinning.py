"""Passes over the frames of a recording that add little, before any is converted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from pedcore.media.frame import Frame
from pedcore.media.video.picture import VideoPicture

_SHORTEST_WAIT = 0.075  # Seconds. People are followed as well at ten frames a second as at sixty.
_LONGEST_WAIT = 0.195  # What changes too little to be noticed here is still seen this often.
_LEVELS, _SAMPLES = 20, 4  # A frame has changed if so many of its samples have, by more than so many levels.


def thinned(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Yield about ten frames a second while they change, and five while they do not.

    The frame before a change is yielded too, as is the last one looked at, so that a stillness ends at its true time.
    """
    known, earliest, due, held = None, 0.0, 0.0, None
    for frame in frames:
        if (time := frame.time or 0) < earliest:
            continue
        earliest = time + _SHORTEST_WAIT
        samples = frame.picture.luma_samples() if isinstance(frame.picture, VideoPicture) else None
        still = (
            samples is not None
            and known is not None
            and samples.shape == known.shape
            and np.count_nonzero(np.abs(samples - known) > _LEVELS) < _SAMPLES
        )
        if still and time < due:
            held = frame
            continue
        if held and not still:
            yield held
        known, due, held = samples, time + _LONGEST_WAIT, None
        yield frame
    if held:
        yield held
