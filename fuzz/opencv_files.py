"""OpenCV's detector files, loaded as a descriptor and as a model, and then used."""

import cv2
import numpy as np
from harness import PERSON, SCRATCH, check_found, fuzz, pedcore, refusals, swap_a_word

SUFFIXES = ("xml", "yml", "json")


def seeds():
    small = cv2.HOGDescriptor((16, 16), (16, 16), (8, 8), (8, 8), 2)
    small.setSVMDetector(np.linspace(-1, 1, 9, dtype=np.float32))
    for number, suffix in enumerate(SUFFIXES):
        small.save(str(path := SCRATCH / f"seed.{suffix}"))
        yield bytes([number]) + path.read_bytes()


def target(data):
    path = SCRATCH / f"detector.{SUFFIXES[data[0] % 3 if data else 0]}"
    path.write_bytes(data[1:])
    image, model = PERSON[:32, :32], None
    with refusals():
        descriptor = pedcore.opencv.HOGDescriptor()
        if descriptor.load(str(path)):
            descriptor.detectMultiScale(image, scale=1.5)
    with refusals(naming=path.name):
        model = pedcore.load_model(path)
    if model is not None:
        with refusals():
            check_found(pedcore.detect(image, model=model, min_height=16, threads=1), image)


fuzz(
    target,
    seeds(),
    ["&a ", "*a", "!!binary ", "<!ENTITY ", "$base64$", ".nan", ".inf", "[[[[", "signedGradient"],
    custom_mutator=swap_a_word,
)
