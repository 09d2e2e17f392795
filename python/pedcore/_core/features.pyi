import numpy as np
from numpy.typing import ArrayLike, NDArray

from .image import Image
from .scan import Features, Scorer

def gradients(
    image: Image, gamma: bool, opencv_ties: bool = ..., before: tuple[int, int] = ..., after: tuple[int, int] = ...
) -> tuple[NDArray[np.float32], NDArray[np.float32]]: ...

class Hog(Features):
    def __init__(
        self,
        window: tuple[int, int] = ...,
        block: tuple[int, int] = ...,
        block_stride: tuple[int, int] = ...,
        cell: tuple[int, int] = ...,
        bins: int = ...,
        sigma: float = ...,
        clip: float = ...,
        gamma: bool = ...,
        signed_gradient: bool = ...,
        opencv_ties: bool = ...,
    ) -> None: ...

class LinearScorer(Scorer):
    def __init__(self, hog: Hog, weights: ArrayLike, bias: float) -> None: ...
