import numpy as np
from numpy.typing import ArrayLike, NDArray

from .image import Image
from .scan import Features, Scorer

def channel_planes(image: Image) -> NDArray[np.uint8]: ...

class Channels(Features):
    def __init__(self, window: tuple[int, int]) -> None: ...

class CascadeScorer(Scorer):
    def __init__(
        self,
        channels: Channels,
        plus: ArrayLike,
        minus: ArrayLike,
        limits: ArrayLike,
        leaves: ArrayLike,
        floors: ArrayLike,
        leaf_unit: ArrayLike,
        planes: ArrayLike,
        weights: ArrayLike,
        biases: ArrayLike,
        outputs: ArrayLike,
        offset: ArrayLike,
        size_bonus: ArrayLike,
    ) -> None: ...
