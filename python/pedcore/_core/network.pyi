from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .image import Image

class Network:
    LONGEST_SIDE: ClassVar[int]
    MOST_PIXELS: ClassVar[float]
    def __init__(
        self,
        layers: Sequence[tuple[int, int, int, int, int, int]],
        weights: ArrayLike,
        biases: ArrayLike,
        scales: ArrayLike,
    ) -> None: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    def find(
        self,
        image: Image,
        size: tuple[int, int],
        zooms: Sequence[tuple[tuple[int, int], int, float, float, float]],
        mask: NDArray[np.bool_] | None,
        floor: float,
        threads: int,
        watcher: Watcher | None,
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64], float]: ...
    def maps(self, image: Image, band_pixels: int = 0, threads: int = 1) -> list[NDArray[np.uint8]]: ...

class Watcher:
    def __init__(self, network: Network, tolerance: float) -> None: ...
