"""Which people a benchmark asks for."""

from __future__ import annotations

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray

# A detection of a person at the limit may itself be a little beyond it.
_HEIGHT_SLACK = 1.25


@dataclasses.dataclass(frozen=True)
class Setting:
    """The people who count. The others become ignore regions.

    Parameters
    ----------
    min_height, max_height : float
        In pixels, both included. Detections more than 1.25 times outside this range are dropped.
    min_visibility : float
        The least share of a person that can be seen, where the labels give it.
    """

    min_height: float = 0.0
    max_height: float = math.inf
    min_visibility: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.min_height <= self.max_height:
            raise ValueError(f"the heights must rise from 0 or more, not run {self.min_height} to {self.max_height}")
        if not 0 <= self.min_visibility <= 1:
            raise ValueError(f"min_visibility must be a share from 0 to 1, not {self.min_visibility}")

    def counts_people(self, heights: NDArray[np.float64], visibility: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Mark the people who count."""
        return (heights >= self.min_height) & (heights <= self.max_height) & (visibility >= self.min_visibility)

    def keeps_detections(self, heights: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Mark the detections that are scored."""
        return (heights >= self.min_height / _HEIGHT_SLACK) & (heights < self.max_height * _HEIGHT_SLACK)


#: The Caltech benchmark's main setting: people of 50 pixels or more, at least 65% visible.
REASONABLE = Setting(min_height=50, min_visibility=0.65)
SETTINGS = {"all": Setting(), "reasonable": REASONABLE}
