"""Prints the accuracy figures of docs/reports/model-card.md.

python tools/model_figures.py DATA [MODEL...]
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import pedcore
from pedcore.boxes import overlaps
from pedcore.models import SHIPPED

HEIGHTS = (0, 24, 48, 96, 192, np.inf)


def score(data, found):
    return pedcore.evaluate(data, found, progress=False)


def enlarged(detector, pixels, times=5):
    picture = Image.fromarray(pixels)
    found = detector(picture.resize((picture.width * times, picture.height * times), Image.Resampling.BICUBIC))
    return pedcore.Detections(found.xywh / times, found.scores)


def describe_network(detector, coco, found, empty):
    photos = [sample.image for sample in coco]
    cases = {
        "all": (coco, found),
        "the odd half": (coco[1::2], found[1::2]),
        "grey": (coco, [detector(Image.fromarray(photo).convert("L")) for photo in photos]),
        "enlarged 5 times": (coco, [enlarged(detector, photo) for photo in photos]),
    }
    for option in ({"clustering": "overlap"}, {"clustering": "meanshift"}):
        cases[str(option)] = coco, list(map(detector.replace(**option), photos))
    for title, case in cases.items():
        report = score(*case)
        print(f"  coco, {title}: AP {report.average_precision:.1%}, COCO AP {report.coco_ap:.1%}")
    shown = [people[people.scores >= 0.5] for people in found]
    flagged = sum(len(detector.replace(threshold=0.5)(path)) > 0 for path in empty)
    someone = np.mean([len(people) > 0 for people in shown])
    print(f"  at 0.5: someone in {someone:.1%}, and in {flagged} of {len(empty)} empty")
    best = [
        overlaps(sample.boxes, people.xywh).max(axis=1, initial=0) for sample, people in zip(coco, shown, strict=True)
    ]
    bands = np.digitize(np.concatenate([sample.boxes[:, 3] for sample in coco]), HEIGHTS[1:])
    for band, least in enumerate(HEIGHTS[:-1]):
        print(f"  from {least} pixels: {np.mean(np.concatenate(best)[bands == band] >= 0.5):.0%} found")


def main(folder, models):
    coco, inria, pets = (pedcore.load_dataset(folder / name) for name in ("coco", "inria/Test", "pets"))
    coco = coco[np.argsort([sample.name for sample in coco])]
    for model in models:
        print(model)
        detector = pedcore.Detector(model, threshold=0.001)
        for title, data, height in (("INRIA", inria, 96), ("PETS", pets[::10], 56)):
            report = score(data, detector.replace(min_height=height))
            print(
                "  {}: log-average miss rate {:.1%} ({:.1%} to {:.1%})".format(
                    title, report.log_average_miss_rate, *report.interval()
                )
            )
        if detector.model.kind == "network":
            found = [detector(sample.image) for sample in coco]
            describe_network(detector, coco, found, sorted((folder / "coco-empty").glob("*.jpg")))
            for camera in sorted(path for path in (folder / "cameras").iterdir() if path.is_dir()):
                print(f"  {camera.name}: AP {score(pedcore.load_dataset(camera), detector).average_precision:.1%}")
        elif model in ("cascade", "opencv-hog"):
            report = score(coco, detector)
            print(f"  coco: AP {report.average_precision:.1%}, COCO AP {report.coco_ap:.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or SHIPPED)
