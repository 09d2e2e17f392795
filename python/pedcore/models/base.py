"""What every model is. A detector knows it by these calls alone."""

from __future__ import annotations

import dataclasses
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore._checks import number
from pedcore.clustering import Clustering
from pedcore.grid import Bounds, RawDetections, Scan, Search
from pedcore.models.file import Stored, write_stored

Arrays: TypeAlias = "Mapping[str, NDArray[Any]]"

# Past this many log odds, a float64 probability would be exactly 1.
_MOST_LOG_ODDS = 36.0


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ABC):
    """A trained detector, which never changes. Get one from `pedcore.load_model` or `pedcore.train`.

    Attributes
    ----------
    kind : str
        What reads its file.
    calibration : (slope, offset)
        The log odds that a detection is right are ``slope * raw score + offset``.
    floor : float
        Detections with a lower raw score are never reported.
    info : mapping
        The model's name, and how it was made. Plain JSON values.
    """

    kind: str
    calibration: tuple[float, float] = (1.0, 0.0)
    floor: float = -1.0
    info: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        slope, offset = self.calibration
        self._settle(
            calibration=(number("calibration slope", slope, 1e-12), number("calibration offset", offset)),
            floor=number("floor", self.floor),
        )

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what was built in the core."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.kind}>"

    @property
    def name(self) -> str:
        """What reports call this model."""
        return str(self.info.get("name", self.kind))

    @property
    def aspect(self) -> float | None:
        """The width of its boxes over their height, if they all have one shape."""
        return None

    @abstractmethod
    def search(
        self, min_height: float | None, max_height: float | None, scale: float | None, stride: int | None
    ) -> Search:
        """Check a detector's options, and put the model's own in place of those that are None."""

    @abstractmethod
    def find(
        self, scan: Scan, mask: NDArray[np.bool_] | None, floor: float, roi: Bounds | None = None
    ) -> RawDetections:
        """Return what the anchors in `mask`, or all, find with a raw score of at least `floor`.

        People centred outside `roi` are not wanted, so the model may miss or cut them.
        """

    @abstractmethod
    def clustering(self, name: str, search: Search) -> Clustering:
        """Return the method of one of `pedcore.clustering.NAMES`, complete, as suits this model."""

    def for_fixed_camera(self) -> Model | None:
        """Return this model with the memory of one stream, if it can reuse its work on what has not changed."""
        return None

    def probability(self, raw_scores: ArrayLike) -> NDArray[np.float64]:
        """Map raw scores into (0, 1), keeping their order."""
        return probability(raw_scores, self.calibration)

    def raw_score(self, probability: float) -> float:
        """Undo `probability`."""
        if not 0 < probability < 1:
            return -math.inf if probability <= 0 else math.inf
        slope, offset = self.calibration
        return (math.log(probability / (1 - probability)) - offset) / slope

    @abstractmethod
    def contents(self) -> tuple[dict[str, Any], Arrays]:
        """Return the kind's own settings, as plain JSON values, and its arrays. Raises unless they would load again."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to an ``.npz`` file. A failure leaves any earlier file as it was."""
        header = {field.name: getattr(self, field.name) for field in dataclasses.fields(Model)}
        write_stored(Stored(header, *self.contents()), path)

    def to_opencv(self) -> Any:
        """Return a "hog-svm" as a `pedcore.opencv.HOGDescriptor`, whose `save` writes a file that OpenCV loads."""
        raise ValueError(f"the model's kind is {self.kind!r}, and OpenCV runs only linear models; pass a 'hog-svm'")

    def _settle(self, **checked: Any) -> None:
        vars(self).update(checked)


def probability(raw_scores: ArrayLike, calibration: tuple[float, float]) -> NDArray[np.float64]:
    """Map raw scores into (0, 1) by a slope and an offset."""
    slope, offset = calibration
    log_odds = np.minimum(np.maximum(slope * np.asarray(raw_scores, dtype=np.float64) + offset, -700), _MOST_LOG_ODDS)
    return 1 / (1 + np.exp(-log_odds))  # type: ignore[no-any-return]


def read_only(arrays: Arrays) -> dict[str, NDArray[Any]]:
    """Return copies that cannot be changed."""
    copies = {name: np.array(values) for name, values in arrays.items()}
    for values in copies.values():
        values.flags.writeable = False
    return copies
