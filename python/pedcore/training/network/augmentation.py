"""Augmentation: square crops with their boxes, at about the zoom of the search, and photometric changes to them."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from pedcore.training.network.loss import IGNORE, PERSON
from pedcore.training.network.pool import Photo

_AIMED = 0.6  # the chance that a crop is centred on a false positive, and if not, around a person
# A search leaves larger people to a further pass, at so much less zoom.
_LARGEST, _SHRINK = 440, 3


@dataclasses.dataclass(frozen=True)
class Cropping:
    """How samples are cropped.

    Attributes
    ----------
    side : int
        In pixels.
    scales : (float, float)
        The least and the most that a photo is scaled beyond its zoom.
    mosaics, rotated : float
        The shares of samples that are made of four photos, and of photos that are rotated.
    least_visible : float
        A person of whom the crop leaves less than this share is neither right nor wrong to find. If it is high, the
        labels alone say what to do at the edge of a picture.
    """

    side: int = 256
    scales: tuple[float, float] = (0.7, 1.4)
    mosaics: float = 0.0
    rotated: float = 0.1
    least_visible: float = 0.9


def crop_batch(
    draw: Callable[[], Photo], cropping: Cropping, count: int, random: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Return (B, side, side, 3) bytes, and (B, P, 5) corners and kinds, padded with zeros."""
    side = cropping.side
    pixels, truth = np.empty((count, side, side, 3), np.uint8), []
    for sample in pixels:
        x, y = random.integers(side // 4, side - side // 4, 2) if random.random() < cropping.mosaics else (side, side)
        boxes = [np.zeros((1, 5))]
        for left, top, right, bottom in ((0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)):
            if left < right and top < bottom:
                size = np.array([right - left, bottom - top])
                sample[top:bottom, left:right], shown = _crop(draw(), size, cropping, random)
                boxes.append(shown + np.array([left, top, left, top, 0]))
        truth.append(torch.from_numpy(np.concatenate(boxes)).float())
    return torch.from_numpy(pixels), torch.nn.utils.rnn.pad_sequence(truth, batch_first=True)


def _aim(
    photo: Photo, size: NDArray[np.int64], scale: float, random: np.random.Generator
) -> tuple[NDArray[np.float64], float]:
    """Return the middle of a part of `size`, in the photo, and the scale of the pass that would find what is there."""
    for boxes in (photo.false_positives, photo.people):
        if len(boxes) and random.random() < _AIMED:
            corner, sides = random.choice(boxes).reshape(2, 2)
            while sides.max() * scale > _LARGEST:
                scale /= _SHRINK
            return corner + sides / 2 + random.uniform(-0.5, 0.5, 2) * (size / scale - sides), scale
    return random.random(2) * photo.image.size, scale


def _crop(
    photo: Photo, size: NDArray[np.int64], cropping: Cropping, random: np.random.Generator
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """Return a part of a photo, scaled, stretched and perhaps mirrored and rotated, with the boxes that show in it."""
    middle, scale = _aim(photo, size, photo.zoom * math.exp(random.uniform(*np.log(cropping.scales))), random)
    scales = scale * np.exp(random.uniform(-0.15, 0.15) * np.array([1, -1]))
    # So the edges of a photo are often those of the part, as they will be in a search.
    reach = size / scales / 2
    middle = middle.clip(*np.sort([reach, photo.image.size - reach], axis=0))
    angle = random.uniform(-0.2, 0.2) if random.random() < cropping.rotated else 0.0
    cos, sin = math.cos(angle), math.sin(angle)
    forward = np.array([[cos, -sin], [sin, cos]]) * scales * (random.choice([-1, 1]), 1)

    shrink = max(int(1.1 / scale), 1)  # Averaging comes first, since the transform only samples.
    back = np.linalg.inv(forward)
    inverse = np.column_stack([back, middle - back @ size / 2]) / shrink
    part = (photo.image.reduce(shrink) if shrink > 1 else photo.image).transform(
        size.tolist(), Image.Transform.AFFINE, inverse.ravel().tolist(), Image.Resampling.BILINEAR
    )

    corners, sides = np.hsplit(np.concatenate([photo.people, photo.ignore]), 2)
    centres = (corners + sides / 2 - middle) @ forward.T + size / 2
    halves = np.sqrt(sides**2 @ forward.T**2) / 2  # of a rotated ellipse
    first, last = (centres - halves).clip(0, size), (centres + halves).clip(0, size)
    seen = (last - first).prod(1) / (4 * halves.prod(1))
    counted = (seen > cropping.least_visible) & ((last - first).max(1) >= 10) & ((last - first).min(1) >= 3)
    counted[len(photo.people) :] = False
    return np.asarray(part), np.column_stack([first, last, np.where(counted, PERSON, IGNORE)])[seen > 0]


def photometric(pixels: Tensor, random: np.random.Generator) -> Tensor:
    """Return (B, H, W, 3) bytes as (B, 3, H, W) floats in [0, 1], with other sharpness, colour, light and noise."""
    batch = pixels.permute(0, 3, 1, 2).contiguous() / 255
    for rgb in batch:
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
    return batch.clamp_(0, 1)
