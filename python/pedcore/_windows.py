"""The windows that a filter keeps, for a classifier of the user's own."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import whole_number
from pedcore.grid import Scan


class Windows:
    """Sliding windows on one image, by level, then row, then column.

    Index it like an array to take a part: ``kept[:100]``.

    Attributes
    ----------
    total : int
        How many windows there were before the filter.
    """

    def __init__(self, scan: Scan, numbers: NDArray[np.intp], colour: bool) -> None:
        self._scan = scan
        self._numbers = numbers
        self._colour = colour
        self.total = len(scan.grid)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, part: int | slice | NDArray[np.bool_] | NDArray[np.integer]) -> Windows:
        return Windows(self._scan, np.atleast_1d(self._numbers[part]), self._colour)

    def __repr__(self) -> str:
        return f"<Windows: {len(self)} of {self.total}>"

    @cached_property
    def xywh(self) -> NDArray[np.float64]:
        """(N, 4) whole, unclipped windows, in pixels of the image."""
        return self._scan.grid.windows(self._numbers)

    @cached_property
    def object_xywh(self) -> NDArray[np.float64]:
        """(N, 4) unclipped boxes of the person that each window would hold."""
        return self._scan.grid.boxes(self._numbers)

    def batches(self, size: int = 1024) -> Iterator[Windows]:
        """Yield the windows in parts of `size`, so that their pixels or descriptors need little memory."""
        size = whole_number("batch size", size, 1)
        return (self[start : start + size] for start in range(0, len(self), size))

    def crops(self, batch_size: int = 1024) -> Iterator[NDArray[np.uint8]]:
        """Yield the pixels in batches of shape (n, height, width, 3), or (n, height, width) for a grey image."""
        for batch in self.batches(batch_size):
            crops = self._scan.image.crops(self._scan.grid.pyramid, batch._numbers, self._colour)
            yield crops if self._colour else crops[..., 0]

    def hog(self, batch_size: int = 1024) -> Iterator[NDArray[np.float32]]:
        """Yield the HOG descriptors in batches of shape (n, 3780), for a 64x128 window."""
        scan = self._scan
        features = _core.Hog(scan.grid.pyramid.window)
        for batch in self.batches(batch_size):
            numbers, order = np.unique(batch._numbers, return_inverse=True)
            rows = features.describe(scan.image, scan.grid.pyramid, numbers, scan.threads)
            yield rows if np.array_equal(numbers, batch._numbers) else rows[order]
