"""A soft cascade of boosted trees on channel features, and a small network on its survivors."""

from __future__ import annotations

import dataclasses
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._sliding import Layout
from pedcore.models.windows import SlidingModel, WindowModel
from pedcore.training.windows.cascade.features import with_mirror_images
from pedcore.training.windows.cascade.network import MlpSettings, fit_network, no_network
from pedcore.training.windows.cascade.trees import LEAF_UNIT, boost
from pedcore.training.windows.kind import Kind, Plan, Rows

_CELL, _TREES_PER_STAGE = 4, 4
_FULL_SIZE = 20_000  # With fewer positives than this, fewer trees and steps do as well.


class Cascade(Kind):
    """Each round fits from scratch. The last two also fit the network, so that its own mistakes are mined."""

    dtype = np.uint8
    plan = Plan(
        # The planes are blurred over 16 pixels, so a window this tight still sees the person's surroundings.
        layout=Layout((48, 112), (4.32, 8, 39.36, 96), padding=(8, 12), stride=4, scale=2 ** (1 / 7)),
        rounds=5,
        most_positives=50_000,
        least_positives=3000,
        copies=15,
        first_negatives=10_000,
        new_negatives=25_000,
        most_negatives=80_000,
        per_photo=30,
        varied_copies=0.3,
        varied_photos=0.35,
        mining_floor=-np.inf,
        person_overlap=0.42,
        ignore_overlap=0.35,
        ignore_credit=0.5,
    )
    mlp = MlpSettings()
    trees = 1024
    mirrored = 40_000  # The newest negatives, which the trees also see mirrored.
    network_weight = 0.75
    support, size_bonus = 0.65, 1.5  # In raw scores, at full effort.

    @cached_property
    def features(self) -> _core.Features:
        return _core.Channels(self.job.layout.window)

    def fit(self, round: int, positives: Rows, negatives: Rows) -> SlidingModel:
        layout, rounds_left = self.job.layout, self.job.plan.rounds - 1 - round
        cells = layout.window[0] // _CELL, layout.window[1] // _CELL
        effort = np.clip(len(positives) / _FULL_SIZE, 0.125, 1) / (2 if rounds_left else 1)
        count = int(effort * self.trees / _TREES_PER_STAGE) * _TREES_PER_STAGE
        if rounds_left > 1:
            count = min(count, 32 * 4**round)
        with_mirrored = with_mirror_images(negatives, cells, self.mirrored)
        trees = boost(positives, with_mirrored, cells, count, self.job.threads, self.job.random("trees", round))
        del with_mirrored  # It may take gigabytes.
        network = no_network()
        if rounds_left <= 1:
            mlp = dataclasses.replace(self.mlp, steps=int(effort * self.mlp.steps))
            network = fit_network(positives, negatives, cells, mlp, self.job.random("network", round))
        spread = np.sqrt(count / self.trees)  # Of the scores, roughly.
        arrays = {
            **vars(trees),
            **network,
            "outputs": network["outputs"] * np.float32(self.network_weight),
            "offset": network["offset"] * np.float32(self.network_weight),
            "leaf_unit": np.array(LEAF_UNIT, np.float32),
            "size_bonus": np.array(self.size_bonus * spread, np.float32),
            "floors": np.rint(_floors(count) / LEAF_UNIT).astype(np.int32),
        }
        support = float(np.float32(self.support * spread))
        return WindowModel(kind="cascade", arrays=arrays, layout=layout, floor=-1e6, support=support, overlap_floor=0.4)


def _floors(count: int) -> NDArray[np.float64]:
    """Return the lowest running score that each stage lets through.

    The first stages see every window, so they are strict. Later ones cost little, and strictness there loses people.
    """
    return -0.62 - 0.29 * np.log2(np.arange(count // _TREES_PER_STAGE) + 1)
