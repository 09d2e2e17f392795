from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from .image import Image

def assign(gains: NDArray[np.float64]) -> list[int]: ...

class Tracker:
    LONGEST_GAP: ClassVar[float]
    def __init__(self, threshold: float, tentative: bool) -> None: ...
    def update(
        self,
        xywh: NDArray[np.float64],
        scores: NDArray[np.float64],
        seconds: float,
        image: Image | NDArray[np.uint8] | None,
        size: tuple[int, int],
    ) -> NDArray[np.int64]: ...
