from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .features import Hog
from .scan import Scorer

class QuadraticScorer(Scorer):
    def __init__(
        self,
        hog: Hog,
        projections: ArrayLike,
        offsets: ArrayLike,
        squares: ArrayLike,
        slopes: ArrayLike,
        constant: float,
    ) -> None: ...

class ForestScorer(Scorer):
    RUN_BYTES: ClassVar[int]
    LARGEST_WEIGHT: ClassVar[int]
    def __init__(
        self,
        hog: Hog,
        roots: NDArray[np.int32],
        children: NDArray[np.int32],
        thresholds: NDArray[np.int32],
        runs: NDArray[np.int32],
        weights: NDArray[np.int8],
        leaves: ArrayLike,
    ) -> None: ...
