"""Samples of the background: random ones first, and then those that a model takes for objects."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore.boxes import areas, overlaps, shared_areas, standardise
from pedcore.grid import Scan
from pedcore.io.sample import Sample
from pedcore.training.windows.augmentation import augment
from pedcore.training.windows.geometry import bounded_grid
from pedcore.training.windows.kind import Rows, WindowJob
from pedcore.training.windows.positives import Describe

#: Gives the numbers of some windows of a scan, and how much each is wanted.
Search: TypeAlias = "Callable[[Scan], tuple[NDArray[np.int64], NDArray[np.float64]]]"

_MOST_CANDIDATES = 20_000  # of one photo that are looked at


class Reservoir:
    """Keeps the rows with the highest keys, in a fixed amount of memory."""

    def __init__(self, capacity: int) -> None:
        self._keys = np.full(capacity, -np.inf)
        self._rows: Rows | None = None

    def admits(self, keys: NDArray[np.float64]) -> int:
        """Return how many of `keys`, which fall, would be kept, so that the others need not be described."""
        count = min(len(keys), len(self._keys))
        lowest = np.sort(np.partition(self._keys, count - 1)[:count])
        return int(np.count_nonzero(keys[:count] > lowest))

    def add(self, keys: NDArray[np.float64], rows: Rows) -> None:
        """Put rows that it admits in place of the lowest."""
        if self._rows is None:
            self._rows = np.empty((len(self._keys), *rows.shape[1:]), rows.dtype)
        places = np.argsort(self._keys, kind="stable")[: len(keys)]
        self._keys[places], self._rows[places] = keys, rows

    def rows(self) -> Rows | None:
        """Return what it holds, highest key first, or None if that is nothing."""
        order = np.argsort(-self._keys, kind="stable")[: np.count_nonzero(self._keys > -np.inf)]
        return None if self._rows is None else self._rows[order]


def random_negatives(job: WindowJob, describe: Describe) -> Rows:
    """Return the plan's first negatives: windows at random places and scales."""
    random, total = job.random("random negatives"), job.plan.first_negatives
    quota = math.ceil(1.2 * total / len(_choose_photos(job, 0)))

    def draw(scan: Scan) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        count = min(4 * quota, len(scan.grid))
        return random.choice(len(scan.grid), count, replace=False), random.random(count)

    rows = gather(job, describe, draw, 0, total, quota)
    if rows is None:
        raise ValueError(
            "found no background to learn from, as the images are small or filled by their boxes; "
            "pass photos without the object as negatives"
        )
    return rows


def hard_negatives(job: WindowJob, describe: Describe, search: Search, round: int) -> Rows | None:
    """Return the background windows to which `search` gives the highest scores, or None if it finds none."""
    plan = job.plan
    quota = max(plan.per_photo, math.ceil(2 * plan.new_negatives / len(_choose_photos(job, round))))
    return gather(job, describe, search, round, plan.new_negatives, quota)


def gather(job: WindowJob, describe: Describe, search: Search, round: int, total: int, per_photo: int) -> Rows | None:
    """Return the `total` most wanted background windows, spread out and at most `per_photo` from a photo."""
    plan, reservoir = job.plan, Reservoir(total)
    for index in job.track(_choose_photos(job, round), f"negatives, round {round + 1}"):
        photo = job.photos[index]
        scan, people, ignore = augmented_scan(job, photo, job.random("negatives", round, index))
        if not len(scan.grid):
            continue
        numbers, keys = search(scan)
        best = np.argsort(-keys, kind="stable")[:_MOST_CANDIDATES]
        boxes = scan.grid.boxes(numbers[best])
        clear = is_background(boxes, people, ignore, plan.person_overlap, plan.ignore_overlap)
        best = best[clear][spread_out(boxes[clear])[:per_photo]]
        if len(best) and (count := reservoir.admits(keys[best])):
            best = best[:count][np.argsort(numbers[best[:count]])]
            reservoir.add(keys[best], describe(scan.image, scan.grid.pyramid, numbers[best]))
    return reservoir.rows()


def top_up(new: Rows | None, earlier: Rows, total: int, random: np.random.Generator) -> Rows:
    """Return the new negatives, followed by as many earlier ones as `total` has room for."""
    if new is None:
        return earlier
    kept = np.sort(random.permutation(len(earlier))[: max(total - len(new), 0)])
    rows = np.empty((len(new) + len(kept), *new.shape[1:]), new.dtype)
    rows[: len(new)] = new
    np.take(earlier, kept, axis=0, out=rows[len(new) :], mode="clip")  # This mode needs no buffer.
    return rows


def augmented_scan(
    job: WindowJob, photo: Sample, random: np.random.Generator
) -> tuple[Scan, NDArray[np.float64], NDArray[np.float64]]:
    """Lay windows on a photo, with its people and ignore regions. Each call starts at another scale, to see others."""
    plan, layout = job.plan, job.layout
    image, people, ignore = _core.Image(job.cache.read(photo)), photo.boxes, photo.ignore
    least = min(job.least_height, layout.box[3]) * layout.scale ** random.random()
    grid = bounded_grid(layout, image.size, least)
    if len(grid) and random.random() < plan.varied_photos:
        size = grid.pyramid.levels[0].size
        factors = np.tile(np.divide(size, image.size), 2)
        people, ignore = people * factors, ignore * factors
        image = _core.Image(augment(image.resized(size).array(), random, plan.grey))
        grid = dataclasses.replace(grid, size=size, least_size=size)
    return Scan(image, grid, job.threads), people, ignore


def _choose_photos(job: WindowJob, round: int) -> list[int]:
    labels = np.array([len(photo.boxes) + len(photo.ignore) for photo in job.photos])
    usable = np.flatnonzero((labels == 0) | job.plan.near_misses)
    if not len(usable):
        raise ValueError(
            "the study's recipe takes its negatives only from photos without people; pass some as negatives"
        )
    # In their own order, since a video is cheap to read only forwards.
    return sorted(job.random("choice of photos", round).permutation(usable)[: job.plan.most_photos].tolist())


def is_background(
    boxes: NDArray[np.float64],
    people: NDArray[np.float64],
    ignore: NDArray[np.float64],
    person_overlap: float,
    ignore_overlap: float,
) -> NDArray[np.bool_]:
    """Mark the boxes, all of one shape, that are clear of the people and mostly outside each ignore region."""
    if not len(boxes):
        return np.ones(0, bool)
    on_person = overlaps(boxes, standardise(people, boxes[0, 2] / boxes[0, 3])) >= person_overlap
    ignored = (overlaps(boxes, ignore) >= ignore_overlap) | (shared_areas(boxes, ignore) / areas(boxes)[:, None] >= 0.5)
    return np.asarray(~(on_person.any(axis=1) | ignored.any(axis=1)))


def spread_out(boxes: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return the positions, in order, of the first box at each place and size. Neighbours would teach the same."""
    octave_halves = np.round(2 * np.log2(boxes[:, 3]))
    step = 2 ** (octave_halves / 2) * np.sqrt(boxes[:, 2] / boxes[:, 3]) / 2
    across, down = ((boxes[:, :2] + boxes[:, 2:] / 2) / step[:, None]).astype(np.int64).T
    places = octave_halves.astype(np.int64) * 2**48 + across * 2**24 + down
    return np.sort(np.unique(places, return_index=True)[1])
