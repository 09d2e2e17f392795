"""The network that learns, step by step, by one of three recipes. The starting model is its teacher."""

from __future__ import annotations

import copy
import dataclasses
import math
import time
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from pedcore import _core
from pedcore.models.network import Gate, NetworkModel
from pedcore.training.network.gates import fit_gates, widen_gates
from pedcore.training.network.geometric import Cropping, crop_batch
from pedcore.training.network.loss import Targets, assign, loss, sample_weight
from pedcore.training.network.module import Device, FloatNetwork
from pedcore.training.network.optimiser import Optimiser
from pedcore.training.network.photometric import photometric
from pedcore.training.network.pool import Photo, PhotoPool
from pedcore.training.network.quantisation import dequantise, quantise
from pedcore.training.network.replay import synthesise

_REPLAY_PHOTOS, _REPLAYED_PER_STEP = 32, 2
_REPLAY_CROPPING = Cropping(scales=(0.8, 1.3), rotated=0.2)
_SHRUNKEN_CROPPING = Cropping(scales=(0.15, 0.5), mosaics=1, crowds=0)
_FAINTEST_LOGIT = -9  # that distillation holds, well under what proposes a person
_LOGIT_WEIGHT, _FEATURE_WEIGHT = 3, 60  # of the logits and the hidden maps in the distillation loss
_SYNTHESIS_SHARE = 0.2  # the most of the time that making the replay photos takes
_GATE_PICTURES, _GATE_CROPPING = 160, Cropping(384, mosaics=0.3, crowds=0.15)
_OPEN_BIAS = 2**23  # more than any sum of a gate's products


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How to learn.

    Attributes
    ----------
    learning_rate : float
        At its peak.
    pixels : int
        Of the samples of one step.
    steps, steps_per_photo : float
        Together, the most steps. Going over few photos more often would only make the model forget.
    frozen : int
        How many of the first layers stay as they are.
    distillation : float
        The weight of the distillation loss. With 0, it starts from random weights.
    keeps_distant : bool
        Whether logits are also kept from falling on the photos, much shrunken. Labels often leave out distant people,
        and the replay photos alone do not keep the model from unlearning them.
    least_logit : float
        Background that scores less is left alone. Pushing it down would silence the faint boxes that propose people.
    interpolations : tuple of float
        How far the result may go from the starting weights to the learned ones (WiSE-FT; Wortsman et al., 2022).
        It takes the first that leaves no false positive in the photos, or else the last.
    """

    learning_rate: float
    pixels: int
    cropping: Cropping = dataclasses.field(default_factory=Cropping)
    weight_decay: float = 0.0
    steps: float = math.inf
    steps_per_photo: float = 0
    frozen: int = 0
    distillation: float = 0.0
    keeps_distant: bool = False
    least_logit: float = -math.inf
    interpolations: tuple[float, ...] = (1.0,)


FROM_RANDOM = Recipe(
    3e-3, 8 * 384**2, Cropping(384, (0.55, 1.3), mosaics=0.3, rotated=0.2, least_visible=0.25), weight_decay=0.05
)
FROM_LABELS = Recipe(
    4e-4,
    8 * 256**2,
    Cropping(mosaics=0.5),
    steps=400,
    steps_per_photo=8,
    frozen=6,
    distillation=0.25,
    keeps_distant=True,
    least_logit=-5,
    interpolations=(0.7,),
)
FROM_NEGATIVES = Recipe(
    1e-4,
    3 * 384**2,
    Cropping(384, (0.8, 1.25)),
    steps=60,
    steps_per_photo=1,
    distillation=0.5,
    least_logit=-2,
    interpolations=(0.3, 0.4, 0.55, 0.7),
)


class Student:
    """A float network with the graph of `start`, which learns from `pool` until about the `deadline`."""

    def __init__(
        self,
        start: NetworkModel,
        recipe: Recipe,
        pool: PhotoPool,
        device: Device,
        deadline: float,
        random: np.random.Generator,
    ) -> None:
        self._start, self._recipe, self._pool, self._device, self._random = start, recipe, pool, device, random
        self.network = dequantise(start.layers, start.arrays) if recipe.distillation else FloatNetwork(start.layers)
        self.network.to(device.place, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._teacher = copy.deepcopy(self.network).requires_grad_(False)
        for layer in start.layers[: recipe.frozen]:
            self.network.get_submodule(layer.name).requires_grad_(False)
        self._optimiser = Optimiser(self.network, recipe.weight_decay, device.dtype)
        self._replay: list[Photo] = []
        if recipe.distillation:
            synthesis_end = deadline - (1 - _SYNTHESIS_SHARE) * (deadline - time.monotonic())
            self._replay = synthesise(self._teacher, device, _REPLAY_PHOTOS, synthesis_end, random)
        self.steps = 0

    def step(self, progress: float) -> None:
        """Learn from one batch, at the rate for so much of the whole run."""
        if self._pool.round_is_over:
            self._pool.start_round(self.model() if self._recipe.distillation else None)
        recipe = self._recipe
        count = max(round(recipe.pixels / recipe.cropping.side**2), 2)
        pixels, truth = crop_batch(self._pool.draw, recipe.cropping, count, self._random)
        rgb = photometric(pixels, self._device.place, self._random)
        logits, boxes, centres = self.network.decode(self._device.run(self.network, rgb))
        targets = assign(logits, boxes, centres, truth)
        counted = (logits > recipe.least_logit) | (targets.scores > 0)
        total = loss(logits, boxes, targets._replace(weights=targets.weights * counted))
        if self._replay:
            total = total + recipe.distillation * self._distillation_loss()
        if recipe.keeps_distant:
            total = total + recipe.distillation * self._distant_loss()
        if not total.isfinite():
            raise ValueError(f"training diverged after {self.steps} steps; try another seed")
        self.steps += 1
        warm_up = self.steps / (10 if recipe.distillation else 30)
        self._optimiser.step(total, recipe.learning_rate * min(warm_up, 1, (1 - progress) / 0.7))

    def model(self) -> NetworkModel:
        """Return the network as it stands, in integers, with open gates and the calibration of `start`."""
        for model in map(self._interpolate, self._recipe.interpolations[:-1]):
            if not self._pool.has_false_positives(model):
                return model
        return self._interpolate(self._recipe.interpolations[-1])

    @torch.no_grad()
    def _interpolate(self, share: float) -> NetworkModel:
        blend = copy.deepcopy(self.network)
        for weight, old in zip(blend.parameters(), self._teacher.parameters(), strict=True):
            weight.lerp_(old, 1 - share)
        arrays = quantise(blend, self._start.arrays if self._recipe.distillation else None)
        return dataclasses.replace(
            self._start, arrays=arrays, gates=tuple(map(self._opened, self._start.gates)), info={}
        )

    def _opened(self, gate: Gate) -> Gate:
        """Return a gate that is safe until it is fitted again: it skips no one whom only the new weights find."""
        if not self._recipe.distillation:
            gate = gate._replace(weights=[0] * len(gate.weights), bias=-1)
        return gate._replace(bias=_OPEN_BIAS) if gate.guides else gate

    def with_gates(self, model: NetworkModel, deadline: float) -> NetworkModel:
        """Fit a new network's gates, or widen those that a fine-tuned one started with, until about the `deadline`."""

        def pictures() -> Iterator[_core.Image]:
            for _ in range(_GATE_PICTURES):
                pixels, _ = crop_batch(self._pool.draw, _GATE_CROPPING, 1, self._random)
                [rgb] = photometric(pixels, torch.device("cpu"), self._random)
                yield _core.Image((255 * rgb).byte().permute(1, 2, 0).numpy())
                if time.monotonic() > deadline:
                    return

        if not self._recipe.distillation:
            return dataclasses.replace(model, gates=fit_gates(model, pictures()))
        model = dataclasses.replace(model, gates=self._start.gates)
        return dataclasses.replace(model, gates=widen_gates(model, pictures()))

    def _draw_replay(self) -> Photo:
        return self._replay[self._random.integers(len(self._replay))]

    def _distillation_loss(self) -> torch.Tensor:
        """Return how far the student's outputs and hidden maps are from the teacher's, on some replay photos."""
        pixels, truth = crop_batch(self._draw_replay, _REPLAY_CROPPING, _REPLAYED_PER_STEP, self._random)
        network, (old, new) = self.network, self._old_and_new_maps(pixels)
        (old_logits, old_boxes, _), (logits, boxes, _) = network.decode(old), network.decode(new)
        weights = torch.stack([sample_weight(rows) for rows in truth]).to(logits.device)[:, None].expand_as(logits)
        outputs = Targets(old_logits.sigmoid(), old_boxes, weights)
        pairs = [(old[name].float(), new[name].float()) for name in network.hidden if network.strides[name] >= 8]
        drifts = [(after - before).square().mean() / (before.square().mean() + 1e-4) for before, after in pairs]
        features = _FEATURE_WEIGHT * torch.stack(drifts).mean()
        return loss(logits, boxes, outputs) + _logit_loss(old_logits, logits) + features

    def _distant_loss(self) -> torch.Tensor:
        """Return how far logits fell on a shrunken mosaic. They may rise, as the teacher may miss these people."""
        pixels, _ = crop_batch(self._pool.draw, _SHRUNKEN_CROPPING, 1, self._random)
        old, new = (self.network.decode(maps)[0] for maps in self._old_and_new_maps(pixels))
        return _logit_loss(old, new.minimum(old))

    def _old_and_new_maps(self, pixels: NDArray[np.uint8]) -> list[dict[str, torch.Tensor]]:
        rgb = photometric(pixels, self._device.place, self._random)
        return [self._device.run(network, rgb) for network in (self._teacher, self.network)]


def _logit_loss(old: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
    """Return the logits' mean squared change. Cross entropy hardly feels a faint one fall, but the search does."""
    held = new.maximum(old) > _FAINTEST_LOGIT
    return _LOGIT_WEIGHT * ((new - old).square() * held).sum() / held.sum().clamp(min=1)
