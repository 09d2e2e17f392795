import numpy as np
from numpy.typing import NDArray

from .image import Image

def from_yuv420(
    y: NDArray[np.uint8],
    u: NDArray[np.uint8],
    v: NDArray[np.uint8],
    shares: tuple[float, float],
    full_range: bool,
    halve: bool,
) -> Image: ...
