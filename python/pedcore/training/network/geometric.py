"""Geometric augmentation: square crops, mosaics and crowds with their boxes, at about the zooms of the search."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from pedcore.training.network.loss import IGNORE, PERSON
from pedcore.training.network.pool import Photo

_AIMED = 0.6  # the chance that a crop is centred on a false positive, and if not, around a person
# A search leaves larger people to a coarser level, at so much less zoom.
_LARGEST, _SHRINK = 440, 3
_CROWD_PHOTOS, _CROWD_LENGTHS = 8, (32, 150)


@dataclasses.dataclass(frozen=True)
class Cropping:
    """How samples are cropped.

    Attributes
    ----------
    side : int
        In pixels.
    scales : (float, float)
        The least and the most that a photo is scaled beyond the zoom of a level.
    mosaics, crowds : float
        The shares of samples that are made of four photos, and of rows of closely cropped people.
    rotated, stretched : float
        The shares of photos that are rotated, and squeezed to as little as half their width, as recorders store them.
    least_visible : float
        A person of whom the crop leaves less than this share is neither right nor wrong to find. If it is high, the
        labels alone say what to do at the edge of a picture.
    """

    side: int = 256
    scales: tuple[float, float] = (0.7, 1.4)
    mosaics: float = 0.0
    crowds: float = 0.04
    rotated: float = 0.1
    stretched: float = 0.07
    least_visible: float = 0.9


class View(NamedTuple):
    """A part of a photo: its middle there, its scales across and down, and the place in the sample that it fills."""

    photo: Photo
    middle: NDArray[np.float64]
    scales: NDArray[np.float64]
    corner: NDArray[np.int64]
    size: NDArray[np.int64]
    angle: float = 0.0


def crop_batch(
    draw: Callable[[], Photo], cropping: Cropping, count: int, random: np.random.Generator
) -> tuple[NDArray[np.uint8], list[Tensor]]:
    """Return (B, side, side, 3) bytes, and each sample's (P, 5) corners and classes. The first row is always zeros."""
    pixels, truth = np.zeros((count, cropping.side, cropping.side, 3), np.uint8), []
    for sample in pixels:
        views = _crowd(draw, cropping.side, random) if random.random() < cropping.crowds else []
        boxes = [np.zeros((1, 5))]
        for view in views or _mosaic(draw, cropping, random):
            (left, top), (right, bottom) = view.corner, view.corner + view.size
            sample[top:bottom, left:right], shown = _render(view, cropping.least_visible, random)
            boxes.append(shown + np.array([left, top, left, top, 0]))
        truth.append(torch.from_numpy(np.concatenate(boxes)).float())
    return pixels, truth


def _mosaic(draw: Callable[[], Photo], cropping: Cropping, random: np.random.Generator) -> Iterator[View]:
    """Yield the views of four photos, or of one that fills the sample."""
    side = cropping.side
    x, y = random.integers(side // 4, side - side // 4, 2) if random.random() < cropping.mosaics else (side, side)
    for left, top, right, bottom in ((0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)):
        if left == right or top == bottom:
            continue
        photo, size = draw(), np.array([right - left, bottom - top])
        middle, scale = _aim(photo, size, math.exp(random.uniform(*np.log(cropping.scales))), random)
        scales = scale * np.exp(random.uniform(-0.15, 0.15) * np.array([1, -1]))
        if random.random() < cropping.stretched:
            scales[0] *= random.uniform(0.5, 1)
        # So the edges of a photo are often those of the part, as they will be in a search.
        reach = size / scales / 2
        middle = middle.clip(*np.sort([reach, photo.image.size - reach], axis=0))
        angle = random.uniform(-0.2, 0.2) if random.random() < cropping.rotated else 0.0
        yield View(photo, middle, scales, np.array([left, top]), size, angle)


def _crowd(draw: Callable[[], Photo], side: int, random: np.random.Generator) -> list[View]:
    """Return rows of close views of people, all about as large, or none if the photos drawn show no one."""
    photos = [photo for photo in (draw() for _ in range(_CROWD_PHOTOS)) if len(photo.people)]
    if not photos:
        return []
    length = math.exp(random.uniform(*np.log(_CROWD_LENGTHS)))
    views, row = [], math.ceil(length * random.uniform(1.05, 1.3))
    for top in range(0, side, row):
        left = 0
        while left < side:
            photo = photos[random.integers(len(photos))]
            corner, sides = random.choice(photo.people).reshape(2, 2)
            scale = length * random.uniform(0.85, 1) / sides.max()
            whole = np.array([math.ceil(sides[0] * scale + length * random.uniform(0.05, 0.4)), row])
            size = np.minimum(whole, (side - left, side - top))
            middle = corner + sides / 2 - (whole - size) / 2 / scale
            views.append(View(photo, middle, np.full(2, scale), np.array([left, top]), size))
            left += size[0]
    return views


def _aim(
    photo: Photo, size: NDArray[np.int64], jitter: float, random: np.random.Generator
) -> tuple[NDArray[np.float64], float]:
    """Return the middle of a part of `size`, in the photo, and the scale of a level that would look there."""
    for boxes in (photo.false_positives, photo.people):
        if len(boxes) and random.random() < _AIMED:
            corner, sides = random.choice(boxes).reshape(2, 2)
            # A small person must be proposed by the first level, and found by a finer one.
            scale = jitter * random.choice([zoom for zoom, longest in photo.levels if sides.max() < longest])
            while sides.max() * scale > _LARGEST:
                scale /= _SHRINK
            return corner + sides / 2 + random.uniform(-0.5, 0.5, 2) * (size / scale - sides), scale
    return random.random(2) * photo.image.size, jitter * random.choice([level.zoom for level in photo.levels])


def _render(
    view: View, least_visible: float, random: np.random.Generator
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """Return the pixels of a view, perhaps mirrored, with the boxes that show in it."""
    photo, middle, scales, _, size, angle = view
    cos, sin = math.cos(angle), math.sin(angle)
    forward = np.array([[cos, -sin], [sin, cos]]) * scales * (random.choice([-1, 1]), 1)

    shrink = max(int(1.1 / scales[1]), 1)  # Averaging comes first, since the transform only samples.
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
    counted = (seen > least_visible) & ((last - first).max(1) >= 10) & ((last - first).min(1) >= 3)
    counted[len(photo.people) :] = False
    return np.asarray(part), np.column_stack([first, last, np.where(counted, PERSON, IGNORE)])[seen > 0]
