"""Put a filter in front of a classifier of your own: python own_classifier.py PHOTO"""

import sys

import numpy as np

import pedcore
from pedcore.clustering import NMS
from pedcore.opencv import HOGDescriptor

WEIGHTS = HOGDescriptor.getDefaultPeopleDetector().ravel()


def classify(descriptors: np.ndarray) -> np.ndarray:
    """Stand in for your model, such as a scikit-learn `decision_function`. For pixels, take `kept.crops()`."""
    return descriptors @ WEIGHTS[:-1] + WEIGHTS[-1]


def main(photo: str) -> None:
    kept = pedcore.windows(photo, filter="saliency")
    scores = np.concatenate([np.empty(0), *map(classify, kept.hog())])
    hits = scores > 0.3
    people = NMS()(pedcore.Detections(kept.object_xywh[hits], scores[hits]))
    print(f"The classifier saw {len(kept)} of {kept.total} windows.")
    print(people)


if __name__ == "__main__":
    main(sys.argv[1])
