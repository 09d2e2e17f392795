"""Fits a network's gates to its own heads. It needs no labels."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from pedcore import _core
from pedcore.detector import Detector
from pedcore.models.network import Gate, NetworkModel

# A gate should pass the cells whose logit is over _LEAST_LOGIT, and may miss the share _MISSED of them.
_LEAST_LOGIT, _MISSED = -6.5, 0.03
# The crowd gate should pass a cell with this many small people in the block round it, and not one with at most one.
_CROWD, _BLOCK, _SMALL = 6, 5, 110
_MISSED_IN_CROWDS = 0.15
_LEAST_CELLS = 300  # of each class, for a fit to beat the gate that there is
_PLAIN_SHARE = 0.1  # Plain background is most of the cells, and teaches little.

_Maps = dict[str, NDArray[np.uint8]]


class _Cells(NamedTuple):
    """A row for each cell of a gate's source, whether the gate should pass it, and how much that matters."""

    features: NDArray[np.uint8]
    wanted: NDArray[np.bool_]
    weights: NDArray[np.float64]


def fit_gates(model: NetworkModel, pictures: Iterable[_core.Image]) -> tuple[Gate, ...]:
    """Return the model's gates, moved to suit its present weights on `pictures`.

    Each picture stands for the fine level of a search, and is shrunk for the coarse one. A gate for which they hold
    too few people, or crowds, stays as it is. The work is about that of two searches of each whole picture.
    """
    cells = _cells_of(model, pictures)
    return tuple(_fitted(gate, cells[gate.name]) if gate.name in cells else gate for gate in model.gates)


def widen_gates(model: NetworkModel, pictures: Iterable[_core.Image]) -> tuple[Gate, ...]:
    """Return the model's gates, with those that guide heads opened as far as the people of `pictures` need.

    All else stays, since gates that are fitted to one camera's people skip the small people of other scenes.
    """
    cells = _cells_of(replace(model, gates=tuple(gate for gate in model.gates if gate.guides)), pictures)
    return tuple(
        gate._replace(bias=max(gate.bias, _bias_for(gate, cells[gate.name]))) if gate.name in cells else gate
        for gate in model.gates
    )


def _cells_of(model: NetworkModel, pictures: Iterable[_core.Image]) -> dict[str, _Cells]:
    """Return the cells of each gate that has enough of both classes."""
    random, cells = np.random.default_rng(0), {gate.name: list[_Cells]() for gate in model.gates}
    detector = Detector(replace(model, gates=()), min_height=model.settings.least_height, threshold=0.2, threads=1)
    shrink = model.settings.zooms[0] / model.settings.zooms[-1]
    for picture in pictures:
        width, height = (math.ceil(side * shrink) for side in picture.size)
        fine, coarse = _maps_of(model, picture), _maps_of(model, picture.resized((width, height)))
        for gate in model.gates:
            if gate.guides:
                cells[gate.name] += [_guided_cells(model, gate, maps, random) for maps in (fine, coarse)]
            else:
                people = detector(picture.array()).xywh
                cells[gate.name].append(_crowd_cells(gate, coarse, people, picture.size, random))
    joined = {name: _Cells(*map(np.concatenate, zip(*parts, strict=True))) for name, parts in cells.items() if parts}
    return {name: own for name, own in joined.items() if min(own.wanted.sum(), (~own.wanted).sum()) >= _LEAST_CELLS}


def _fitted(gate: Gate, cells: _Cells) -> Gate:
    features, wanted, importance = cells
    # The old gate is one more feature, so large that the penalty hardly holds it: few pictures then change little.
    basis = np.column_stack([np.eye(len(gate.weights)), np.divide(gate.weights, 4)]) / 32
    regression = LogisticRegression(C=0.1, solver="newton-cholesky").fit(features @ basis, wanted, importance)
    fitted = basis @ regression.coef_[0]
    scale = float(np.abs(fitted).max()) / 127
    gate = gate._replace(weights=np.rint(fitted / scale).astype(int).tolist(), scale=scale)
    return gate._replace(bias=_bias_for(gate, cells))


def _bias_for(gate: Gate, cells: _Cells) -> int:
    sums = cells.features[cells.wanted] @ np.array(gate.weights)
    return -int(np.quantile(sums, _MISSED if gate.guides else _MISSED_IN_CROWDS))


def _maps_of(model: NetworkModel, picture: _core.Image) -> _Maps:
    names = ["image", *(layer.name for layer in model.layers)]
    return dict(zip(names, model.network.maps(picture), strict=False))


def _features(gate: Gate, maps: _Maps) -> NDArray[np.uint8]:
    return maps[gate.source][..., : len(gate.weights)].reshape(-1, len(gate.weights))


def _guided_cells(model: NetworkModel, gate: Gate, maps: _Maps, random: np.random.Generator) -> _Cells:
    guides, (rows, columns, _) = {each.name: each.guides for each in model.gates}, maps[gate.source].shape

    def highest_logits(name: str) -> NDArray[np.float32]:
        if name in guides:
            return np.asarray(np.max([highest_logits(guided) for guided in guides[name]], axis=0))
        own = maps[name].view(np.float32)[..., 0]
        down, across = -(-len(own) // rows), -(-own.shape[1] // columns)
        own = np.pad(own, [(0, rows * down - len(own)), (0, columns * across - own.shape[1])], "edge")
        return np.asarray(own.reshape(rows, down, columns, across).max(axis=(1, 3)))

    logits = highest_logits(gate.name).ravel()
    chosen = (logits > _LEAST_LOGIT - 2.5) | (random.random(len(logits)) < _PLAIN_SHARE)
    return _Cells(_features(gate, maps)[chosen], logits[chosen] > _LEAST_LOGIT, 1.0 + 4 * (logits[chosen] > -3))


def _crowd_cells(
    gate: Gate, maps: _Maps, xywh: NDArray[np.float64], size: tuple[int, int], random: np.random.Generator
) -> _Cells:
    x, y, width, height = xywh[xywh[:, 3] < _SMALL].T
    extent = [(0, size[1]), (0, size[0])]
    centres = np.histogram2d(y + height / 2, x + width / 2, maps[gate.source].shape[:2], extent)[0]
    blocks = sliding_window_view(np.pad(centres, _BLOCK // 2, "symmetric"), (_BLOCK, _BLOCK))
    people = blocks.sum(axis=(2, 3)).ravel()
    chosen = (people >= _CROWD) | ((people <= 1) & (random.random(len(people)) < 0.5))
    return _Cells(_features(gate, maps)[chosen], people[chosen] >= _CROWD, np.ones(chosen.sum()))
