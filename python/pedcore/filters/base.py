"""What every filter is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pedcore._scan import Scan
    from pedcore.detections import Detections


class Filter(ABC):
    """Decides which windows are worth scoring. Filters are immutable and picklable."""

    @abstractmethod
    def keep(self, scan: Scan) -> NDArray[np.bool_]:
        """Return one flag for each window of the scan, by its number."""

    def for_stream(self) -> Filter:
        """Return the filter to use on the frames of one stream, which may remember them."""
        return self

    def observe(self, scan: Scan, hits: NDArray[np.int64], found: Detections) -> None:  # noqa: B027
        """Learn which of the kept windows reached the detector's floor, and the people that they gave."""
