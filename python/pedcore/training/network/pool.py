"""The decoded photos that samples are cut from, within a bound on memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pedcore.datasets.dataset import Sample
from pedcore.detector import Detector
from pedcore.evaluation import match_boxes
from pedcore.images import as_picture
from pedcore.models.network import NetworkSearch

POOL_BYTES = 2**30
_PIXEL_BYTES = 4  # as Pillow holds them
_DRAWS_PER_PHOTO = 10  # before a pool that cannot hold all of the photos takes others
_LEAST_VISIBLE = 0.25
_LEAST_MISTAKE = 0.25  # the score of a false box that is worth aiming at
_NO_BOXES = np.empty((0, 4))


class Photo(NamedTuple):
    """A photo with its boxes, as corners. One that a search enlarges is kept as it is, and has that `zoom`."""

    image: Image.Image
    people: NDArray[np.float64]
    unsure: NDArray[np.float64] = _NO_BOXES
    mistakes: NDArray[np.float64] = _NO_BOXES
    zoom: float = 1.0


class Pool:
    """Photos at the size at which `detector` searches them. If not all fit, one random part follows another.

    With `mistakes`, a photo also lists where the detector finds someone who is not there.
    """

    def __init__(
        self, samples: Sequence[Sample], detector: Detector, random: np.random.Generator, *, mistakes: bool
    ) -> None:
        self._samples, self._random, self._mistakes = samples, random, mistakes
        self._detector = detector.replace(threshold=_LEAST_MISTAKE)
        self._photos = [self._read(samples[0])]
        self._fill()

    def draw(self) -> Photo:
        """Return a photo. Those with more people, or with mistakes, come more often."""
        if self._draws_left <= 0:
            self._fill()
        self._draws_left -= 1
        return self._photos[np.searchsorted(self._shares, self._random.random())]

    def _fill(self) -> None:
        count = math.ceil(POOL_BYTES / np.mean([_bytes(photo) for photo in self._photos]))
        self._photos, room = [], POOL_BYTES
        for position in np.sort(self._random.permutation(len(self._samples))[:count]):  # A video is read forward.
            self._photos.append(self._read(self._samples[position]))
            if (room := room - _bytes(self._photos[-1])) <= 0:
                break
        weights = [min(2, 0.7 + 0.3 * len(p.people) ** 0.5) * (3 if len(p.mistakes) else 1) for p in self._photos]
        self._shares = np.cumsum(weights)[:-1] / sum(weights)
        self._draws_left = math.inf if len(weights) == len(self._samples) else _DRAWS_PER_PHOTO * len(weights)

    def _read(self, sample: Sample) -> Photo:
        detector, mistakes = self._detector, _NO_BOXES
        scan = detector.prepare(as_picture(sample.path or sample.image))
        if self._mistakes:
            found = detector.conclude(scan.grid, detector.model.find(scan, None, detector.floor))
            mistakes = found.xywh[match_boxes(found.xywh, found.scores, sample.boxes, sample.ignore, aspect=None) == 0]
        image = Image.fromarray(scan.image.resized(scan.grid.least_size).array()).convert("RGB")

        def corners(xywh: NDArray[np.float64]) -> NDArray[np.float64]:
            xyxy = np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]).clip(0, scan.grid.size * 2)
            return np.asarray(xyxy[(xyxy[:, 2:] > xyxy[:, :2]).all(1)] * (image.size * 2) / (scan.grid.size * 2))

        hidden = sample.visibility < _LEAST_VISIBLE
        boxes = sample.boxes[~hidden], np.concatenate([sample.boxes[hidden], sample.ignore]), mistakes
        people, unsure, mistakes = map(corners, boxes)
        return Photo(image, people, unsure, mistakes, max(zoom_of(detector, scan.grid.size), 1))


def zoom_of(detector: Detector, size: tuple[int, int]) -> float:
    """Return the factor by which a detector with a network scales a picture of `size`."""
    assert isinstance(detector.search, NetworkSearch)
    return detector.search.zoom(size)


def _bytes(photo: Photo) -> int:
    return _PIXEL_BYTES * math.prod(photo.image.size)
