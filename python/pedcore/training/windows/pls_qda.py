"""Schwartz et al.'s detector on HOG alone: partial least squares, then quadratic discriminant analysis."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from pedcore.models.windows import SlidingModel, WindowModel
from pedcore.training.windows.kind import Kind, Plan, Rows, labelled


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
    """Each round fits from scratch. Raw scores are the discriminant's log odds."""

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
