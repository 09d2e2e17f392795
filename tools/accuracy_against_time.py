"""Draws the README's chart: accuracy on coco against the time of a call on one thread, for our models and their peers.

python tools/accuracy_against_time.py DATA, with the extra "bench". It takes a few minutes, on an idle machine.
"""

import importlib
import sys
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

import pedcore

CHART = Path(__file__).parents[1] / "docs/images/accuracy-against-time.png"
COLOURS = "#009e73", "#0072b2", "#d55e00", "#e69f00", "#56b4e9", "#555555"
TIMED = 8  # One photo in so many is timed.


def ours(model, min_height):
    return partial(pedcore.detect, model=model, min_height=min_height, threads=1)


def yolo(name, size, photo, threshold=0.3):
    rows = importlib.import_module(name).detect(photo, size, threshold)
    return pedcore.Detections(rows[:, :4], rows[:, 4])


def opencv(hog, photo, threshold=None):
    windows, scores = hog.detectMultiScale(photo, 0 if threshold is None else -0.5, (8, 8), scale=1.05)
    x, y, width, height = np.reshape(windows, (-1, 4)).T  # The person fills this part of a window.
    return pedcore.Detections(
        np.transpose([x + 0.19 * width, y + height / 8, 0.62 * width, 0.75 * height]), np.ravel(scores)
    )


def measure(detect, data, photos):
    """Return the mean milliseconds at the detector's usual threshold, and the AP with everything that it finds."""
    times = []
    for photo in photos[::TIMED]:
        clock = [(time.perf_counter(), detect(photo))[0] for _ in range(4)]
        times.append(np.diff(clock).min())  # The peer compiles itself for each shape on its first call.
    found = [detect(photo, threshold=0.001) for photo in photos]
    return 1000 * np.mean(times), 100 * pedcore.evaluate(data, found, progress=False).average_precision


def main(folder):
    sys.path.insert(0, str(folder / "peers"))
    cv2.setNumThreads(1)
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    data = pedcore.load_dataset(folder / "coco")
    photos = [cv2.imread(str(sample.path)) for sample in data]
    curves = {
        "pedcore, with no options": {"default": ours("default", None)},
        "pedcore, by min_height": {height: ours("default", height) for height in (128, 96, 64, 40, 28)},
        **{
            f"{name} in 8 bits on OpenVINO, by size": {
                size: partial(yolo, name.lower(), size) for size in (192, 320, 480, 640)
            }
            for name in ("YOLO26n", "YOLO11n")
        },
        'pedcore\'s "cascade", by min_height': {height: ours("cascade", height) for height in (96, 64, 40)},
        "OpenCV's HOG": {"": partial(opencv, hog)},
    }
    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    for (name, settings), colour in zip(curves.items(), COLOURS, strict=True):
        points = {label: measure(detect, data, photos) for label, detect in settings.items()}
        axes.plot(*zip(*points.values(), strict=True), "o-", color=colour, label=name)
        for label, point in points.items():
            print(f"{name} {label}: {point[0]:.2f} ms, AP {point[1]:.1f}%", flush=True)
            place = {"xytext": (5, -11)} if "YOLO" in name else {"xytext": (-4, 6), "ha": "right"}
            if "YOLO26n" not in name:  # Its sizes are those of YOLO11n, beside it.
                axes.annotate(str(label), point, textcoords="offset points", color=colour, fontsize=9, **place)
    ticks = [0.3, 1, 3, 10, 30]
    axes.set(xscale="log", xticks=ticks, xticklabels=ticks, ylim=(0, 85), ylabel="Average precision at IoU 0.5, %")
    axes.set_xlabel(f"Milliseconds for a photo, on one thread ({pedcore.instruction_set()})")
    axes.set_title(f"People in {len(data)} everyday photos: up and to the left is better")
    axes.grid(alpha=0.3)
    axes.legend(loc="center right")
    figure.savefig(CHART, dpi=110)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
