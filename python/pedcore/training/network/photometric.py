"""Photometric augmentation: what other cameras would make of a sample."""

from __future__ import annotations

import io
import math

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

_INFRARED = 0.12  # of the samples
_INVERTED, _FALSE_COLOUR = 1 / 5, 1 / 12  # of those
# Thermal cameras' colour maps, from cold to hot: iron and rainbow.
_COLOUR_MAPS = (
    [(0, 0, 20), (110, 0, 150), (220, 60, 50), (255, 190, 0), (255, 255, 240)],
    [(0, 0, 30), (0, 70, 220), (30, 190, 40), (250, 240, 0), (240, 20, 20), (255, 255, 255)],
)


def photometric(pixels: NDArray[np.uint8], place: torch.device, random: np.random.Generator) -> Tensor:
    """Return (B, H, W, 3) bytes as augmented (B, 3, H, W) floats in [0, 1], on the device `place`."""
    is_infrared = random.random(len(pixels)) < _INFRARED
    samples = [infrared(rgb, random) if flag else rgb for rgb, flag in zip(pixels, is_infrared, strict=True)]
    batch = torch.from_numpy(np.stack(samples)).to(place).permute(0, 3, 1, 2).contiguous() / 255
    for index in np.flatnonzero(~is_infrared):
        _jitter(batch[index], random)
    return batch.clamp_(0, 1)


def infrared(rgb: NDArray[np.uint8], random: np.random.Generator) -> NDArray[np.uint8]:
    """Imitate a night or thermal camera: grey from any mix of the channels, with haze, noise and JPEG damage."""
    grey = rgb @ random.dirichlet(np.ones(3))
    if random.random() < _INVERTED:
        grey = 255 - grey
    grey += random.uniform(0, 0.6) * (random.uniform(40, 160) - grey)
    grey += random.normal(0, random.uniform(1, 8), grey.shape)
    if random.random() < _FALSE_COLOUR:
        stops = np.array(_COLOUR_MAPS[random.integers(len(_COLOUR_MAPS))])
        levels = np.linspace(grey.min(), grey.max(), len(stops))
        grey = np.dstack([np.interp(grey, levels, channel) for channel in stops.T])
    compressed = io.BytesIO()
    Image.fromarray(grey.clip(0, 255).astype(np.uint8)).save(compressed, "JPEG", quality=int(random.integers(20, 80)))
    with Image.open(compressed, formats=["JPEG"]) as decoded:
        return np.asarray(decoded.convert("RGB"))


def _jitter(rgb: Tensor, random: np.random.Generator) -> None:
    """Change the sharpness, colour, light and noise of a (3, H, W) picture, in place."""
    for chance, reach in ((0.2, (1, 1)), (0.07, (0, 4))):  # out of focus, and moving sideways
        if random.random() < chance:
            window = (2 * reach[0] + 1, 2 * reach[1] + 1)
            rgb.lerp_(functional.avg_pool2d(rgb, window, 1, reach, count_include_pad=False), random.random())
    rgb *= rgb.new_tensor(random.uniform(0.88, 1.12, (3, 1, 1)))
    rgb.lerp_(rgb.mean(0), 1.0 if random.random() < 0.15 else random.uniform(-0.5, 0.5))
    rgb.clamp_(1e-4, 1).log_().mul_(math.exp(random.uniform(-0.35, 0.35))).exp_()
    if random.random() < 0.15:  # haze
        rgb.lerp_(rgb.new_tensor(0.5), random.uniform(0, 0.5))
    rgb *= random.uniform(0.12, 0.62) if random.random() < 0.15 else random.uniform(0.7, 1.3)
    if random.random() < 0.25:
        grain = random.uniform(0, 0.035) * torch.randn(4, *rgb.shape[1:]).to(rgb.device)
        rgb += 0.8 * grain[0] + 0.6 * grain[1:]
