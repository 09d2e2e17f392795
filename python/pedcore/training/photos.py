"""The photos to learn from: where they come from, which are held out, and a bounded cache of their pixels."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pedcore.io.dataset import Dataset
from pedcore.io.sample import Sample
from pedcore.media.images import as_pixels, is_pil
from pedcore.media.rereading import Video, VideoFrame
from pedcore.media.sources import find_sources

NegativesLike: TypeAlias = "str | os.PathLike[str] | Iterable[Any] | None"

CACHE_BYTES = 600 * 2**20
FRAMES_PER_VIDEO = 60
_HELD_OUT_SHARE, _FEW_HELD_OUT, _MOST_HELD_OUT = 0.15, 8, 300


class PixelCache:
    """Keeps the first photos that fit. Every round goes through all of them, so evicting any would only lose hits."""

    def __init__(self, room: int = CACHE_BYTES) -> None:
        self._room = room
        self._pixels: dict[Sample, NDArray[np.uint8]] = {}

    def read(self, sample: Sample) -> NDArray[np.uint8]:
        """Return (H, W, 3) or (H, W) pixels, which the caller must not change."""
        if sample in self._pixels:
            return self._pixels[sample]
        pixels = sample.image
        if pixels.ndim == 3:
            pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3]
        if pixels.nbytes <= self._room:
            self._room -= pixels.nbytes
            self._pixels[sample] = pixels
        return pixels


def peopled_images(data: Dataset) -> NDArray[np.intp]:
    """Return the positions of the images with objects, or refuse a data set that has too few."""
    peopled = np.flatnonzero([len(sample.boxes) for sample in data])
    if len(peopled) < 2:
        raise ValueError(
            f"the data set has labelled objects in {len(peopled)} of its {len(data)} images; training needs at least "
            "2, one to learn from and one to calibrate on, and about 30 for a useful model"
        )
    return peopled


def held_out_count(images: int) -> int:
    """Return how many of so many images to hold out."""
    return min(max(round(_HELD_OUT_SHARE * images), min(_FEW_HELD_OUT, images // 4), 1), _MOST_HELD_OUT)


def hold_out(data: Dataset, random: np.random.Generator) -> tuple[Dataset, Dataset]:
    """Split off the photos for calibration. Both parts have people."""
    peopled = peopled_images(data)
    count = held_out_count(len(peopled))
    held = np.zeros(len(data), bool)
    if data[0].frame is not None:  # Neighbouring frames are near copies, so the end of a sequence is held out.
        held[peopled[-count] : peopled[-1] + 1] = True
    else:
        empty = np.setdiff1d(np.arange(len(data)), peopled)
        held[random.choice(peopled, count, replace=False)] = True
        held[random.choice(empty, min(len(empty) * count // len(peopled), _MOST_HELD_OUT), replace=False)] = True
    return data[~held], data[held]


def negative_samples(negatives: NegativesLike) -> list[Sample]:
    """List the photos and spread-out video frames that `negatives` names, or holds."""
    if negatives is None:
        return []
    single = isinstance(negatives, str | os.PathLike) or is_pil(negatives)
    if single or (isinstance(negatives, np.ndarray) and negatives.ndim < 4):
        return list(_samples_of(negatives))
    if not isinstance(negatives, Iterable):
        raise TypeError(f"negatives is of type {type(negatives).__name__}; pass a folder, a video or a list of images")
    return [sample for item in negatives for sample in _samples_of(item)]


def _samples_of(item: Any) -> Iterator[Sample]:
    if not isinstance(item, str | os.PathLike):
        yield Sample("negative", as_pixels(item))
        return
    for source in find_sources([item]):
        if source.kind == "live":
            raise ValueError(f"negatives has {source.name}, which is live; record the empty scene, and pass the file")
        path = Path(source.location)
        path.stat()  # A missing file fails now, and not after the positives are cut.
        if source.kind == "photo":
            yield Sample(source.name, path)
            continue
        video = Video(path)
        count = video.count()
        if not count:
            raise OSError(f"{path}: the video has no frames")
        for number in np.linspace(0, count - 1, min(count, FRAMES_PER_VIDEO)).round().astype(int).tolist():
            yield Sample(source.name, VideoFrame(video, number), frame=number, sequence=source.name)
