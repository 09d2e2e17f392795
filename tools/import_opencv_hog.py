"""Rebuilds the "opencv-hog" model: OpenCV's people weights, with scores calibrated on INRIA's training photos.

Usage: python tools/import_opencv_hog.py DATA, with OpenCV 4 installed.
"""

import dataclasses
import sys
from pathlib import Path

import cv2

import pedcore
from pedcore.training.job import Job
from pedcore.training.windows.calibration import calibrate


def main(data: Path) -> None:
    photos = pedcore.load_dataset(data / "inria/Train").with_ignore(data / "inria/train-unlabelled-people.csv")
    model = pedcore.load_model(cv2.HOGDescriptor_getDefaultPeopleDetector())
    model, _ = calibrate(dataclasses.replace(model, info={"name": "opencv-hog"}), photos[::3], Job(progress=True))
    model.save(Path(__file__).parents[1] / "python/pedcore/models/shipped/opencv-hog.npz")
    print("slope and offset:", model.calibration)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
