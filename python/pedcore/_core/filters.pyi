from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .image import Image, Pyramid

_Box: TypeAlias = tuple[float, float, float, float]

# These give a mask if there is a threshold, and else float32 scores.
@type_check_only
class MapJudge(Protocol):
    def __call__(
        self, image: Image, pyramid: Pyramid, box: _Box, resolution: float, threshold: float | None, threads: int
    ) -> NDArray[Any]: ...

magnitude_filter: MapJudge
entropy_filter: MapJudge
saliency_area_filter: MapJudge
saliency_mean_filter: MapJudge
saliency_sum_filter: MapJudge
saliency_upright_filter: MapJudge

def random_filter(windows: int, seed: int, threads: int) -> NDArray[np.float32]: ...
def polygon_filter(
    image: tuple[int, int], pyramid: Pyramid, box: _Box, corners: Sequence[Sequence[float]]
) -> NDArray[np.bool_]: ...
def pixels_filter(
    image: tuple[int, int], pyramid: Pyramid, box: _Box, allowed: NDArray[np.uint8]
) -> NDArray[np.bool_]: ...

class Motion:
    def __init__(self, least_share: float, refresh: int) -> None: ...
    def keep(self, image: Image, pyramid: Pyramid, box: _Box) -> NDArray[np.bool_]: ...
    def follow(self, xywh: ArrayLike) -> None: ...

def integral_image(image: Image) -> NDArray[np.uint32]: ...
def saliency_map(image: Image, working_width: float, working_height: float) -> NDArray[np.float32]: ...
def fourier_transform(real: ArrayLike, inverse: bool = False) -> tuple[NDArray[np.float32], NDArray[np.float32]]: ...
def cover_mask(pyramid: Pyramid, mask: NDArray[np.bool_]) -> list[list[int]]: ...
