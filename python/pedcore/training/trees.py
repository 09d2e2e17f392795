"""Grows oblique trees on HOG bytes, in the form that ``cpp/scoring/forest.hpp`` describes."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore.training.geometry import CELL

#: Takes centred float64 rows, which it may overwrite, and labels of 0 and 1. Returns a weight for each column.
Direction: TypeAlias = "Callable[[NDArray[np.float64], NDArray[np.int8], np.random.Generator], NDArray[np.float64]]"

RUN_BYTES = _core.ForestScorer.RUN_BYTES
_LEAST_OF_A_CLASS = 3  # for a node to be split
_LEAST_IN_A_LEAF = 5


def block_rows(descriptors: NDArray[np.float32], window: tuple[int, int]) -> NDArray[np.uint8]:
    """Turn descriptors into what trees see: an (N, rows of blocks, bytes in a row) array."""
    across, down = (side // CELL - 1 for side in window)
    blocks = np.rint(descriptors * np.float32(255)).astype(np.uint8).reshape(len(descriptors), across, down, -1)
    return blocks.transpose(0, 2, 1, 3).reshape(len(descriptors), down, -1)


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
    ) -> NDArray[np.float64]:
        """Grow a tree on samples from `block_rows`, whose weights have the mean 1. Return its value for each."""
        values = np.empty(len(samples))

        def grow(members: NDArray[np.intp], depth: int) -> int:
            classes, shares = labels[members], weights[members]
            if depth < self.depth and min(np.bincount(classes, minlength=2)) >= _LEAST_OF_A_CLASS:
                runs = self._draw_runs(samples.shape, random)
                columns = _read_runs(samples, members, runs)
                direction = self._fit_direction(columns, classes, shares, random)
                sums = _weigh(columns, direction)
                if (threshold := gini_threshold(sums, classes, shares)) is not None:
                    node = len(self.children)
                    self.children.append([])
                    self.thresholds.append(threshold)
                    self.runs.append(runs)
                    self.weights.append(direction)
                    self.children[node] += [
                        grow(members[side], depth + 1) for side in (sums < threshold, sums >= threshold)
                    ]
                    return node
            # Smoothed, since pure leaves would give many windows the same score.
            values[members] = value = (shares @ classes + 1) / (shares.sum() + 2)
            self.leaves.append(value)
            return -len(self.leaves)

        self.roots.append(grow(np.arange(len(samples)), 0))
        grow = None  # type: ignore[assignment]  # It refers to itself, and would keep the samples alive.
        return values

    def values(self, samples: NDArray[np.uint8]) -> NDArray[np.float64]:
        """Return for each sample the sum of its leaves."""
        totals = np.zeros(len(samples))
        pending = [(root, np.arange(len(samples))) for root in self.roots]
        while pending:
            link, members = pending.pop()
            if link < 0:
                totals[members] += self.leaves[~link]
            elif len(members):
                high = (
                    _weigh(_read_runs(samples, members, self.runs[link]), self.weights[link]) >= self.thresholds[link]
                )
                pending += zip(self.children[link], (members[~high], members[high]), strict=True)
        return totals

    def _draw_runs(self, shape: tuple[int, ...], random: np.random.Generator) -> NDArray[np.int64]:
        _, rows, row_bytes = shape
        # Starts past either end are drawn in, so that the values at the edges are seen as often as the rest.
        starts = random.integers(-RUN_BYTES // 8, (row_bytes - RUN_BYTES // 2) // 4, self.runs_per_node, endpoint=True)
        chosen = np.sort(np.resize(random.permutation(rows), self.runs_per_node))
        return np.stack([chosen, (4 * starts).clip(0, row_bytes - RUN_BYTES)], axis=1)

    def _fit_direction(
        self,
        columns: NDArray[np.uint8],
        labels: NDArray[np.int8],
        weights: NDArray[np.float64],
        random: np.random.Generator,
    ) -> NDArray[np.int8]:
        # Sorting by this key draws without replacement, in proportion to weight.
        order = np.argsort(random.exponential(size=len(labels)) / weights)
        chosen = np.concatenate([order[labels[order] == label][: self.samples_per_node // 2] for label in (0, 1)])
        rows = columns[chosen] / 255
        rows -= rows.mean(axis=0)
        if not rows.any():
            return np.zeros(rows.shape[1], np.int8)
        direction = self.direction(rows, labels[chosen], random)
        largest = np.abs(direction).max() or 1.0
        return np.rint(direction * (_core.ForestScorer.LARGEST_WEIGHT / largest)).astype(np.int8)


def _read_runs(samples: NDArray[np.uint8], members: NDArray[np.intp], runs: NDArray[np.int64]) -> NDArray[np.uint8]:
    return np.concatenate([samples[members, row, start : start + RUN_BYTES] for row, start in runs], axis=1)


def _weigh(columns: NDArray[np.uint8], weights: NDArray[np.int8]) -> NDArray[np.float32]:
    """Return the sums of a node. They stay under 2**24, so float32 is exact."""
    factors, step = weights.astype(np.float32), 512  # rows whose floats fit the cache
    return np.concatenate([columns[i : i + step].astype(np.float32) @ factors for i in range(0, len(columns), step)])
