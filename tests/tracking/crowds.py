"""Made-up crowds with known ids, a stand-in detector for them, and IDF1."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from pedcore import Detections
from pedcore.boxes import areas, overlaps, shared_areas

WIDTH, HEIGHT, FOCUS = 640, 480, 650


class Truth(NamedTuple):
    """One frame's people, from the farthest to the nearest."""

    time: float
    ids: np.ndarray
    xywh: np.ndarray


def crowd(seed, *, camera_height=1.6, depths=(4, 16), arrivals=1.5, fps=25, seconds=20, turns=0.08, shake=0.0):
    """People who cross a street, alone or in pairs, and now and then stop or turn. Lengths are in metres."""
    rng = np.random.default_rng(seed)
    horizon = HEIGHT * 0.95 - FOCUS * camera_height / depths[0]
    walkers, last_id, frames, view, swing = {}, 0, [], np.zeros(2), np.zeros(2)
    for index in range(-12 * fps, seconds * fps):
        for _ in range(rng.poisson(arrivals / fps)):
            depth, side = rng.uniform(*depths), rng.choice([-1, 1])
            heading = rng.normal(0, 0.45)
            pace = rng.uniform(0.9, 1.7) * np.array([-side * np.cos(heading), np.sin(heading)])
            for companion in range(1 + (rng.random() < 0.25)):
                place = np.array([side * (depth * WIDTH / 2 / FOCUS + 0.3 + 0.5 * companion), depth + 0.4 * companion])
                last_id += 1
                walkers[last_id] = place, pace.copy(), pace.copy(), rng.normal(1.72, 0.09)
        swing += (rng.normal(0, shake * 60 * fps**0.5, 2) * (1, 0.4) - 3 * swing - 2 * view) / fps
        view += swing / fps
        rows = []
        for id, (place, pace, wish, height) in list(walkers.items()):
            if rng.random() < turns / fps:
                wish[:] = rng.normal(0, 0.9, 2) * (rng.random() < 0.7 or not wish.any())
            pace += (wish - pace) * min(1.5 / fps, 1) + rng.normal(0, 0.15 / fps**0.5, 2)
            place += pace / fps
            zoom = FOCUS / place[1]
            x, feet = view + np.array([WIDTH / 2 + place[0] * zoom, horizon + camera_height * zoom])
            width = height * zoom * (0.36 + 0.05 * abs(pace[0]) * np.sin(11 * index / fps + id))
            if abs(x - WIDTH / 2) > WIDTH / 2 + 1.2 * zoom:
                del walkers[id]
                continue
            if not 0.8 * depths[0] < place[1] < 1.1 * depths[1]:
                wish[1] = 0.5 * np.sign(np.mean(depths) - place[1])
            if 0 < x < WIDTH:
                rows.append((-place[1], id, x - width / 2, feet - height * zoom, width, height * zoom))
        if index >= 0:
            table = np.array(sorted(rows)).reshape(-1, 6)
            frames.append(Truth(index / fps, table[:, 1].astype(int), table[:, 2:]))
    return frames


def detected(frames, seed=0, *, error=0.03, false_boxes=0.3):
    """What a detector might find: rough boxes, fainter or missing where they are hidden, and some false ones."""
    rng = np.random.default_rng(seed)
    for _, _, xywh in frames:
        hidden = np.triu(shared_areas(xywh, xywh), 1).max(axis=1, initial=0) / areas(xywh)
        scores = (1.05 - 1.1 * hidden**1.5 + rng.normal(0, 0.12, len(xywh))).clip(0, 0.99)
        boxes = xywh + rng.normal(0, error, xywh.shape) * xywh[:, [2, 3, 2, 3]] * (1 + hidden[:, None])
        seen = (hidden < 0.8) & (rng.random(len(xywh)) > 0.04)
        false = rng.uniform((0, 100, 20, 60), (WIDTH - 60, 300, 60, 160), (rng.poisson(false_boxes), 4))
        yield Detections(np.vstack([boxes[seen], false]), np.hstack([scores[seen], rng.uniform(0.1, 0.7, len(false))]))


def painted(truth):
    """The frame, with each person as a shirt and trousers of their own colours."""
    image = np.full((HEIGHT, WIDTH, 3), 120, np.uint8)
    for id, (x, y, width, height) in zip(truth.ids, truth.xywh, strict=True):
        for part, colour in enumerate(np.random.default_rng(id).integers(0, 256, (2, 3))):
            edges = np.array([y + part * height / 2, y + (part + 1) * height / 2, x + 0.1 * width, x + 0.9 * width])
            top, bottom, left, right = edges.clip(0).astype(int)
            image[top:bottom, left:right] = colour
    return image


def read_truth(path, fps):
    """Read MOT labels, whose frames and pixels count from 1."""
    rows = np.loadtxt(path, delimiter=",")
    frames = (rows[rows[:, 0] == number] for number in range(1, int(rows[:, 0].max()) + 1))
    return [Truth(i / fps, frame[:, 1].astype(int), frame[:, 2:6] - (1, 1, 0, 0)) for i, frame in enumerate(frames)]


def idf1(frames, tracked):
    """The share of boxes that have the right id, under the best pairing of ids (Ristani et al., 2016)."""
    together, boxes = Counter(), 0
    for truth, found in zip(frames, tracked, strict=True):
        people, tracks = np.nonzero(overlaps(truth.xywh, found.xywh) >= 0.5)
        together.update(zip(truth.ids[people].tolist(), found.ids[tracks].tolist(), strict=True))
        boxes += len(truth.ids) + len(found)
    pairs = np.array(list(together))
    table = np.zeros(pairs.max(axis=0) + 1)
    table[tuple(pairs.T)] = list(together.values())
    return 2 * table[linear_sum_assignment(table, maximize=True)].sum() / boxes
