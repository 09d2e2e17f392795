"""Tells 20x20 digits apart by their HOG descriptors."""

import cv2
import numpy as np

SEGMENTS = [(6, 3, 13, 3), (13, 3, 13, 9), (13, 9, 13, 16), (6, 16, 13, 16), (6, 9, 6, 16), (6, 3, 6, 9), (6, 9, 13, 9)]
LIT = ["012345", "12", "01346", "01236", "1256", "02356", "023456", "012", "0123456", "012356"]
rng = np.random.default_rng(0)
hog = cv2.HOGDescriptor((20, 20), (10, 10), (5, 5), (5, 5), 9, 1, -1, 0, 0.2, 1, 64, True)


def describe(digit):
    image = rng.integers(0, 60, (20, 20), np.uint8)
    dx, dy = rng.integers(-1, 2, 2).tolist()
    for segment in LIT[digit]:
        left, top, right, bottom = SEGMENTS[int(segment)]
        cv2.rectangle(image, (left + dx, top + dy), (right + dx + 1, bottom + dy + 1), 255, cv2.FILLED)
    return hog.compute(image)


labels = np.arange(400) % 10
descriptors = np.array([describe(digit) for digit in labels])
nearest = [labels[np.argmin([cv2.norm(query, known) for known in descriptors[:300]])] for query in descriptors[300:]]
print(descriptors.shape, descriptors.dtype, f"{descriptors.mean():.4f}")
print(*nearest)
print("right:", (nearest == labels[300:]).sum())
