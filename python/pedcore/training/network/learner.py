"""One step of learning after another, by one of three recipes."""

from __future__ import annotations

import copy
import dataclasses
import math
import time
from itertools import filterfalse

import numpy as np
import torch

from pedcore.models.network import NetworkModel
from pedcore.training.network.device import Device
from pedcore.training.network.dreams import dream
from pedcore.training.network.integers import dequantise, quantise
from pedcore.training.network.loss import Targets, assign, loss
from pedcore.training.network.module import Network
from pedcore.training.network.optimiser import Optimiser
from pedcore.training.network.pace import Pace
from pedcore.training.network.pool import Photo, Pool
from pedcore.training.network.samples import Cutting, cut_batch, relight

_DREAMS, _DREAMS_PER_STEP = 32, 2
_DREAM_CUTTING = Cutting(scales=(0.8, 1.3), tilted=0.2)
_DRIFT = 60  # the weight of a change in the hidden maps of a dream, beside that in its answers
_DREAMING = 0.2  # the most of the time that it takes


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How to learn.

    Attributes
    ----------
    rate, decay : float
        The peak learning rate, and the decay of the weights.
    pixels : int
        Of the samples of one step.
    steps, steps_per_photo : float
        Together, the most steps. Going over few photos more often would only make the model forget.
    memory : float
        The weight of the starting model's answers on its dreams. With 0, it starts from random weights.
    least_logit : float
        Background that scores less is left alone. With no people to weigh against it, it would drag them down too.
    shares : tuple of float
        How far the result may go from the starting weights to the learned ones (Wortsman et al., 2022). It takes the
        first share that leaves no false box in the photos, or else the last.
    """

    rate: float
    pixels: int
    cutting: Cutting = dataclasses.field(default_factory=Cutting)
    decay: float = 0.0
    steps: float = math.inf
    steps_per_photo: float = 0
    memory: float = 0.0
    least_logit: float = -math.inf
    shares: tuple[float, ...] = (1.0,)


FROM_RANDOM = Recipe(3e-3, 8 * 384**2, Cutting(384, (0.55, 1.3), 0.3, 0.2, 0.25), decay=0.05)
FROM_LABELS = Recipe(4e-4, 8 * 256**2, steps=400, steps_per_photo=8, memory=0.25, shares=(0.9,))
FROM_NEGATIVES = Recipe(
    1e-4,
    3 * 384**2,
    Cutting(384, (0.8, 1.25)),
    steps=60,
    steps_per_photo=1,
    memory=0.5,
    least_logit=-2,
    shares=(0.3, 0.4, 0.55, 0.7),
)


class Learner:
    """A float network with the graph of `start`, which learns from `pool` until about the `deadline`."""

    def __init__(
        self,
        start: NetworkModel,
        recipe: Recipe,
        pool: Pool,
        device: Device,
        deadline: float,
        random: np.random.Generator,
    ) -> None:
        self._start, self._recipe, self._pool, self._device, self._random = start, recipe, pool, device, random
        self.network = dequantise(start.layers, start.arrays) if recipe.memory else Network(start.layers)
        self.network.to(device.place, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._teacher = copy.deepcopy(self.network).requires_grad_(False)
        self._optimiser = Optimiser(self.network, recipe.decay, device.dtype)
        self._dreams: list[Photo] = []
        if recipe.memory:
            waking = deadline - (1 - _DREAMING) * (deadline - time.monotonic())
            self._dreams = dream(self._teacher, device, _DREAMS, waking, random)
        self._pace, self.steps = Pace(device.threads), 0

    def step(self, progress: float) -> None:
        """Learn from one batch, at the rate for so much of the whole run."""
        if self._pool.round_is_over:
            self._pool.start_round(self.model() if self._recipe.memory else None)
        with self._pace.step():
            self._descend(progress)

    def _descend(self, progress: float) -> None:
        recipe = self._recipe
        count = max(round(recipe.pixels / recipe.cutting.side**2), 2)
        pixels, truth = cut_batch(self._pool.draw, recipe.cutting, count, self._random)
        logits, boxes, centres = self.network.decode(self._device.run(self.network, self._relit(pixels)))
        targets = assign(logits, boxes, centres, truth.to(logits.device))
        total = loss(logits, boxes, targets._replace(counts=targets.counts & (logits > recipe.least_logit)))
        if self._dreams:
            total = total + recipe.memory * self._forgetting()
        if not total.isfinite():
            raise ValueError(f"training diverged after {self.steps} steps; try another seed")
        self.steps += 1
        warming = self.steps / (10 if recipe.memory else 30)
        self._optimiser.step(total, recipe.rate * min(warming, 1, (1 - progress) / 0.7))

    def model(self) -> NetworkModel:
        """Return the network as it stands, in integers, with the calibration of `start` and no `info`."""
        *lesser, last = self._recipe.shares
        return next(filterfalse(self._pool.misleads, map(self._blend, lesser)), None) or self._blend(last)

    @torch.no_grad()
    def _blend(self, share: float) -> NetworkModel:
        blend = copy.deepcopy(self.network)
        for weight, old in zip(blend.parameters(), self._teacher.parameters(), strict=True):
            weight.lerp_(old, 1 - share)
        arrays = quantise(blend, self._start.arrays if self._recipe.memory else None)
        # Glances were fitted to the old weights, and would skip whoever only the new ones find.
        return dataclasses.replace(self._start, arrays=arrays, glances=(), info={})

    def _forgetting(self) -> torch.Tensor:
        """Return the loss for seeing some dreams otherwise than the starting model does."""
        dreams, random = self._dreams, self._random
        pixels, _ = cut_batch(lambda: dreams[random.integers(len(dreams))], _DREAM_CUTTING, _DREAMS_PER_STEP, random)
        rgb = self._relit(pixels)
        network = self.network
        old, new = self._device.run(self._teacher, rgb), self._device.run(network, rgb)
        (old_logits, old_boxes, _), (logits, boxes, _) = network.decode(old), network.decode(new)
        answers = Targets(old_logits.sigmoid(), old_boxes, torch.ones_like(logits, dtype=torch.bool))
        pairs = [(old[name].float(), new[name].float()) for name in network.hidden if network.strides[name] >= 8]
        drifts = [(after - before).square().mean() / (before.square().mean() + 1e-4) for before, after in pairs]
        return loss(logits, boxes, answers) + _DRIFT * torch.stack(drifts).mean()

    def _relit(self, pixels: torch.Tensor) -> torch.Tensor:
        return relight(pixels.to(self._device.place), self._random)
