import numpy as np
from numpy.typing import ArrayLike, NDArray

from .image import Image, Pyramid

class Features:
    @property
    def window(self) -> tuple[int, int]: ...
    @property
    def length(self) -> int: ...
    def describe(
        self, image: Image, pyramid: Pyramid, numbers: ArrayLike | None, threads: int
    ) -> NDArray[np.float32]: ...
    def describe_crops(self, crops: NDArray[np.uint8], threads: int) -> NDArray[np.float32]: ...

class Scorer:
    @property
    def features(self) -> Features: ...

def scan(
    image: Image, pyramid: Pyramid, scorer: Scorer, mask: NDArray[np.bool_] | None, threshold: float, threads: int
) -> tuple[NDArray[np.int64], NDArray[np.float64], float]: ...
