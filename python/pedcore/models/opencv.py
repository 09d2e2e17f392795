"""OpenCV's detectors as pedcore models, and back."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcore._sliding import Layout
from pedcore.models.windows import WindowModel
from pedcore.opencv._descriptor import HOGDescriptor, parse_descriptor
from pedcore.opencv._settings import DAIMLER, DEFAULT, Settings, as_detector

_PEOPLE = {3780: DEFAULT, 1980: DAIMLER}  # By their number of weights.
_SUFFIXES = (".xml", ".yml", ".yaml", ".json", ".gz", ".npy", ".txt", ".csv")


def is_detector_file(path: str | os.PathLike[str]) -> bool:
    """Tell whether a file is for `read_detector`. A pedcore model is a zip archive, whatever its name."""
    with Path(path).open("rb") as file:
        start = file.read(5)
    return not start.startswith(b"PK") and (Path(path).suffix.lower() in _SUFFIXES or start in (b"%YAML", b"<?xml"))


def read_detector(path: str | os.PathLike[str]) -> WindowModel:
    """Load a file of OpenCV's, or bare weights as ``.npy`` or as text."""
    from pedcore.opencv import _files

    try:
        if Path(path).suffix.lower() == ".npy":
            return to_model(np.load(path, mmap_mode="r"), Path(path).stem)
        text = _files.read_text(path)
        words = re.sub(r"#.*|[][,]", " ", text).split()  # As from numpy.savetxt, or a printed list.
        if words and re.match(r"[-+.\d]*\d", words[0]):
            return to_model([float(word) for word in words], Path(path).stem)
        return to_model(parse_descriptor(text), Path(path).stem)
    except (TypeError, ValueError, EOFError) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def to_model(source: Any, name: str = "hog-svm") -> WindowModel:
    """Make a model of a HOGDescriptor (ours or OpenCV's), or of bare weights for either of OpenCV's people windows.

    Nothing is known of how often it is right, so a score of 0.5 stands for OpenCV's default `hitThreshold` of 0.
    """
    hog: Any = source if hasattr(source, "svmDetector") else _people_descriptor(as_detector("model", source))
    settings = Settings(*(getattr(hog, field) for field in Settings._fields)).checked()
    detector = as_detector("model", hog.svmDetector)
    if not detector.size:
        raise ValueError("the HOGDescriptor has no detector; give it one with setSVMDetector")
    (width, height), length = settings.winSize, hog.getDescriptorSize()
    box, padding = (0.0, 0.0, float(width), float(height)), (0, 0)
    if settings.winSize in (DEFAULT.winSize, DAIMLER.winSize):  # These leave a margin around the person.
        left, top, across, down = (side * width / DEFAULT.winSize[0] for side in Layout.box)
        box, padding = (left, top, across, down), (16, 16)
    return WindowModel(
        kind="hog-svm",
        arrays={"weights": detector[:length], "bias": np.asarray(detector[length:].sum())},
        layout=Layout(settings.winSize, box, padding, stride=min(settings.blockStride), scale=1.05),
        features=settings.features(),
        floor=-0.5,
        info={"name": name},
    )


def _people_descriptor(detector: NDArray[Any]) -> HOGDescriptor:
    settings = _PEOPLE.get(detector.size) or _PEOPLE.get(detector.size - 1)
    if settings is None:
        raise ValueError(
            f"model has {detector.size} values; pass 3780 weights for a 64x128 window or 1980 for 48x96, and then a "
            "bias if any. For other sizes, pass a pedcore.opencv.HOGDescriptor that holds them"
        )
    hog = HOGDescriptor(*settings)
    hog.setSVMDetector(detector)
    return hog
