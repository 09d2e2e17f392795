"""Oblique random forests on HOG, whose nodes are fitted by partial least squares or by a linear SVM.

``cpp/windows/scoring/forest.hpp`` describes the form of their trees.
"""

from __future__ import annotations

import dataclasses
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context

from pedcore import _core
from pedcore.grid import Scan
from pedcore.models.windows import SlidingModel, WindowModel
from pedcore.training.windows.discriminants import fit_pls, fit_svm
from pedcore.training.windows.geometry import CELL
from pedcore.training.windows.kind import Kind, Plan, Rows, WindowJob, labelled

#: Takes centred float64 rows, which it may overwrite, and labels of 0 and 1. Returns a weight for each column.
Direction: TypeAlias = "Callable[[NDArray[np.float64], NDArray[np.int8], np.random.Generator], NDArray[np.float64]]"

RUN_BYTES = _core.ForestScorer.RUN_BYTES
_LEAST_OF_A_CLASS = 3  # for a node to be split
_LEAST_IN_A_LEAF = 5
_SCREENING_TREES = 10
_SCREENED_SHARE = 0.06
_LEAST_SCREENED = 500


def block_rows(descriptors: NDArray[np.float32], window: tuple[int, int]) -> NDArray[np.uint8]:
    """Turn descriptors into what trees see: an (N, rows of blocks, bytes in a row) array."""
    across, down = (side // CELL - 1 for side in window)
    values: NDArray[np.uint8] = np.rint(descriptors * np.float32(255)).astype(np.uint8)
    return values.reshape(len(descriptors), across, down, -1).transpose(0, 2, 1, 3).reshape(len(descriptors), down, -1)


def gini_threshold(sums: NDArray[Any], labels: NDArray[np.int8], weights: NDArray[np.float64]) -> int | None:
    """Return the whole number that splits `sums` with the least weighted Gini impurity, or None if none does."""
    order = np.argsort(sums, kind="stable")
    ranked = sums[order].astype(np.int64)
    cuts = np.flatnonzero(ranked[1:] > ranked[:-1])
    cuts = cuts[(cuts >= _LEAST_IN_A_LEAF - 1) & (cuts < len(sums) - _LEAST_IN_A_LEAF)]
    if not len(cuts):
        return None
    mass, positive = np.cumsum(weights[order]), np.cumsum((weights * labels)[order])
    sides = (mass[cuts], positive[cuts]), (mass[-1] - mass[cuts], positive[-1] - positive[cuts])
    cut = cuts[np.argmin(sum(part * (whole - part) / whole for whole, part in sides))]
    return int(ranked[cut] + ranked[cut + 1] + 1) // 2


class _Growth(NamedTuple):
    samples: NDArray[np.uint8]
    labels: NDArray[np.int8]
    weights: NDArray[np.float64]
    random: np.random.Generator


@dataclasses.dataclass
class Forest:
    """Trees as they grow. A link is the index of a node, or -1 - the index of a leaf.

    Attributes
    ----------
    direction : callable
        Fits the weights of a node.
    runs_per_node, depth : int
    samples_per_node : int
        The most that `direction` sees, half from each class. The threshold is chosen on all of a node's samples.
    """

    direction: Direction
    runs_per_node: int
    depth: int
    samples_per_node: int
    roots: list[int] = dataclasses.field(default_factory=list)
    children: list[list[int]] = dataclasses.field(default_factory=list)
    thresholds: list[int] = dataclasses.field(default_factory=list)
    runs: list[NDArray[np.int64]] = dataclasses.field(default_factory=list)
    weights: list[NDArray[np.int8]] = dataclasses.field(default_factory=list)
    leaves: list[float] = dataclasses.field(default_factory=list)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays of a model."""
        return {
            "roots": np.array(self.roots, np.int32),
            "children": np.array(self.children, np.int32).reshape(-1, 2),
            "thresholds": np.array(self.thresholds, np.int32),
            "runs": np.array(self.runs, np.int32).reshape(-1, self.runs_per_node, 2),
            "weights": np.array(self.weights, np.int8).reshape(-1, self.runs_per_node, RUN_BYTES),
            "leaves": np.array(self.leaves, np.float32),
        }

    def add_tree(
        self,
        samples: NDArray[np.uint8],
        labels: NDArray[np.int8],
        weights: NDArray[np.float64],
        random: np.random.Generator,
    ) -> None:
        """Grow a tree on samples from `block_rows`, whose weights have the mean 1."""
        self.roots.append(self._grow(_Growth(samples, labels, weights, random), np.arange(len(samples)), 0))

    def _grow(self, growth: _Growth, members: NDArray[np.intp], depth: int) -> int:
        labels, weights = growth.labels[members], growth.weights[members]
        if depth < self.depth and min(np.bincount(labels, minlength=2)) >= _LEAST_OF_A_CLASS:
            runs = self._draw_runs(growth.samples.shape, growth.random)
            columns = np.hstack([growth.samples[members, row, start : start + RUN_BYTES] for row, start in runs])
            direction = self._fit_direction(columns, labels, growth.random)
            sums = _weigh(columns, direction)
            if (threshold := gini_threshold(sums, labels, weights)) is not None:
                node, high = len(self.children), sums >= threshold
                self.children.append([])
                self.thresholds.append(threshold)
                self.runs.append(runs)
                self.weights.append(direction)
                self.children[node] += [self._grow(growth, members[side], depth + 1) for side in (~high, high)]
                return node
        # Smoothed, since pure leaves would give many windows the same score.
        self.leaves.append((weights @ labels + 1) / (weights.sum() + 2))
        return -len(self.leaves)

    def _draw_runs(self, shape: tuple[int, ...], random: np.random.Generator) -> NDArray[np.int64]:
        _, rows, row_bytes = shape
        # Starts past either end are drawn in, so that the values at the edges are seen as often as the rest.
        starts = random.integers(-RUN_BYTES // 8, (row_bytes - RUN_BYTES // 2) // 4, self.runs_per_node, endpoint=True)
        chosen = np.sort(np.resize(random.permutation(rows), self.runs_per_node))
        return np.stack([chosen, (4 * starts).clip(0, row_bytes - RUN_BYTES)], axis=1)

    def _fit_direction(
        self, columns: NDArray[np.uint8], labels: NDArray[np.int8], random: np.random.Generator
    ) -> NDArray[np.int8]:
        order = random.permutation(len(labels))
        chosen = np.concatenate([order[labels[order] == label][: self.samples_per_node // 2] for label in (0, 1)])
        rows = columns[chosen] / 255
        rows -= rows.mean(axis=0)
        if not rows.any():
            return np.zeros(rows.shape[1], np.int8)
        direction = self.direction(rows, labels[chosen], random)
        largest = np.abs(direction).max() or 1.0
        return np.rint(direction * (_core.ForestScorer.LARGEST_WEIGHT / largest)).astype(np.int8)


def _weigh(columns: NDArray[np.uint8], weights: NDArray[np.int8]) -> NDArray[np.float32]:
    """Return the sums of a node. They stay under 2**24, so float32 is exact."""
    factors, step = weights.astype(np.float32), 512  # rows whose floats fit the cache
    return np.concatenate([columns[i : i + step].astype(np.float32) @ factors for i in range(0, len(columns), step)])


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
