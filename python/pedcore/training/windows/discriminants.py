"""The kinds that are one discriminant function on HOG, fitted from scratch in each round."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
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
    """Dalal and Triggs's detector: a linear support vector machine."""

    plan = Plan(rounds=4, new_negatives=4000)
    cost = 0.01

    def fit(self, round: int, positives: Rows, negatives: Rows) -> SlidingModel:
        rows, labels = labelled(positives, negatives, np.float64)
        centre = rows.mean(axis=0)
        rows -= centre  # The solver penalises the intercept, and converges slowly far from the origin.
        svm = fit_svm(rows, labels, self.cost, self.job.random("svm", round), tol=0.05, max_iter=200)
        return linear_model(self.job.layout, svm.coef_[0], svm.intercept_[0] - svm.coef_[0] @ centre, floor=-1.0)


def fit_pls(rows: Rows, labels: NDArray[Any], components: int) -> PLSRegression:
    """Fit partial least squares to the labels. It overwrites float64 `rows`."""
    # All values of a descriptor share one unit, and scaling them would only amplify the quiet ones' noise.
    pls = PLSRegression(min(components, len(rows) - 1), scale=False, copy=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "[yY] residual is constant")  # Fewer components were enough.
        return pls.fit(rows, labels.astype(np.float64))


def quadratic_arrays(
    centre: NDArray[np.float64], rotations: NDArray[np.float64], qda: QuadraticDiscriminantAnalysis
) -> dict[str, NDArray[Any]]:
    """Return the arrays with which the core computes ``qda.decision_function((rows - centre) @ rotations)``."""
    low, high = ((axes / spreads) @ axes.T for axes, spreads in zip(qda.rotations_, qda.scalings_, strict=True))
    squares, axes = np.linalg.eigh((low - high) / 2)
    projections = (rotations @ axes).T.astype(np.float32)
    return {
        "projections": projections,
        "offsets": -(projections @ centre),
        "squares": squares,
        "slopes": (high @ qda.means_[1] - low @ qda.means_[0]) @ axes,
        "constant": np.array(qda.decision_function(np.zeros((1, len(squares))))[0]),
    }


class PlsQda(Kind):
    """Schwartz et al.'s detector: partial least squares, then quadratic discriminant analysis, which gives log odds."""

    plan = Plan(rounds=4, first_negatives=8000, new_negatives=3000, most_negatives=17000, mining_floor=-2.0)
    components = 10
    study_components = 20

    def fit(self, round: int, positives: Rows, negatives: Rows) -> SlidingModel:
        rows, labels = labelled(positives, negatives, np.float64)
        centre = rows.mean(axis=0)
        wanted = self.study_components if self.job.plan.study else self.components
        # A class needs more samples than components to have a covariance.
        pls = fit_pls(rows, labels, max(1, min(wanted, len(positives) // 2, len(negatives) // 2)))
        qda = QuadraticDiscriminantAnalysis(reg_param=1e-3, tol=0.0).fit(pls.x_scores_, labels)
        arrays = quadratic_arrays(centre, pls.x_rotations_, qda)
        return WindowModel(kind="pls-qda", arrays=arrays, layout=self.job.layout, floor=-10.0)
