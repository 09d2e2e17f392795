"""Dalal and Triggs's detector: a linear support vector machine on HOG."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from pedcore._sliding import Layout
from pedcore.models.windows import SlidingModel, WindowModel
from pedcore.training.windows.kind import Kind, Plan, Rows, labelled


def linear_model(layout: Layout, weights: ArrayLike, bias: float, floor: float) -> SlidingModel:
    """Return the model that scores ``weights . descriptor + bias`` in the core."""
    arrays: dict[str, NDArray[Any]] = {"weights": np.asarray(weights, np.float32), "bias": np.array(bias, np.float64)}
    return WindowModel(kind="hog-svm", arrays=arrays, layout=layout, floor=floor)


def fit_svm(rows: Rows, labels: NDArray[Any], cost: float, random: np.random.Generator, **options: Any) -> LinearSVC:
    """Fit a linear SVM with the hinge loss."""
    svm = LinearSVC(C=cost, loss="hinge", dual=True, random_state=int(random.integers(2**31)), **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The last digits of a fit change no detection.
        return svm.fit(rows, labels)


class HogSvm(Kind):
    """Each round fits from scratch."""

    plan = Plan(rounds=4, new_negatives=4000)
    cost = 0.01

    def fit(self, round: int, positives: Rows, negatives: Rows) -> SlidingModel:
        rows, labels = labelled(positives, negatives, np.float64)
        centre = rows.mean(axis=0)
        rows -= centre  # The solver penalises the intercept, and converges slowly far from the origin.
        svm = fit_svm(rows, labels, self.cost, self.job.random("svm", round), tol=0.05, max_iter=200)
        return linear_model(self.job.layout, svm.coef_[0], svm.intercept_[0] - svm.coef_[0] @ centre, floor=-1.0)
