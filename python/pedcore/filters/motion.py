"""The motion filter."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import SetOnce, number, whole_number
from pedcore.filters.base import Filter

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.grid import Scan
    from pedcore.models import Model


class Motion(SetOnce, Filter):
    """For streams from a fixed camera: skips what has not changed.

    The network reuses its own work, and takes neither setting. A window model scores the windows that changed or are
    near recent people, and a share of the rest. The first frame is scanned whole, as is any in which much of the
    picture changes.

    Parameters
    ----------
    threshold : float
        The share of the object's box that must differ from the background.
    refresh : int
        Every window is scanned at least once in this many frames.
    """

    stateful = True

    def __init__(self, threshold: float = 0.35, *, refresh: int = 100) -> None:
        self.threshold = number("threshold", threshold, 0, 1)
        self.refresh = whole_number("refresh", refresh, 1, 1_000_000)

    def keep(self, scan: Scan) -> NDArray[np.bool_]:
        raise ValueError(
            "filter 'motion' compares the frames of a stream, and this is a single image; "
            "pass the video or its frames to Detector.stream, or use another filter"
        )

    def for_stream(self, model: Model) -> tuple[Filter | None, Model]:
        remembering = model.for_fixed_camera()
        return (None, remembering) if remembering else (_Watching(self), model)

    def __repr__(self) -> str:
        return f"Motion(threshold={self.threshold}, refresh={self.refresh})"


class _Watching(Filter):
    """A motion filter with the memory of one stream."""

    def __init__(self, settings: Motion) -> None:
        self._memory = _core.Motion(settings.threshold, settings.refresh)

    def keep(self, scan: Scan) -> NDArray[np.bool_]:
        return self._memory.keep(scan.image, scan.grid.pyramid, scan.grid.box)

    def observe(self, scan: Scan, hits: NDArray[np.int64], found: Detections) -> None:
        self._memory.follow(found.xywh)
