"""Prints the figures of docs/reports/blur-accuracy.md.

python tools/blur_figures.py DATA
"""

import itertools
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import pedcore
from pedcore.analytics.redaction import BLUR_THRESHOLD, with_margin
from pedcore.io.sample import Sample
from pedcore.pipeline import FrameResult, select, tasks_of
from pedcore.pipeline.blurring import BlurSearch

SCORES = (0.5, 0.1, 0.05, BLUR_THRESHOLD, 0.01)
TILE = (640, 480)


def region(x, y, width, height):
    return np.s_[max(int(y), 0) : int(np.ceil(y + height)), max(int(x), 0) : int(np.ceil(x + width))]


def tally(sample, covered):
    """Return the people missed and in all, from 64 pixels and from 24, and the other pixels covered and in all."""
    blurred, outside = np.zeros(sample.size[::-1], bool), np.ones(sample.size[::-1], bool)
    for box in covered.xywh:
        blurred[region(*box)] = True
    for box in (*sample.boxes, *sample.ignore):
        outside[region(*box)] = False
    missed = np.array([blurred[region(x, y, w, h / 5)].mean() < 0.5 for x, y, w, h in sample.boxes], bool)
    heights = sample.boxes[:, 3]
    groups = missed[heights >= 64], missed[(heights >= 24) & (heights < 64)], blurred[outside]
    return [(group.sum(), group.size) for group in groups]


def show(name, counts):
    print(name, *(f"{some / max(total, 1):.1%} of {total}" for some, total in np.sum(counts, axis=0)), sep=" | ")


def blur_results(source, threshold=None, every=1):
    tasks = tasks_of(source, every)
    return select(FrameResult, BlurSearch(pedcore.Detector(), threshold).run(tasks), tasks)


def mosaics(samples, side):
    """Yield photos of `side` by `side` tiles, in which people are as small as in the tiles alone."""
    for start in range(0, len(samples) - side**2 + 1, side**2):
        picture, boxes, ignore = Image.new("RGB", (TILE[0] * side, TILE[1] * side)), [], []
        for sample, (row, column) in zip(samples[start:], itertools.product(range(side), repeat=2), strict=False):
            zoom, corner = min(np.divide(TILE, sample.size)), (column * TILE[0], row * TILE[1])
            picture.paste(Image.fromarray(sample.image).resize([int(each * zoom) for each in sample.size]), corner)
            boxes += list(sample.boxes * zoom + (*corner, 0, 0))
            ignore += list(sample.ignore * zoom + (*corner, 0, 0))
        yield Sample("mosaic", np.asarray(picture), boxes, ignore)


def print_thresholds(samples):
    results = [result.covered for result in blur_results([sample.path for sample in samples], min(SCORES))]
    for score in SCORES:
        counts = [tally(sample, boxes[boxes.scores >= score]) for sample, boxes in zip(samples, results, strict=True)]
        show(score, counts)


def print_sizes(samples):
    for side in (1, 6, 12):
        counts = [tally(photo, next(blur_results([photo.image])).covered) for photo in mosaics(samples, side)]
        show(f"{np.prod(TILE) * side**2 / 1e6:.1f} megapixels", counts)


def print_video(data):
    samples = pedcore.load_dataset(data / "pets")
    for every in (1, 5):
        alone, in_time = [], []
        for result in blur_results(data / "pets/S2L1.avi", every=every):
            alone.append(tally(samples[result.frame.index], with_margin(result.raw, result.size)))
            in_time.append(tally(samples[result.frame.index], result.covered))
        show(f"PETS, every {every}, each frame by itself", alone)
        show(f"PETS, every {every}", in_time)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    coco = sorted(pedcore.load_dataset(data / "coco/people.json"), key=lambda sample: sample.name)
    print_thresholds(coco)
    print_sizes(coco[:576])
    print_video(data)
