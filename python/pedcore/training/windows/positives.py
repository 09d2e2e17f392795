"""Samples of the labelled objects, cut with the kernels of the scan."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._sliding import Layout
from pedcore.grid import MAX_ENLARGEMENT
from pedcore.io.sample import Sample
from pedcore.training.windows.augmentation import augment
from pedcore.training.windows.kind import Rows, WindowJob

#: See `Kind.describe`.
Describe: TypeAlias = "Callable[[_core.Image, _core.Pyramid, NDArray[np.int64] | None], Rows]"

_LEAST_VISIBILITY = 0.65
_MOST_COPIES = 30
_CONTEXT = 32  # pixels around a window that its features may read


def usable_boxes(photo: Sample, layout: Layout) -> NDArray[np.float64]:
    """Return the objects that are visible enough and large enough to learn from."""
    boxes = photo.boxes
    return boxes[(photo.visibility >= _LEAST_VISIBILITY) & (boxes[:, 3] >= layout.box[3] / MAX_ENLARGEMENT)]


def place_windows(
    layout: Layout, size: tuple[int, int], boxes: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return for each box the size of the level on which it has the layout's height, and its window's corner there."""
    x, y, width, height = layout.box
    levels = np.maximum(np.rint(np.outer(height / boxes[:, 3], size)), 1)
    corners = (boxes[:, :2] + boxes[:, 2:] / 2) * levels / size - (x + width / 2, y + height / 2)
    return levels.astype(np.int64), np.rint(corners).astype(np.int64)


def cut_positives(job: WindowJob, describe: Describe) -> Rows:
    """Return each object and its mirror image, exact and jittered, up to the plan's limit."""
    plan = job.plan
    boxes = [usable_boxes(photo, job.layout) for photo in job.photos]
    views = 2 * sum(map(len, boxes))
    if not views:
        raise ValueError(
            f"no labelled object is at least {job.layout.box[3] / MAX_ENLARGEMENT:.0f} pixels tall and "
            f"{_LEAST_VISIBILITY:.0%} visible; check that the boxes are in pixels"
        )
    to_fill = min(math.ceil(plan.least_positives / views) - 1, _MOST_COPIES)
    copies = max(plan.copies, to_fill) if plan.copies else 0
    copies = min(copies, max(plan.most_positives // views - 1, 0))
    # Where even the exact views pass the limit, some objects are left out.
    chosen = job.random("choice of positives").permutation(views // 2) < plan.most_positives // 2
    wanted = np.split(chosen, np.cumsum([len(part) for part in boxes])[:-1])
    parts: list[Rows] = []
    for index in job.track([index for index, flags in enumerate(wanted) if flags.any()], "positives"):
        pixels = job.cache.read(job.photos[index])
        people = boxes[index][wanted[index]]
        _check_inside(people, pixels, job.photos[index].name)
        mirrored = people.copy()
        mirrored[:, 0] = pixels.shape[1] - people[:, 0] - people[:, 2]
        random = job.random("positives", index)
        parts += _views(job, describe, _core.Image(pixels), people, copies, random)
        parts += _views(job, describe, _core.Image(pixels[:, ::-1]), mirrored, copies, random)
    return np.concatenate(parts)


def _check_inside(boxes: NDArray[np.float64], pixels: NDArray[np.uint8], name: str) -> None:
    height, width = pixels.shape[:2]
    outside = ((boxes[:, :2] >= (width, height)) | (boxes[:, :2] + boxes[:, 2:] <= 0)).any(axis=1)
    if outside.any():
        raise ValueError(
            f"{name} is {width}x{height}, and its box {boxes[outside][0].round(1).tolist()} lies outside it; "
            "check that the labels were made on images of this size"
        )


def _views(
    job: WindowJob,
    describe: Describe,
    image: _core.Image,
    boxes: NDArray[np.float64],
    copies: int,
    random: np.random.Generator,
) -> Iterator[Rows]:
    plan, layout = job.plan, job.layout
    jittered = np.repeat(boxes, copies, axis=0)
    centres = jittered[:, :2] + jittered[:, 2:] / 2
    centres += random.uniform(-plan.shift, plan.shift, centres.shape) * jittered[:, 3:] / layout.box[3]
    jittered[:, 2:] *= (1 + plan.zoom) ** random.uniform(-1, 1, (len(jittered), 1))
    jittered[:, :2] = centres - jittered[:, 2:] / 2
    levels, corners = place_windows(layout, image.size, np.concatenate([boxes, jittered]))
    varied = np.concatenate([np.zeros(len(boxes), bool), random.random(len(jittered)) < plan.varied_copies])
    yield describe(
        image, _core.Pyramid.of_windows(layout.window, levels[~varied], corners[~varied], layout.padding), None
    )
    for level, corner in zip(levels[varied], corners[varied], strict=True):
        # The patch stops at the level's edges, so that features treat them as they do in a scan.
        start = (corner - _CONTEXT).clip(0, level - 1)
        width, height = size = (corner + layout.window + _CONTEXT).clip(start + 1, level) - start
        patch = image.crops(_core.Pyramid.of_windows((width, height), [level], [start]), [0], True)[0]
        window = _core.Pyramid.of_windows(layout.window, [size], [corner - start], layout.padding)
        yield describe(_core.Image(augment(patch, random, plan.grey)), window, None)
