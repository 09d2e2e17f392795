"""Oblique random forests on HOG, whose nodes are fitted by partial least squares or by a linear SVM."""

from __future__ import annotations

import dataclasses
from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context

from pedcore import _core
from pedcore.grid import Scan
from pedcore.models.windows import SlidingModel, WindowModel
from pedcore.training.windows.kind import Kind, Plan, Rows, WindowJob, labelled
from pedcore.training.windows.pls_qda import fit_pls
from pedcore.training.windows.svm import fit_svm
from pedcore.training.windows.trees import Forest, block_rows

_SCREENING_TREES = 10
_SCREENED_SHARE = 0.06
_LEAST_SCREENED = 500


class ObliqueForest(Kind):
    """Each round adds trees, and keeps the earlier ones. A raw score is the mean of the leaves."""

    plan = Plan(rounds=5, copies=4, most_positives=12000, first_negatives=8000, most_negatives=24000, mining_floor=0.1)
    name: ClassVar[str]
    trees: ClassVar[int]
    study_trees: ClassVar[int]
    runs_per_node: ClassVar[int]
    depth = 5
    samples_per_node = 1600

    def __init__(self, job: WindowJob) -> None:
        super().__init__(job)
        self.forest = Forest(self.direction, self.runs_per_node, self.depth, self.samples_per_node)
        self._screen: SlidingModel | None = None

    @classmethod
    def study_plan(cls) -> Plan:
        # The study's new trees see only the new hard negatives.
        return dataclasses.replace(super().study_plan(), most_negatives=cls.plan.new_negatives)

    @abstractmethod
    def direction(self, rows: NDArray[np.float64], labels: NDArray[np.int8], random: np.random.Generator) -> Rows:
        """Fit the weights of a node."""

    def describe(self, image: _core.Image, pyramid: _core.Pyramid, numbers: NDArray[np.int64] | None) -> Rows:
        return block_rows(super().describe(image, pyramid, numbers), self.job.layout.window)

    def trees_after(self, round: int) -> int:
        """Return the size of the forest at the end of a round."""
        done = (round + 1) / self.job.plan.rounds
        # Trees of later rounds have seen harder negatives, so they get most of the budget, unless as in the study.
        return max(int(self.study_trees * done if self.job.plan.study else self.trees * done**2), round + 1)

    def fit(self, round: int, positives: Rows, negatives: Rows) -> SlidingModel:
        samples, labels = labelled(positives, negatives)
        # Both classes weigh the same, so that the trees of all rounds share one scale.
        weights = np.ones(len(labels)) if self.job.plan.study else len(labels) / 2 / np.bincount(labels)[labels]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for tree in self.job.track(range(len(self.forest.roots), self.trees_after(round)), "trees", "tree"):
                self.forest.add_tree(samples, labels, weights, self.job.random("tree", tree))
        arrays = self.forest.arrays()
        model = WindowModel(kind=self.name, arrays=arrays, layout=self.job.layout, floor=0.15)
        self._screen = dataclasses.replace(model, arrays={**arrays, "roots": arrays["roots"][:_SCREENING_TREES]})
        return model

    def search(self, model: SlidingModel, scan: Scan) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Give the whole forest only the windows that its first trees like best."""
        assert self._screen is not None
        _, rough, _ = self._screen.score(scan, None, -np.inf)
        passed_over = max(len(rough) - max(int(_SCREENED_SHARE * len(rough)), _LEAST_SCREENED), 0)
        mask = rough >= np.partition(rough, passed_over)[passed_over]
        return model.score(scan, mask, self.job.plan.mining_floor)[:2]


class PlsForest(ObliqueForest):
    """The study's oRF-PLS."""

    name = "orf-pls"
    trees, study_trees, runs_per_node = 100, 40, 9
    components, study_components = 3, 6

    def direction(self, rows: NDArray[np.float64], labels: NDArray[np.int8], random: np.random.Generator) -> Rows:
        components = self.study_components if self.job.plan.study else self.components
        return fit_pls(rows, labels, components).coef_[0]  # type: ignore[no-any-return]


class SvmForest(ObliqueForest):
    """The study's oRF-SVM."""

    name = "orf-svm"
    trees, study_trees, runs_per_node = 200, 200, 6
    cost = 0.1

    def direction(self, rows: NDArray[np.float64], labels: NDArray[np.int8], random: np.random.Generator) -> Rows:
        svm = fit_svm(rows, labels, self.cost, random, tol=0.3, max_iter=20, class_weight="balanced")
        return svm.coef_[0]  # type: ignore[no-any-return]
