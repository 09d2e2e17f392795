"""The models that score a window at each place on a pyramid."""

from __future__ import annotations

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import flag, number
from pedcore._sliding import MIN_HEIGHT, Layout, WindowSearch
from pedcore.clustering import NMS, Clustering, MeanShift, Overlap
from pedcore.detections import Detections
from pedcore.grid import Bounds, RawDetections, Scan, Search
from pedcore.models.base import Arrays, Model, probability, read_only
from pedcore.models.file import Stored

# About the windows of a doubtful detection, so that 0.5 means much the same with and without support.
_USUAL_VOTES = 10


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SlidingModel(Model):
    """Any classifier of windows.

    Attributes
    ----------
    layout : Layout
        The window, the object's box in it, and the default padding, stride and scale.
    voting : bool
        Whether "nms" moves each box to the weighted mean of the windows that agree with it.
    support : float
        What "nms" adds to a raw score each time that a box's votes grow by a factor of e. People fire in many
        neighbouring windows, and clutter in few.
    overlap_floor : float
        The floor of "overlap". It is higher where faint windows form dense clouds, which would chain neighbours.
    """

    layout: Layout = dataclasses.field(default_factory=Layout)
    voting: bool = True
    support: float = 0.0
    overlap_floor: float = Overlap.floor

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            voting=flag("voting", self.voting),
            support=number("support", self.support, 0, 1000),
            overlap_floor=number("overlap_floor", self.overlap_floor, 0, 1),
        )

    @property
    def aspect(self) -> float:
        return self.layout.box[2] / self.layout.box[3]

    def search(
        self, min_height: float | None, max_height: float | None, scale: float | None, stride: int | None
    ) -> WindowSearch:
        changes: dict[str, Any] = {
            name: value for name, value in (("scale", scale), ("stride", stride)) if value is not None
        }
        layout = dataclasses.replace(self.layout, **changes) if changes else self.layout
        return WindowSearch(MIN_HEIGHT if min_height is None else min_height, max_height, layout)

    def find(
        self, scan: Scan, mask: NDArray[np.bool_] | None, floor: float, roi: Bounds | None = None
    ) -> RawDetections:
        anchors, scores, scoring_share = self.score(scan, mask, floor)
        return RawDetections(anchors, scan.grid.boxes(anchors), scores, scoring_share)

    @abstractmethod
    def score(
        self, scan: Scan, mask: NDArray[np.bool_] | None, floor: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], float]:
        """Do as `find` does, without the boxes."""

    def clustering(self, name: str, search: Search) -> Clustering:
        assert isinstance(search, WindowSearch)
        if name != "nms":
            return Overlap(floor=self.overlap_floor) if name == "overlap" else MeanShift()
        if not self.support:
            return NMS(voting=self.voting)
        usual = _USUAL_VOTES * (_density(search.layout) / _density(self.layout))
        return SupportedNMS(voting=self.voting, support=self.support, usual_votes=usual, calibration=self.calibration)


@dataclasses.dataclass(frozen=True, kw_only=True)
class SupportedNMS(NMS):
    """`NMS`, after which votes over or under `usual_votes` raise or lower a score. See `SlidingModel.support`."""

    support: float
    usual_votes: float
    calibration: tuple[float, float]

    def __call__(self, found: Detections) -> Detections:
        merged, (slope, offset) = super().__call__(found), self.calibration
        with np.errstate(divide="ignore"):  # Another detector's scores may be exactly 0 or 1.
            raw = (np.log(merged.scores / (1 - merged.scores)) - offset) / slope
        scores = probability(raw + self.support * np.log(merged.votes / self.usual_votes), self.calibration)
        return Detections(merged.xywh, scores, merged.votes, merged.stats)


def _density(layout: Layout) -> float:
    """Return a number in proportion to the windows on one object, which fires over about 1.5 times in size."""
    levels = 1 if layout.scale == 1 else max(math.log(1.5, layout.scale), 1)
    return levels / layout.stride**2


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WindowModel(SlidingModel):
    """A classifier that runs in the core.

    Attributes
    ----------
    arrays : mapping of str to ndarray
        The learned values, read-only.
    features : mapping
        Settings of the features that differ from the usual ones.
    """

    arrays: Arrays
    features: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(arrays=read_only(self.arrays), features=dict(self.features))

    @classmethod
    def from_stored(cls, stored: Stored) -> WindowModel:
        """Build the model of a file."""
        settings: dict[str, Any] = stored.settings | {"layout": Layout(**stored.settings["layout"])}
        model = cls(arrays=stored.arrays, **stored.header, **settings)
        _ = model.scorer
        return model

    def contents(self) -> tuple[dict[str, Any], Arrays]:
        _ = self.scorer
        settings = {name: getattr(self, name) for name in ("features", "voting", "support", "overlap_floor")}
        return {"layout": dataclasses.asdict(self.layout), **settings}, self.arrays

    @cached_property
    def scorer(self) -> _core.Scorer:
        """The model inside the core, which checks every size and index."""
        return _SCORERS[self.kind](self)

    def score(
        self, scan: Scan, mask: NDArray[np.bool_] | None, floor: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], float]:
        return _core.scan(scan.image, scan.grid.pyramid, self.scorer, mask, floor, scan.threads)

    def to_opencv(self) -> Any:
        if self.kind != "hog-svm":
            return super().to_opencv()
        from pedcore.opencv import HOGDescriptor
        from pedcore.opencv._settings import from_features

        hog = HOGDescriptor(*from_features(self.layout.window, self.features))
        hog.setSVMDetector(np.append(self.arrays["weights"], self.arrays["bias"]))
        return hog


def _hog(model: WindowModel) -> _core.Hog:
    return _core.Hog(model.layout.window, **model.features)


def _linear(model: WindowModel) -> _core.Scorer:
    return _core.LinearScorer(_hog(model), model.arrays["weights"], model.arrays["bias"].item())


def _cascade(model: WindowModel) -> _core.Scorer:
    arrays: dict[str, Any] = dict(model.arrays)
    return _core.CascadeScorer(_core.Channels(model.layout.window), **arrays)


def _quadratic(model: WindowModel) -> _core.Scorer:
    form = {name: model.arrays[name] for name in ("projections", "offsets", "squares", "slopes")}
    return _core.QuadraticScorer(_hog(model), constant=model.arrays["constant"].item(), **form)


def _forest(model: WindowModel) -> _core.Scorer:
    names = "roots", "children", "thresholds", "runs", "weights", "leaves"
    return _core.ForestScorer(_hog(model), *(model.arrays[name] for name in names))


_SCORERS: dict[str, Callable[[WindowModel], _core.Scorer]] = {
    "cascade": _cascade,
    "hog-svm": _linear,
    "pls-qda": _quadratic,
    "orf-pls": _forest,
    "orf-svm": _forest,
}
