"""The decoded photos that samples are cut from, within a bound on memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pedcore.detector import Detector
from pedcore.evaluation import match_boxes
from pedcore.io.sample import Sample
from pedcore.media.images import as_picture
from pedcore.models.network import NetworkModel
from pedcore.models.search import NetworkSearch

POOL_BYTES = 2**30
_PIXEL_BYTES = 4  # as Pillow holds them
_DRAWS_PER_PHOTO, _LEAST_DRAWS = 10, 200  # of one round
_LEAST_VISIBLE = 0.25
_MINED_SCORE = 0.2  # the least score of a false positive
_NO_BOXES = np.empty((0, 4))


class CropLevel(NamedTuple):
    """A level of the search: its zoom over a photo as it is kept, and the longest box there that it looks at."""

    zoom: float
    longest: float = math.inf


class Photo(NamedTuple):
    """A photo with its boxes, as x, y, width, height, and the levels at which it is searched."""

    image: Image.Image
    people: NDArray[np.float64]
    ignore: NDArray[np.float64] = _NO_BOXES
    false_positives: NDArray[np.float64] = _NO_BOXES
    levels: Sequence[CropLevel] = (CropLevel(1.0),)


class PhotoPool:
    """Photos with the detail that `detector` sees. If not all fit, each round has a random part of them."""

    def __init__(self, samples: Sequence[Sample], detector: Detector, random: np.random.Generator) -> None:
        self._samples, self._detector, self._random = samples, detector, random
        self._photos = [self._read(samples[0])]
        self._fill()
        self._draws_left = 0
        self._is_used = False

    @property
    def round_is_over(self) -> bool:
        """Whether `start_round` is due."""
        return self._draws_left <= 0

    def start_round(self, model: NetworkModel | None = None) -> None:
        """Take other photos if there are any, and mine the false positives of `model`."""
        if self._is_used and len(self._photos) < len(self._samples):
            self._fill()
        if model is not None:
            self._photos = [self._mined(model, photo) for photo in self._photos]
        people = np.array([len(photo.people) for photo in self._photos])
        weights = np.minimum(2, 0.7 + 0.3 * people**0.5)
        weights[[len(photo.false_positives) > 0 for photo in self._photos]] *= 3
        peopled, empty = weights[people > 0].sum(), weights[people == 0].sum()
        if 0 < peopled < empty:
            weights[people == 0] *= peopled / empty  # Many negatives must not crowd out a few labels.
        self._cumulative = np.cumsum(weights)[:-1] / weights.sum()
        self._draws_left, self._is_used = max(_DRAWS_PER_PHOTO * len(weights), _LEAST_DRAWS), True

    def draw(self) -> Photo:
        """Return a photo. Those with more people, or with false positives, come more often."""
        self._draws_left -= 1
        return self._photos[np.searchsorted(self._cumulative, self._random.random())]

    def has_false_positives(self, model: NetworkModel) -> bool:
        """Tell whether `model` finds someone who is not there, even with low confidence."""
        return any(len(self._mined(model, photo).false_positives) for photo in self._photos)

    def _mined(self, model: NetworkModel, photo: Photo) -> Photo:
        """Search the whole photo at each level, since on another frame any part of it may be proposed."""
        boxes, least_height = [], model.settings.least_height
        for zoom, longest in photo.levels:
            detector = self._detector.replace(model=model, threshold=_MINED_SCORE, min_height=least_height / zoom)
            found = detector(photo.image)
            verdicts = match_boxes(found.xywh, found.scores, photo.people, photo.ignore, aspect=None)
            boxes.append(found.xywh[(verdicts == 0) & (found.xywh[:, 2:].max(axis=1) < longest)])
        return photo._replace(false_positives=np.concatenate(boxes))

    def _fill(self) -> None:
        count = math.ceil(POOL_BYTES / np.mean([_bytes(photo) for photo in self._photos]))
        self._photos, room = [], POOL_BYTES
        for position in np.sort(self._random.permutation(len(self._samples))[:count]):  # A video is read forward.
            self._photos.append(self._read(self._samples[position]))
            if (room := room - _bytes(self._photos[-1])) <= 0:
                break

    def _read(self, sample: Sample) -> Photo:
        planes, grid, _ = self._detector.prepare(as_picture(sample.path or sample.image))
        levels = levels_of(self._detector, grid.size)
        kept = min(levels[-1].zoom, 1)
        size = max(round(grid.size[0] * kept), 1), max(round(grid.size[1] * kept), 1)
        image = Image.fromarray(planes.resized(size).array()).convert("RGB")

        def placed(xywh: NDArray[np.float64]) -> NDArray[np.float64]:
            first, last = xywh[:, :2].clip(0, grid.size), (xywh[:, :2] + xywh[:, 2:]).clip(0, grid.size)
            inside = np.hstack([first, last - first])[(last > first).all(axis=1)]
            return np.asarray(inside * (image.size * 2) / (grid.size * 2))

        hidden = sample.visibility < _LEAST_VISIBLE
        people, ignore = placed(sample.boxes[~hidden]), placed(np.concatenate([sample.boxes[hidden], sample.ignore]))
        return Photo(image, people, ignore, levels=[CropLevel(zoom / kept, most * kept) for zoom, most in levels])


def levels_of(detector: Detector, size: tuple[int, int]) -> list[CropLevel]:
    """Return the first level of a network's search of a picture of `size`, and the finer ones."""
    search = detector.search
    assert isinstance(search, NetworkSearch)
    zooms = [search.zoom(size) * zoom for zoom in search.zooms]
    return [CropLevel(zooms[0]), *(CropLevel(fine, search.settings.small / coarse) for coarse, fine in pairwise(zooms))]


def _bytes(photo: Photo) -> int:
    return _PIXEL_BYTES * math.prod(photo.image.size)
