"""Photometric augmentation: sharpness, exposure, contrast, noise, compression and colour."""

from __future__ import annotations

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from pedcore import _core

_LONGEST_JPEG_SIDE = 65500


def augment(pixels: NDArray[np.uint8], random: np.random.Generator, grey: float = 0.2) -> NDArray[np.uint8]:
    """Return (H, W, 3) or (H, W) pixels as another camera might have taken them; `grey` is the chance of no colour.

    Sizes are in pixels of a window, so resize first. Both classes must go through it, or a model learns its traces.
    """
    if random.random() < grey:
        pixels = _core.Image(pixels).grey().array()
    image = Image.fromarray(pixels)
    if random.random() < 0.5:
        image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.4, 1.3)))
    gamma, gain = np.exp(random.uniform([-0.4, -0.6], [0.4, 0.25]))
    contrast = random.uniform(0.6, 1.15)
    tones = ((np.linspace(0, 1, 256) ** gamma - 0.5) * contrast + 0.5) * gain
    image = image.point(np.rint(tones.clip(0, 1) * 255).astype(int).tolist() * len(image.getbands()))
    if random.random() < 0.4:
        image = Image.fromarray(_with_noise(np.asarray(image), random.uniform(1, 5), random))
    if random.random() < 0.5 and max(image.size) <= _LONGEST_JPEG_SIDE:
        compressed = io.BytesIO()
        image.save(compressed, "JPEG", quality=int(random.integers(30, 90)))
        with Image.open(compressed, formats=["JPEG"]) as decoded:
            return np.asarray(decoded)
    return np.asarray(image)


def _with_noise(pixels: NDArray[np.uint8], sigma: float, random: np.random.Generator) -> NDArray[np.uint8]:
    # Drawing a value for every pixel would cost more than the scan. A prime count shows no period within a window.
    noise = np.rint(random.normal(0, sigma, 8191)).astype(np.int16)
    return (np.resize(noise, pixels.shape) + pixels).clip(0, 255).astype(np.uint8)
