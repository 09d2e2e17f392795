"""Prints the figures of docs/reports/blur-accuracy.md, and redraws the guide's picture.

python tools/blur_figures.py DATA
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import pedcore
from pedcore.analytics.redaction import AHEAD, BLUR_THRESHOLD, RedactionMask

SCORES = (0.5, 0.1, BLUR_THRESHOLD, 0.01)


def region(x, y, width, height):
    return np.s_[max(int(y), 0) : int(np.ceil(y + height)), max(int(x), 0) : int(np.ceil(x + width))]


def tally(sample, found, noise):
    """Return the people missed and in all, from 64 pixels and from 24, and the other pixels blurred and in all."""
    noise = noise[: sample.size[1], : sample.size[0]]
    blurred, outside = found.blur(noise) != noise, np.ones(noise.shape, bool)
    for box in (*sample.boxes, *sample.ignore):
        outside[region(*box)] = False
    missed = np.array([blurred[region(x, y, w, h / 5)].mean() < 0.5 for x, y, w, h in sample.boxes], bool)
    heights = sample.boxes[:, 3]
    groups = missed[heights >= 64], missed[(heights >= 24) & (heights < 64)], blurred[outside]
    return [(group.sum(), group.size) for group in groups]


def print_video_figures(data, noise):
    """Compare blurring each frame by itself with blurring as the command does."""
    samples = pedcore.load_dataset(data / "pets")
    stream = pedcore.Detector(threshold=BLUR_THRESHOLD).stream(data / "pets/S2L1.avi")
    results = [(frame.time, found) for frame, found in stream]
    for every in (1, 5):
        cover, unseen, counts = RedactionMask(BLUR_THRESHOLD), results[::every], []
        for sample, (time, found) in zip(samples[::every], results[::every], strict=True):
            while unseen and unseen[0][0] - time <= AHEAD:
                cover.add(*unseen.pop(0))
            counts.append([tally(sample, found, noise), tally(sample, cover.at(time), noise)])
        for name, part in zip(["alone", "in time"], np.sum(counts, axis=0), strict=True):
            print("PETS, every", every, name, shares(part))


def shares(counts):
    return " | ".join(f"{some / total:.1%} of {total}" for some, total in counts)


def main(data):
    frame = Image.open(Path(pedcore.__file__).parent / "data/demo.jpg")
    picture = pedcore.detect(frame, threshold=BLUR_THRESHOLD).blur(frame).crop((0, 100, 768, 550))
    picture.save(Path(__file__).parents[1] / "docs/images/blur.jpg", quality=85)

    samples = sorted(pedcore.load_dataset(data / "coco/people.json"), key=lambda sample: sample.name)
    detector, noise = pedcore.Detector(threshold=min(SCORES)), np.random.default_rng(0).random((768, 768), np.float32)
    results = [detector(sample.path) for sample in samples]
    for score in SCORES:
        counts = np.array(
            [tally(sample, found[found.scores >= score], noise) for sample, found in zip(samples, results, strict=True)]
        )
        for name, part in {"even": counts[::2], "odd": counts[1::2], "all": counts}.items():
            print(score, name, shares(part.sum(axis=0)))
    print_video_figures(data, noise)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
