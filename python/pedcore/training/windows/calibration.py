"""Turns a window model's raw scores into the chance that a detection is right."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pedcore import _core, _progress
from pedcore._sliding import MIN_HEIGHT
from pedcore.detections import Detections
from pedcore.detector import Detector
from pedcore.evaluation import match_boxes
from pedcore.grid import Scan
from pedcore.io.dataset import Dataset
from pedcore.models.windows import SlidingModel
from pedcore.training.job import Job
from pedcore.training.validation import fit_logistic, top_detections
from pedcore.training.windows.geometry import bounded_grid

_MOST_WINDOWS = 5000  # of one photo


def calibrate(
    model: SlidingModel, photos: Dataset, job: Job, min_height: float = MIN_HEIGHT, ignore_credit: float = 0.0
) -> tuple[SlidingModel, list[Detections]]:
    """Fit a model's calibration on photos that it did not learn from.

    `Plan` explains `ignore_credit`. Returns the calibrated model, and its detections on each photo at the threshold 0.
    """
    scans = []
    for photo in job.track(photos, "calibration"):
        image = _core.Image(photo.image)
        scan = Scan(image, bounded_grid(model.layout, image.size, min_height), job.threads)
        found = model.find(scan, None, model.floor)
        scans.append((scan.grid, found.where(np.sort(np.argsort(-found.scores, kind="stable")[:_MOST_WINDOWS]))))

    def detect(current: SlidingModel) -> list[Detections]:
        detector = Detector(current, threshold=0, threads=job.threads)
        return [detector.conclude(grid, found) for grid, found in scans]

    every_raw = np.concatenate([found.scores for _, found in scans])
    if not len(every_raw):
        _progress.warn("the model finds nothing in the held-out images, so its scores are not calibrated")
        return model, detect(model)
    # Box voting weighs windows by their calibrated scores, so a rough calibration has to come first.
    slope = 10 / max(float(np.ptp(every_raw)), 1e-6)
    rough = dataclasses.replace(model, calibration=(slope, 5 - slope * every_raw.max()))
    raw, right, weights = _calibration_rows(rough, photos, detect(rough), ignore_credit)
    best = top_detections(raw, photos.people)
    model = dataclasses.replace(
        model, calibration=fit_logistic(raw[best], right[best], weights[best]) if len(best) else rough.calibration
    )
    return model, detect(model)


def _calibration_rows(
    model: SlidingModel, photos: Dataset, detections: Sequence[Detections], ignore_credit: float
) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.float64]]:
    """Return the raw score of each detection that counts, whether it is right, and its weight."""
    parts = []
    for photo, found in zip(photos, detections, strict=True):
        match = partial(match_boxes, found.xywh, found.scores, aspect=model.aspect)
        verdicts, fits = match(photo.boxes, photo.ignore), match(photo.ignore)
        parts.append((verdicts != 0, np.where(verdicts < 0, ignore_credit * fits, 1.0)))
    right, weights = map(np.concatenate, zip(*parts, strict=True))
    raw = np.array([model.raw_score(score) for found in detections for score in found.scores])
    return raw[weights > 0], right[weights > 0], weights[weights > 0]
