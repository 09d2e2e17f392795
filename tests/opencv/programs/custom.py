"""Makes a detector of square frames, saves it, and finds three frames with the loaded copy."""

import cv2
import numpy as np

rng = np.random.default_rng(0)


def picture(width, height, frames):
    image = rng.integers(0, 20, (height, width, 3), np.uint8)
    for x, y, side in frames:
        cv2.rectangle(image, (x, y), (x + side, y + side), (40, 200, 250), cv2.FILLED)
        cv2.rectangle(image, (x + 4, y + 4), (x + side - 4, y + side - 4), (0, 0, 0), cv2.FILLED)
    return image


hog = cv2.HOGDescriptor(_winSize=(32, 32), _blockSize=(16, 16), _blockStride=(8, 8), _cellSize=(8, 8), _nbins=9)
frames = np.mean([hog.compute(picture(32, 32, [(4, 4, 23)])) for _ in range(20)], axis=0)
others = np.mean([hog.compute(picture(32, 32, [])) for _ in range(20)], axis=0)
weights = frames - others
hog.setSVMDetector(np.append(weights, -weights @ (frames + others) / 2).astype(np.float32))
hog.save("frames.xml")

loaded = cv2.HOGDescriptor("frames.xml")
scene = picture(240, 160, [(20, 20, 23), (100, 60, 34), (170, 90, 46)])
boxes, _ = loaded.detectMultiScale(scene, winStride=(2, 2), groupThreshold=0)
grouped, counts = cv2.groupRectangles(sorted(boxes.tolist()), 2, 0.2)
for box, count in zip(grouped, counts, strict=True):
    print(*box, count)
print(loaded.detect(picture(64, 64, [])))
