from collections.abc import Sequence
from typing import ClassVar, TypeAlias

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
        plan: SearchPlan,
        mask: NDArray[np.bool_] | None,
        roi: tuple[float, float, float, float] | None,
        floor: float,
        threads: int,
        cache: ActivationCache | None = None,
        only_if_changed: bool = False,
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64], float, float] | None: ...
    def maps(
        self, image: Image, band_pixels: int = 0, threads: int = 1, region: NDArray[np.bool_] | None = None
    ) -> list[NDArray[np.uint8]]: ...

_Level: TypeAlias = tuple[tuple[int, int], int, int, float, float, float]

class SearchPlan:
    def __init__(
        self,
        levels: Sequence[_Level],
        finer: Sequence[_Level],
        rules: Sequence[float],
    ) -> None: ...

class ActivationCache:
    def __init__(self, network: Network, tolerance: float) -> None: ...
