"""The user's own scikit-learn classifier on HOG."""

from __future__ import annotations

import dataclasses
from time import perf_counter
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier

from pedcore import _core
from pedcore.grid import Scan
from pedcore.models.windows import SlidingModel
from pedcore.training.windows.discriminants import linear_model
from pedcore.training.windows.kind import Kind, Plan, Rows, labelled

_BATCH = 4096
_MINED_VALUES = 2_000_000_000  # descriptor values that one round hands to a classifier outside the core
_LEAST_PROBABILITY = 1e-6
_PROBES = 500


def raw_scores(classifier: Any, rows: Rows) -> NDArray[np.float64]:
    """Return a classifier's decision values, or else its log odds."""
    if hasattr(classifier, "decision_function"):
        return np.asarray(classifier.decision_function(rows), np.float64).reshape(len(rows))
    chance = np.asarray(classifier.predict_proba(rows), np.float64)[:, 1]
    return np.log((chance + _LEAST_PROBABILITY) / (1 - chance + _LEAST_PROBABILITY))


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EstimatorModel(SlidingModel):
    """A model whose fitted `classifier` is called in batches on the windows that the filter keeps."""

    classifier: Any

    def score(
        self, scan: Scan, mask: NDArray[np.bool_] | None, floor: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], float]:
        numbers = np.arange(len(scan.grid), dtype=np.int64) if mask is None else np.flatnonzero(mask)
        features, scores = _core.Hog(self.layout.window), np.empty(len(numbers))
        start, scoring = perf_counter(), 0.0
        for first in range(0, len(numbers), _BATCH):
            batch = slice(first, first + _BATCH)
            rows = features.describe(scan.image, scan.grid.pyramid, numbers[batch], scan.threads)
            described = perf_counter()
            scores[batch] = raw_scores(self.classifier, rows)
            scoring += perf_counter() - described
        kept = scores >= floor
        return numbers[kept], scores[kept], scoring and scoring / (perf_counter() - start)

    def contents(self) -> NoReturn:
        """Refuse, since a model file holds only arrays."""
        raise TypeError(
            f"cannot save this model: a model file holds only arrays, and this {type(self.classifier).__name__} is not "
            "linear; keep the model with pickle or joblib, or train a linear estimator or a built-in kind"
        )


class EstimatorKind(Kind):
    """Fits a fresh copy of `estimator` in each round."""

    plan = Plan(most_positives=5000, first_negatives=4000, new_negatives=3000, most_negatives=8000)
    estimator: ClassVar[Any]

    def fit(self, round: int, positives: Rows, negatives: Rows) -> SlidingModel:
        classifier, random = clone(self.estimator), self.job.random("estimator", round)
        unseeded = [
            name
            for name, value in classifier.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        classifier.set_params(**{name: int(random.integers(2**31)) for name in unseeded})
        rows, labels = labelled(positives, negatives)
        classifier.fit(rows, labels)
        probes = random.permutation(len(rows))[:_PROBES]
        scores = raw_scores(classifier, rows[probes])
        # Every classifier has its own units, so the floor lies a like distance under the boundary for all.
        floor = -0.5 * float(np.median(np.abs(scores))) - 1e-6
        if linear := _linear_form(classifier, rows[probes], scores):
            return linear_model(self.job.layout, *linear, floor=floor)
        return EstimatorModel(kind="estimator", layout=self.job.layout, floor=floor, classifier=classifier)

    def search(self, model: SlidingModel, scan: Scan) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        mask, total = None, len(scan.grid)
        photos = min(len(self.job.photos), self.job.plan.most_photos)
        if isinstance(model, EstimatorModel) and total > (most := _MINED_VALUES // self.features.length // photos):
            mask = self.job.random("windows", total).permutation(total) < most
        return model.score(scan, mask, model.floor)[:2]


def _linear_form(classifier: Any, rows: Rows, scores: NDArray[np.float64]) -> tuple[NDArray[np.float64], float] | None:
    """Return the weights and bias that give `scores`, if there are any.

    Trying it out also recognises a scaler or a PCA in front of a linear classifier.
    """
    tolerance = 1e-3 * np.abs(scores).max()
    midway = raw_scores(classifier, (rows[1:] + rows[:-1]) / 2)
    if np.abs(midway - (scores[1:] + scores[:-1]) / 2).max() > tolerance:
        return None
    length = rows.shape[1]
    bias = float(raw_scores(classifier, np.zeros((1, length)))[0])
    weights = raw_scores(classifier, np.eye(length)) - bias
    return (weights, bias) if np.abs(rows @ weights + bias - scores).max() <= tolerance else None


def kind_of_estimator(estimator: Any) -> type[Kind]:
    """Return the kind that fits `estimator`."""
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        raise TypeError(f"estimator is {estimator!r}; pass a scikit-learn classifier, such as LogisticRegression()")
    if not (hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")):
        raise TypeError(
            f"estimator is {estimator!r}; pass one with decision_function or predict_proba, to rank windows"
        )
    return type("UsersKind", (EstimatorKind,), {"estimator": estimator})
