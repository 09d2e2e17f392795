"""Synthetic replay: pictures that a network takes for people, made from its weights (DeepInversion; Yin et al., 2020).

The photos that it learned from are not at hand. Distilling its old outputs on these keeps it from forgetting them.
"""

from __future__ import annotations

import math
import time

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from pedcore.training.network.loss import PERSON, assign, loss
from pedcore.training.network.module import Device, FloatNetwork
from pedcore.training.network.pool import Photo

_SIDE, _BATCH, _STEPS = 256, 4, 50
_GRAINS = (32, 16, 8, 4, 2)  # A picture is a sum of patterns with cells of these sizes, so that shapes form quickly.
_JITTER = 4  # pixels


def synthesise(
    network: FloatNetwork, device: Device, count: int, deadline: float, random: np.random.Generator
) -> list[Photo]:
    """Return `count` pictures, or fewer if the `deadline` of `time.monotonic` comes first."""
    photos: list[Photo] = []
    while not photos or (len(photos) < count and time.monotonic() < deadline):
        people = [_random_people(1 + index % 2, random) for index in range(_BATCH)]
        truth = [torch.tensor([[x, y, x + w, y + h, PERSON] for x, y, w, h in boxes]).float() for boxes in people]
        pixels = _invert(network, device, truth, deadline, random).cpu().numpy()
        photos += [Photo(Image.fromarray(rgb), boxes) for rgb, boxes in zip(pixels, people, strict=True)]
    return photos


def _random_people(across: int, random: np.random.Generator) -> NDArray[np.float64]:
    """Return a box in each cell of a grid. The larger they are, the wider they may be."""
    cell, rows = _SIDE // across, []
    for row, column in np.ndindex(across, across):
        height = cell * random.uniform(0.6 if across == 1 else 0.25, 1)
        width = min(cell, height * math.exp(random.uniform(-1.1, 0.2 if across == 1 else -0.4)))
        x, y = random.uniform(0, (cell - width, cell - height)) + cell * np.array([column, row])
        rows.append((x, y, width, height))
    return np.array(rows)


def _invert(
    network: FloatNetwork, device: Device, truth: list[Tensor], deadline: float, random: np.random.Generator
) -> Tensor:
    """Change noise until the network finds the people of `truth` in it. Returns (B, side, side, 3) bytes."""
    shapes = [(len(truth), 3, _SIDE // grain, _SIDE // grain) for grain in _GRAINS]
    patterns = [(0.1 * torch.randn(shape)).to(device.place).requires_grad_() for shape in shapes]

    def pictures() -> Tensor:
        total = patterns[0]
        for finer in patterns[1:]:
            total = _doubled(total) + finer
        return _doubled((2 * total.lerp(total.mean(1, keepdim=True), 0.6)).sigmoid())

    adam = torch.optim.Adam(patterns, 0.05)
    for _ in range(_STEPS):
        if time.monotonic() > deadline:
            break
        # Jitter and noise keep it from fooling the network with single pixels.
        x, y = random.integers(-_JITTER, _JITTER + 1, 2).tolist()
        jittered = pictures().roll((y, x), (2, 3)) + 0.03 * torch.randn(3, _SIDE, _SIDE).to(device.place)
        logits, boxes, centres = network.decode(device.run(network, jittered))
        adam.zero_grad()
        targets = assign(logits, boxes, centres, [rows + torch.tensor([x, y, x, y, 0]) for rows in truth])
        torch.autograd.backward(loss(logits, boxes, targets))
        adam.step()
    return (255 * pictures().detach()).byte().permute(0, 2, 3, 1)


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="bilinear")
