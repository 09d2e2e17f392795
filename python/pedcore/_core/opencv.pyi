# Arguments typed `object` are the user's own, which the core checks. Each array in a result is () when empty.
import numpy as np
from numpy.typing import NDArray

from .features import Hog
from .scan import Scorer

def opencv_size(name: str, value: object, /) -> tuple[int, int]: ...
def opencv_compute(
    hog: Hog, img: object, stride: object, padding: object, locations: object, threads: int, /
) -> NDArray[np.float32]: ...
def opencv_detect(
    hog: Hog,
    scorer: Scorer | None,
    img: object,
    threshold: object,
    stride: object,
    padding: object,
    locations: object,
    threads: int,
    /,
) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
def opencv_detect_multi_scale(
    hog: Hog,
    scorer: Scorer | None,
    levels: int,
    img: object,
    threshold: object,
    stride: object,
    padding: object,
    scale: object,
    group_threshold: object,
    mean_shift: object,
    threads: int,
    /,
) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
def opencv_compute_gradient(
    hog: Hog, img: object, grad: object, angle_offsets: object, top_left: object, bottom_right: object, /
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]: ...
def opencv_group_rectangles(
    rectangles: object, threshold: object, eps: object, /
) -> tuple[NDArray[np.int32], NDArray[np.int32]]: ...
