import numpy as np
from numpy.typing import NDArray

def match_detections(
    detections: tuple[NDArray[np.int64], NDArray[np.float64]],
    scores: NDArray[np.float64],
    people: tuple[NDArray[np.int64], NDArray[np.float64]],
    ignore: tuple[NDArray[np.int64], NDArray[np.float64]],
    overlaps: list[float],
    most_detections: int | None,
    closest_only: bool,
) -> NDArray[np.int32]: ...
