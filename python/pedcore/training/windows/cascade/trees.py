"""Boosts the cascade's trees with LightGBM.

A node compares one value of the descriptor, or the difference of two, with a limit. There are millions of such pairs,
so the trees are grown in short runs. Each run gets fresh candidates, and samples drawn by their current weight.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from pedcore.training.windows.cascade.features import draw_pairs

DEPTH = 3
NODES, LEAVES = 2**DEPTH - 1, 2**DEPTH
_LEARNING_RATE = 0.3
#: The worth of 1 in a stored leaf. A Newton step on the exponential loss is at most the learning rate.
LEAF_UNIT = _LEARNING_RATE / 127
_TREES_PER_RUN, _CANDIDATES_PER_RUN, _SAMPLES_PER_CLASS = 32, 1600, 8000


@dataclass(frozen=True)
class Trees:
    """Complete trees with nodes in breadth-first order, as cpp/windows/scoring/cascade.hpp describes them."""

    plus: NDArray[np.int32]
    minus: NDArray[np.int32]
    limits: NDArray[np.int32]
    leaves: NDArray[np.int8]

    @staticmethod
    def join(parts: list[Trees]) -> Trees:
        """Put the trees of all parts in a row."""
        return Trees(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))

    def leaf_values(self, samples: NDArray[np.uint8]) -> NDArray[np.int8]:
        """Return the leaf that each sample reaches in each tree."""
        values, trees = np.empty((len(samples), len(self.leaves)), np.int8), np.arange(len(self.leaves))
        for start in range(0, len(samples), 512):
            right = differences(samples[start : start + 512], self.plus, self.minus) > self.limits
            rows, nodes = np.arange(len(right))[:, None], np.zeros(right.shape[:2], np.intp)
            for _ in range(DEPTH):
                nodes = 2 * nodes + 1 + right[rows, trees, nodes]
            values[start : start + 512] = self.leaves[trees, nodes - NODES]
        return values


def differences(samples: NDArray[np.uint8], plus: NDArray[np.int32], minus: NDArray[np.int32]) -> NDArray[np.int16]:
    """Return ``samples[:, plus] - samples[:, minus]``, where a `minus` of -1 stands for zero."""
    return np.subtract(samples.take(plus, axis=1), samples.take(minus, axis=1) * (minus >= 0), dtype=np.int16)


def boost(
    positives: NDArray[np.uint8],
    negatives: NDArray[np.uint8],
    cells: tuple[int, int],
    count: int,
    threads: int,
    rng: np.random.Generator,
) -> Trees:
    """Grow `count` trees on descriptors of a window that is `cells` wide and high."""
    classes = (positives, negatives)
    margins = [np.zeros(len(samples)) for samples in classes]
    parts: list[Trees] = []
    while (grown := sum(len(part.leaves) for part in parts)) < count:
        run = min(_TREES_PER_RUN, count - grown)
        # Every window pays for the first trees, so they are picked from more candidates.
        plus, minus = draw_pairs(cells, _CANDIDATES_PER_RUN * (1 if grown else 4), rng)
        rows, weights = zip(*(_draw_samples(margin, _SAMPLES_PER_CLASS, rng) for margin in margins), strict=True)
        table = np.empty((len(rows[0]) + len(rows[1]), len(plus)), np.float32)
        for samples, chosen, target in zip(classes, rows, np.split(table, [len(rows[0])]), strict=True):
            for start in range(0, len(chosen), 512):
                target[start : start + 512] = differences(samples[chosen[start : start + 512]], plus, minus)
        signs = np.repeat([1.0, -1.0], [len(chosen) for chosen in rows])
        booster = _run_lightgbm(table, signs, np.concatenate(weights), run, threads, rng)
        parts.append(_export(booster, run, plus, minus, LEAF_UNIT))
        for samples, margin, sign in zip(classes, margins, (1, -1), strict=True):
            margin += sign * LEAF_UNIT * parts[-1].leaf_values(samples).sum(axis=1)
    return Trees.join(parts)


def _draw_samples(
    margins: NDArray[np.float64], count: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Draw about `count` samples of one class, the heavy ones surely, with weights that undo the draw."""
    weights = np.exp(-margins.clip(-30, 300)) / len(margins)
    appeal = weights**0.9  # A few more of the light samples, as some turn heavy within a run.
    chance = appeal * (count / appeal.sum())
    for _ in range(8):
        chance = np.minimum(chance * (count / chance.sum()), 1)
    rows = np.flatnonzero(rng.random(len(chance)) < chance)
    return rows, weights[rows] / chance[rows]


def _run_lightgbm(
    table: NDArray[np.float32],
    signs: NDArray[np.float64],
    weights: NDArray[np.float64],
    count: int,
    threads: int,
    rng: np.random.Generator,
) -> lightgbm.Booster:
    def exponential_loss(scores: NDArray[np.float64], _: object) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        loss = weights * np.exp(-signs * scores)
        loss *= len(loss) / loss.sum()
        return -signs * loss, loss

    parameters = {
        "objective": exponential_loss,
        "learning_rate": _LEARNING_RATE,
        "max_depth": DEPTH,
        "num_leaves": LEAVES,
        "feature_fraction": 0.4,
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": min(50, len(table) / 100),
        "lambda_l2": 1.0,
        "max_bin": 31,
        "bin_construct_sample_cnt": 1000,
        "enable_bundle": False,
        "feature_pre_filter": False,
        "use_missing": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": threads,
        "seed": int(rng.integers(2**31)),
        "verbosity": -1,
    }
    return lightgbm.train(parameters, lightgbm.Dataset(table, signs), count)


def _export(
    booster: lightgbm.Booster, count: int, plus: NDArray[np.int32], minus: NDArray[np.int32], leaf_unit: float
) -> Trees:
    """Fill LightGBM's trees out to full depth. Those that it found no use for add nothing."""
    trees = Trees(
        np.zeros((count, NODES), np.int32),
        np.zeros((count, NODES), np.int32),
        np.zeros((count, NODES), np.int32),
        np.zeros((count, LEAVES), np.int8),
    )

    def copy(tree: int, place: int, node: dict[str, Any]) -> None:
        if place >= NODES:
            trees.leaves[tree, place - NODES] = np.clip(round(node["leaf_value"] / leaf_unit), -127, 127)
            return
        if "split_feature" in node:
            trees.plus[tree, place] = plus[node["split_feature"]]
            trees.minus[tree, place] = minus[node["split_feature"]]
            trees.limits[tree, place] = np.floor(node["threshold"])
        copy(tree, 2 * place + 1, node.get("left_child", node))
        copy(tree, 2 * place + 2, node.get("right_child", node))

    for index, tree in enumerate(booster.dump_model()["tree_info"]):
        copy(index, 0, tree["tree_structure"])
    return trees
