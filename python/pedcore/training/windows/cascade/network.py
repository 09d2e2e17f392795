"""Fits the cascade's second stage: one hidden layer on some planes of the descriptor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier

from pedcore.training.windows.cascade.features import as_planes, mirror_planes

_LARGEST_WEIGHT = 64  # See cpp/windows/scoring/cascade_kernels.hpp.


@dataclass(frozen=True)
class MlpSettings:
    """How the network is fitted."""

    planes: tuple[int, ...] = (0, 1, 2, 3, 14, 15, 16, 17, 18, 19)  # Sharp colour and magnitude, blurred orientations.
    units: int = 64
    steps: int = 1000  # Each on `step_size` samples of either class.
    step_size: int = 1024
    rate: float = 6e-4
    decay: float = 0.03
    dropout: float = 0.2
    mixup: float = 0.5  # Mixup's alpha, see `_mixup`; 0 is none, and more gives more even blends.


def no_network() -> dict[str, NDArray[Any]]:
    """Return the arrays of a network that adds nothing."""
    return _arrays((), np.zeros((0, 0)), np.zeros(0), np.zeros(0), 0)


def fit_network(
    positives: NDArray[np.uint8],
    negatives: NDArray[np.uint8],
    cells: tuple[int, int],
    settings: MlpSettings,
    rng: np.random.Generator,
) -> dict[str, NDArray[Any]]:
    """Return the arrays of a network whose output is the log odds of a positive, were both classes as common."""

    planes = np.array(settings.planes)
    mirrored = mirror_planes(planes)  # Half of each draw is mirrored, which doubles the negatives at no cost.

    def draw() -> NDArray[np.float32]:
        parts = []
        for samples in (positives, negatives):
            grids = as_planes(samples, cells)
            rows = rng.integers(len(samples), size=(2, settings.step_size // 2, 1))
            parts += [grids[rows[0], planes], grids[rows[1], mirrored][..., ::-1]]
        return np.concatenate(parts, dtype=np.float32).reshape(2 * settings.step_size, len(planes), -1)

    sample = draw()
    mean = sample.mean(axis=0)
    spread = np.broadcast_to((sample - mean).std(axis=(0, 2))[:, None] + 4, mean.shape)
    labels = np.repeat([1, 0], settings.step_size)
    network = MLPClassifier(
        (settings.units,),
        alpha=settings.decay,
        batch_size=min(256, len(labels)),
        learning_rate_init=settings.rate,
        random_state=np.random.RandomState(rng.integers(2**31)),
    )
    # The mean of the later steps is steadier than the last step.
    averaged = range(settings.steps // 2, settings.steps)
    totals = [0.0] * 4
    for step in range(settings.steps):
        inputs = _mixup(draw(), settings.mixup, rng)
        inputs -= mean
        inputs /= spread * (1 - settings.dropout)
        inputs *= rng.integers(256, size=inputs.shape, dtype=np.uint8) >= 256 * settings.dropout
        network.partial_fit(inputs.reshape(len(labels), -1), labels, classes=[0, 1])
        if step in averaged:
            current = (*network.coefs_, *network.intercepts_)
            totals = [total + values for total, values in zip(totals, current, strict=True)]
    hidden, outputs, biases, offset = (np.asarray(total, np.float64) / len(averaged) for total in totals)

    weights = hidden.T / spread.ravel()
    unit = np.maximum(abs(weights).max(axis=1), 1e-9) / _LARGEST_WEIGHT
    weights = np.rint(weights / unit[:, None])
    return _arrays(settings.planes, weights, biases / unit - weights @ mean.ravel(), outputs[:, 0] * unit, offset[0])


def _mixup(samples: NDArray[np.float32], amount: float, rng: np.random.Generator) -> NDArray[np.float32]:
    """Fade each sample towards another of either class, so that the network cannot learn a few people by heart.

    This is mixup (Zhang et al., 2018). scikit-learn takes no blended labels, so each sample keeps its own and is the
    larger part more often, which has the same loss on average.
    """
    if amount:
        change = samples[rng.permutation(len(samples))]
        change -= samples
        change *= rng.beta(amount, amount + 1, (len(samples), 1, 1)).astype(np.float32)
        samples += change
    return samples


def _arrays(
    planes: tuple[int, ...], weights: NDArray[Any], biases: NDArray[Any], outputs: NDArray[Any], offset: float
) -> dict[str, NDArray[Any]]:
    return {
        "planes": np.array(planes, np.int32),
        "weights": weights.astype(np.int8),
        "biases": biases.astype(np.float32),
        "outputs": outputs.astype(np.float32),
        "offset": np.array(offset, np.float32),
    }
