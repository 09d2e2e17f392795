"""Gives each person one id over time. The method is in ``cpp/tracking``."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import flag, number
from pedcore.detections import Detections
from pedcore.media.images import ImageLike, as_pixels
from pedcore.media.images.picture import Picture

#: Seconds between frames that have no times.
FRAME_SECONDS = 1 / 30
#: Seconds without a box, after which a track is over.
LONGEST_GAP = _core.Tracker.LONGEST_GAP
_LEAST_SIDE = 400  # Pixels that are enough for colours. A detector has mostly asked for more already.


class Tracker:
    """Follows the people of one camera, from any detector's boxes. The same input always gives the same ids.

    Parameters
    ----------
    threshold : float
        The score that a box needs to start a track.
    tentative : bool
        Let any box down to `floor` start a track, and report every track at once, for you to judge.

    Attributes
    ----------
    floor : float
        The lowest score that can continue a track. Detect down to it, and people are kept while they are half hidden.
    """

    def __init__(self, threshold: float = 0.5, *, tentative: bool = False) -> None:
        self.threshold = number("threshold", threshold)
        self.floor = min(self.threshold, self.threshold / 5)
        self._tracks = _core.Tracker(self.threshold, flag("tentative", tentative))
        self._time: float | None = None

    def update(self, found: Detections, time: float | None = None, image: ImageLike | None = None) -> Detections:
        """Take the next frame's boxes, and return those that belong to someone, with their `ids`.

        Parameters
        ----------
        found : Detections
            Pass frames without boxes too.
        time : float, optional
            The frame's time in seconds. Without it, frames are taken to come at 30 a second.
        image : array, PIL image or a frame's `picture`, optional
            With it, the colours of people's clothes help to tell them apart.
        """
        if not isinstance(found, Detections):
            raise TypeError(f"found is of type {type(found).__name__}; pass pedcore.Detections(xywh, scores)")
        last = -FRAME_SECONDS if self._time is None else self._time
        now = last + FRAME_SECONDS if time is None else number("time", time)
        # A camera's clock can be set back, and a recording's times can start again.
        seconds = now - last if now > last and self._time is not None else FRAME_SECONDS
        found = found._take((found.scores >= self.floor).nonzero()[0])
        pixels, size = _pixels_at_hand(image) if image is not None and len(found) else (None, (1, 1))
        ids = self._tracks.update(found.xywh, found.scores, seconds, pixels, size)
        self._time = now
        found.ids = ids
        return found if ids.all() else found._take(ids.nonzero()[0])


def _pixels_at_hand(image: ImageLike) -> tuple[_core.Image | NDArray[np.uint8], tuple[int, int]]:
    """Return pixels that take the least work to get, and the size that the boxes refer to."""
    if not isinstance(image, Picture):
        pixels = as_pixels(image)
        return pixels, (pixels.shape[1], pixels.shape[0])
    width, height = image.size
    shrink = max(max(width, height) / _LEAST_SIDE, 1)
    return image.planes((math.ceil(width / shrink), math.ceil(height / shrink))), image.size
