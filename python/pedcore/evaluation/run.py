"""From a detector, or its saved results, to a report."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from pedcore import _progress
from pedcore.detections import Detections
from pedcore.detector import Detector
from pedcore.evaluation.protocol import SETTINGS, Setting, check_rules, counted_people, protocol_aspect
from pedcore.evaluation.report import Report
from pedcore.io.dataset import Dataset
from pedcore.io.results import Results, read_results

#: A curve that ends early inflates the log-average miss rate, so a Detector reports nearly all that it sees.
EVALUATION_THRESHOLD = 0.001
_HIGH_THRESHOLD = 0.1


def as_dataset(data: Dataset | str | os.PathLike[str]) -> Dataset:
    """Return `data`, loaded if it is a path."""
    if isinstance(data, str | os.PathLike):
        from pedcore.io.labels import load_dataset

        return load_dataset(data)
    if not isinstance(data, Iterable):
        raise TypeError(f"data must be a Dataset or the path of one, not a {type(data).__name__}")
    return data if isinstance(data, Dataset) else Dataset(data)


def _detect_all(data: Dataset, detector: Detector) -> Iterator[Detections]:
    for (_, are_photos), samples in itertools.groupby(data, lambda sample: (sample.sequence, sample.frame is None)):
        images = (sample.image for sample in samples)
        # A stream lets the motion filter see the last frame.
        yield from map(detector, images) if are_photos else (found for _, found in detector.stream(images))


def _remark_on_cut(report: Report) -> None:
    """Say so if saved detections have no ranking, or stop at a score that leaves the curve unfinished."""
    scores = report.results.scores
    if not len(report.fppi):
        return
    unfinished = report.miss_rate[-1] > 0
    if len(scores) > 1 and scores.min() == scores.max() and (unfinished or report.fppi[-1] > 0):
        _progress.warn(
            f"{report.name}: the boxes have no scores that tell them apart, which makes every figure worse; save "
            f"them with scores (in Ultralytics, save_conf=True) and a threshold of {EVALUATION_THRESHOLD}"
        )
    # A low end means nothing on another scale than 0 to 1.
    elif unfinished and scores.min() >= _HIGH_THRESHOLD and (scores.max() <= 1 or report.fppi[-1] < 1):
        _progress.warn(
            f"{report.name}: the lowest score is {scores.min():.3g}, so the results seem cut at a threshold, which "
            f"makes every figure worse; save them with a threshold of {EVALUATION_THRESHOLD}"
        )


def _checked(detections: Iterable[Any]) -> Iterator[Detections]:
    for found in detections:
        if not isinstance(found, Detections):
            raise TypeError(f"a detector must give pedcore.Detections(xywh, scores), not {type(found).__name__}")
        yield found


def evaluate(
    data: Dataset | str | os.PathLike[str],
    detector: Callable[[Any], Detections] | Iterable[Detections] | str | os.PathLike[str],
    *,
    name: str | None = None,
    setting: Setting | str = "all",
    aspect: float | Literal["auto"] | None = "auto",
    iou: float = 0.5,
    progress: bool = True,
) -> Report:
    """Score a detector on a labelled data set, by the protocol of Dollár et al.'s Caltech benchmark.

    Parameters
    ----------
    data : Dataset or path
    detector : Detector, callable, path or iterable
        A `Detector`, which is run at the threshold 0.001; any function from an image to `Detections`; a results file
        or a folder of YOLO files; or one `Detections` for each image.
    name : str
        What tables and plots call the detector.
    setting : "all", "reasonable" or Setting
        The people who count.
    aspect : float or None
        The width over height that people and detections are given for the miss rate; None leaves them as they are.
        By default that is done only where the protocol does it: see `protocol_aspect`.
    iou : float
        The least overlap of a match, for the miss rate. The two APs have their own.
    progress : bool
        Whether a long run shows its progress on standard error.

    Raises
    ------
    ValueError
        If there are no people to find, or the results name an image that the data set lacks.
    """
    if not isinstance(setting, Setting):
        if setting not in SETTINGS:
            raise ValueError(f"setting must be 'all', 'reasonable' or a Setting, not {setting!r}")
        setting = SETTINGS[setting]
    data = as_dataset(data)
    if aspect == "auto":
        aspect = protocol_aspect(data, detector.model.aspect if isinstance(detector, Detector) else None, setting)
    check_rules(aspect, iou)

    if isinstance(detector, str | os.PathLike):
        name, results = name or Path(detector).stem, read_results(detector, data)
    elif isinstance(detector, Results):
        results = detector
    else:
        counted_people(data, setting)  # fails now, and not after a long run
        detections: Iterable[Detections]
        if isinstance(detector, Detector):
            name = name or detector.model.name
            detections = _detect_all(data, detector.replace(threshold=EVALUATION_THRESHOLD))
        elif callable(detector):
            name = name or getattr(detector, "__name__", type(detector).__name__)
            detections = map(detector, (sample.image for sample in data))
        elif isinstance(detector, Iterable):
            detections = detector
        else:
            raise TypeError(f"detector must be a callable, a results file or a list of Detections, not {detector!r}")
        results = Results.gather(_progress.progress(_checked(detections), name or "", total=len(data), show=progress))
    if len(results) != len(data):
        raise ValueError(f"there are detections for {len(results)} images, but the data set has {len(data)}")
    report = Report(name or "detections", data, results, setting=setting, aspect=aspect, iou=iou)
    if isinstance(detector, str | os.PathLike | Results):
        _remark_on_cut(report)
    return report
