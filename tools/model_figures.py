"""Prints the accuracy figures of docs/models.md.

python tools/model_figures.py DATA [MODEL...]
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import pedcore
from pedcore.evaluation import match_boxes
from pedcore.models import SHIPPED


def as_jpeg(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


CHANGES = {
    "grey": lambda pixels: np.asarray(Image.fromarray(pixels).convert("L")),
    "JPEG quality 50": lambda pixels: as_jpeg(pixels, 50),
    "half the brightness": lambda pixels: pixels // 2,
}


def print_miss_rate(title, data, images, detector):
    found = [detector(image) for image in images]
    report = pedcore.evaluate(data, found, progress=False)
    low, high = report.interval()
    verdicts = np.concatenate(
        [
            match_boxes(people.xywh, people.scores, sample.boxes, sample.ignore)[people.scores >= 0.5]
            for people, sample in zip(found, data, strict=True)
        ]
    )
    right, wrong = np.count_nonzero(verdicts == 1), np.count_nonzero(verdicts == 0)
    print(
        f"  {title}: log-average miss rate {report.log_average_miss_rate:.1%} ({low:.1%} to {high:.1%}), "
        f"{report.miss_rate_at(1):.1%} at 1 FPPI; at threshold 0.5, {right / (right + wrong):.1%} of boxes are right "
        f"and {right / data.people:.1%} of people are found"
    )


def main(folder, models):
    inria, pets = pedcore.load_dataset(folder / "inria/Test"), pedcore.load_dataset(folder / "pets")[::10]
    photos, frames = ([sample.image for sample in data] for data in (inria, pets))
    for model in models:
        print(model)
        detector = pedcore.Detector(model, min_height=96, threshold=0.001)
        print_miss_rate("INRIA", inria, photos, detector)
        print_miss_rate("PETS", pets, frames, detector.replace(min_height=56))
        if detector.model.kind != "cascade":
            continue
        for change, apply in CHANGES.items():
            print_miss_rate(f"INRIA, {change}", inria, map(apply, photos), detector)
        print_miss_rate("INRIA, min_height=64", inria, photos, detector.replace(min_height=64))
        print_miss_rate("INRIA, saliency", inria, photos, detector.replace(filter="saliency"))
        print_miss_rate("PETS, saliency", pets, frames, detector.replace(filter="saliency", min_height=56))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or SHIPPED)
