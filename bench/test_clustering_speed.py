"""Clustering stays near-linear, and costs little on a few boxes."""

import timeit

import cv2
import numpy as np
import pytest

from pedcore import Detections
from pedcore.clustering import NMS, MeanShift, Overlap


def scene(count, layout):
    """Boxes of many sizes, 20 to an object. Objects lie on a square or a line that grows with them, or in one heap."""
    rng = np.random.default_rng(0)
    objects = max(count // 20, 1)
    extent = {"square": [300 * objects**0.5] * 2, "line": [1, 300 * objects], "heap": [200, 200]}[layout]
    sizes = np.exp(rng.uniform(3, 5.5, (objects, 1))) * [0.4, 1]
    boxes = np.hstack([rng.uniform(0, extent, (objects, 2)), sizes])[rng.integers(objects, size=count)]
    return Detections(boxes + rng.normal(0, 0.03, (count, 4)) * boxes[:, 3:], rng.uniform(0.01, 1, count))


@pytest.mark.parametrize(
    ("method", "layout"),
    [(method, layout) for method in (NMS, Overlap) for layout in ("square", "line", "heap")] + [(MeanShift, "square")],
)
def test_100000_boxes(versus, sized, method, layout):
    """Linear time gives a ratio of 1, less what the cache loses, and quadratic time 0.1."""
    many, few, cluster = scene(sized(100_000, 1000), layout), scene(sized(10_000, 100), layout), method()
    missed = 0.46 if (method, layout) == (Overlap, "heap") else None
    versus(lambda: cluster(many), lambda: [cluster(few) for _ in range(10)], "10 x 10,000", 0.5, missed)


@pytest.mark.parametrize("count", [20, 5000])
def test_nms(versus, count):
    found, nms = scene(count, "square"), NMS(0.5, "union")
    target = 1 if count == 20 else 5
    versus(lambda: nms(found), lambda: cv2.dnn.NMSBoxes(found.xywh, found.scores, 0, 0.5), target=target, budget=0.2)


@pytest.mark.parametrize("method", [NMS, Overlap, MeanShift])
def test_overhead_is_a_few_microseconds(at_most, method):
    found, cluster = scene(1, "square"), method()
    at_most(min(timeit.repeat(lambda: cluster(found), number=100, repeat=10)) / 100 * 1e6, 5, "microseconds")
