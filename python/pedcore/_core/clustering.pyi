from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Columns: TypeAlias = tuple[_Floats, _Floats, NDArray[np.int64]]

def suppress_non_maxima(
    xywh: _Floats,
    scores: _Floats,
    votes: NDArray[np.int64],
    overlap: float,
    over_union: bool,
    voting: bool,
    agreement: float,
    /,
) -> _Columns: ...
def group_overlaps(
    xywh: _Floats,
    scores: _Floats,
    votes: NDArray[np.int64],
    eps: float,
    min_size: int,
    weighted: bool,
    keep_nested: bool,
    /,
) -> _Columns: ...
def group_by_mean_shift(
    xywh: _Floats, scores: _Floats, votes: NDArray[np.int64], across: float, down: float, log_scale: float, /
) -> _Columns: ...
