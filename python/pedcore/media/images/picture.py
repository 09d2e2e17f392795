"""A picture whose size is known before its pixels are, so that a search can ask for no more of them than it needs."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from pedcore import _core


class Picture(ABC):
    """An upright picture of `size`, which is its width and height."""

    size: tuple[int, int]

    @abstractmethod
    def pixels(self) -> NDArray[np.uint8]:
        """Return all of it, as an (H, W) or (H, W, C) array with 1, 3 or 4 channels."""

    def planes(self, least: tuple[int, int], threads: int = 1) -> _core.Image:
        """Return it for the core. It may be shrunk by area, but not to under `least` in width or height."""
        return _core.Image(self.pixels(), least, threads)

    def profile(self) -> bytes:
        """Return the ICC profile of its source, or nothing where its colours hardly differ from sRGB."""
        return b""


class ArrayPicture(Picture):
    """Pixels that are in memory already."""

    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        self._pixels, self.size = pixels, (pixels.shape[1], pixels.shape[0])

    def pixels(self) -> NDArray[np.uint8]:
        return self._pixels
