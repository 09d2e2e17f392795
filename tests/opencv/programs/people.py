"""Finds people in a photo, and draws them."""

import sys
import zlib

import cv2

hog = cv2.HOGDescriptor()
hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
image = cv2.imread(sys.argv[1], cv2.IMREAD_COLOR)[120:330, 280:700].repeat(2, axis=0).repeat(2, axis=1)
boxes, weights = hog.detectMultiScale(image, winStride=(4, 4), padding=(8, 8), scale=1.1)
for (x, y, w, h), weight in sorted(zip(boxes.tolist(), weights, strict=True)):
    cv2.rectangle(image, (x, y), (x + w, y + h), (0, 255, 0), 1)
    print(x, y, w, h, f"{weight:.2f}")
cv2.imwrite("people.png", image)
print("picture", zlib.crc32(cv2.imread("people.png").tobytes()))
try:
    hog.detectMultiScale(cv2.imread("people.png").astype("float32"))
except cv2.error:
    print("floats are refused")
