"""What every model is: immutable arrays, a window layout and a calibration."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore._checks import number
from pedcore.grid import Layout, Scan
from pedcore.models.windows import build_scorer

if TYPE_CHECKING:
    from pedcore.opencv import HOGDescriptor

# Past this many log odds, a float64 probability would be exactly 1.
_SUREST = 36.0
# About the windows of a doubtful detection, so that 0.5 means much the same with and without support.
_USUAL_VOTES = 10


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained detector. Get one from `pedcore.load_model` or `pedcore.train`.

    Attributes
    ----------
    kind : str
        Which scorer reads `arrays`.
    arrays : mapping of str to ndarray
        The learned values, read-only.
    layout : Layout
        The window, the object's box in it, and the default padding, stride and scale.
    features : mapping
        Settings of the features that differ from the usual ones.
    calibration : (slope, offset)
        The log odds that a detection is right are ``slope * raw score + offset``.
    floor : float
        Windows with a lower raw score are never reported.
    voting : bool
        Whether "nms" moves each box to the weighted mean of the windows that agree with it.
    info : mapping
        The model's name, and how it was made. Plain JSON values.
    """

    kind: str
    arrays: Mapping[str, NDArray[Any]]
    layout: Layout = dataclasses.field(default_factory=Layout)
    features: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    calibration: tuple[float, float] = (1.0, 0.0)
    floor: float = -1.0
    voting: bool = True
    info: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        arrays = {name: np.array(values) for name, values in self.arrays.items()}
        for values in arrays.values():
            values.flags.writeable = False
        slope, offset = self.calibration
        checked = {
            "arrays": arrays,
            "calibration": (number("calibration slope", slope, 1e-12), number("calibration offset", offset)),
            "floor": number("floor", self.floor),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.layout.window[0]}x{self.layout.window[1]} window>"

    @property
    def name(self) -> str:
        """What reports call this model."""
        return str(self.info.get("name", self.kind))

    @property
    def aspect(self) -> float:
        """The width of its boxes over their height."""
        return self.layout.box[2] / self.layout.box[3]

    @cached_property
    def support(self) -> float:
        """What "nms" adds to a raw score each time that a box's votes grow by a factor of e; the array of that name.

        People fire in many neighbouring windows, and clutter in few.
        """
        return number("support", self.arrays["support"].item(), 0, 1000) if "support" in self.arrays else 0.0

    @cached_property
    def scorer(self) -> _core.Scorer:
        """The model inside the core, which checks the arrays."""
        return build_scorer(self)

    def layout_with(self, scale: float | None, stride: int | None) -> Layout:
        """Return the layout with a detector's options in place of the model's own."""
        changes: dict[str, Any] = {
            name: value for name, value in (("scale", scale), ("stride", stride)) if value is not None
        }
        return dataclasses.replace(self.layout, **changes) if changes else self.layout

    def score(
        self, scan: Scan, mask: NDArray[np.bool_] | None, floor: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], float]:
        """Score the windows in `mask`, or all of them.

        Returns the numbers of those that reach `floor`, in order; their raw scores; and the share of the time that
        went to scoring, as opposed to features.
        """
        return _core.scan(scan.image, scan.pyramid, self.scorer, mask, floor, scan.threads)

    def probability(self, raw_scores: ArrayLike) -> NDArray[np.float64]:
        """Map raw scores into (0, 1), keeping their order."""
        slope, offset = self.calibration
        log_odds = (slope * np.asarray(raw_scores, dtype=np.float64) + offset).clip(-700, _SUREST)
        return 1 / (1 + np.exp(-log_odds))  # type: ignore[no-any-return]

    def raw_score(self, probability: float) -> float:
        """Undo `probability`."""
        if not 0 < probability < 1:
            return -math.inf if probability <= 0 else math.inf
        slope, offset = self.calibration
        return (math.log(probability / (1 - probability)) - offset) / slope

    def with_support(
        self, scores: NDArray[np.float64], votes: NDArray[np.int64], layout: Layout
    ) -> NDArray[np.float64]:
        """Return the scores of clusters, given their best windows' scores and their counts of windows."""
        density = _density(layout) / _density(self.layout)
        slope, offset = self.calibration
        raw = (np.log(scores / (1 - scores)) - offset) / slope
        return self.probability(raw + self.support * np.log(votes / (_USUAL_VOTES * density)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to an ``.npz`` file. A failure leaves any earlier file as it was."""
        from pedcore.models.file import write_model

        write_model(self, path)

    def to_opencv(self) -> HOGDescriptor:
        """Return a "hog-svm" as a `pedcore.opencv.HOGDescriptor`, whose `save` writes a file that OpenCV loads."""
        from pedcore.models.opencv import to_descriptor

        return to_descriptor(self)


def _density(layout: Layout) -> float:
    """Return a number in proportion to the windows on one object, which fires over about 1.5 times in size."""
    levels = 1 if layout.scale == 1 else max(math.log(1.5, layout.scale), 1)
    return levels / layout.stride**2
