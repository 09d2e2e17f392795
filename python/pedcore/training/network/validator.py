"""Holds pictures out, validates models on them through a `Detector`, and tells which of two is better."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcore.detections import Detections
from pedcore.detector import Detector
from pedcore.evaluation import match_boxes
from pedcore.evaluation.metrics import all_point_ap
from pedcore.evaluation.protocol import protocol_aspect
from pedcore.evaluation.run import EVALUATION_THRESHOLD
from pedcore.io.dataset import Dataset
from pedcore.io.sample import Sample
from pedcore.models.network import NetworkModel
from pedcore.training.photos import PixelCache, held_out_count
from pedcore.training.validation import fit_logistic, held_out_figures, top_detections

_MOST_HELD_OUT = 100  # with people, and as many without; they are searched at every checkpoint
_TIE = 0.05  # in the cost of one picture: a false positive with a score of 0.22
_SLIGHT_SHARE, _SLIGHT_PEOPLE = 0.01, 2  # A difference matters if it is more than both.
_SIGNIFICANCE = 0.05
_PERMUTATIONS = 200


def hold_out_ends(samples: Sequence[Sample], random: np.random.Generator) -> NDArray[np.bool_]:
    """Mark the pictures to hold out, among those with people and among those without.

    Pictures whose names differ only in a last number may be a video's frames, and so near copies of their neighbours.
    Each such series gives its end. Pictures that belong to none are chosen at random.
    """
    held = np.zeros(len(samples), bool)
    for peopled in (True, False):
        positions = np.flatnonzero([bool(len(sample.boxes)) == peopled for sample in samples])
        if len(positions) < 2:
            continue
        series = [_series(samples[position]) for position in positions.tolist()]
        lengths, seen, lateness = Counter(series), Counter[Any](), []
        for key in series:
            lateness.append((seen[key] + random.random()) / lengths[key])
            seen[key] += 1
        held[positions[np.argsort(lateness)[-min(held_out_count(len(positions)), _MOST_HELD_OUT) :]]] = True
    return held


def _series(sample: Sample) -> tuple[Any, ...]:
    name = PurePosixPath(sample.name)
    return sample.sequence, name.parent, name.stem.rstrip("0123456789")


class Validation(NamedTuple):
    """What a model finds in each picture, with the verdicts of `match_boxes`, and the pictures' costs.

    A cost is the Brier score: the square of each false positive's score, and of what each person's score lacks of 1.
    """

    model: NetworkModel
    found: list[Detections]
    verdicts: list[NDArray[np.int8]]
    costs: NDArray[np.float64]
    figures: dict[str, Any]


class Validator:
    """Validates models on the pictures of `data`, with the options of `detector`."""

    def __init__(self, data: Dataset, detector: Detector) -> None:
        self.data, self.cache, self.aspect = data, PixelCache(), protocol_aspect(data)
        self._detector = detector.replace(threshold=EVALUATION_THRESHOLD)

    def validate(self, model: NetworkModel) -> Validation:
        """Validate a model as it is."""
        detector = self._detector.replace(model=model)
        found = [detector(sample.path or self.cache.read(sample)) for sample in self.data]
        verdicts, costs, highest = [], [], 0.0
        for sample, each in zip(self.data, found, strict=True):
            verdicts.append(match_boxes(each.xywh, each.scores, sample.boxes, sample.ignore, aspect=self.aspect))
            right, wrong = each.scores[verdicts[-1] == 1], each.scores[verdicts[-1] == 0]
            costs.append(np.sum((1 - right) ** 2) + len(sample.boxes) - len(right) + np.sum(wrong**2))
            highest = float(wrong.max(initial=highest))
        figures = held_out_figures(self.data, found, self.aspect) | {"highest_false_score": round(highest, 4)}
        return Validation(model, found, verdicts, np.array(costs), figures)

    def calibrate(self, model: NetworkModel, prior_people: float) -> Validation:
        """Calibrate a model and validate it. Its own calibration counts for `prior_people` held-out people."""
        result, people = self.validate(model), self.data.people
        verdicts = np.concatenate(result.verdicts)
        if not (people and (verdicts == 1).any()):
            return result
        raw = np.array([model.raw_score(score) for found in result.found for score in found.scores])[verdicts >= 0]
        best = top_detections(raw, people)
        fitted = fit_logistic(raw[best], verdicts[verdicts >= 0][best] == 1)
        slope, offset = np.average([fitted, model.calibration], axis=0, weights=[people, prior_people]).tolist()
        return self.validate(dataclasses.replace(model, calibration=(slope, offset)))


def compare(old: Validation, new: Validation, people: NDArray[np.int64]) -> dict[str, Any]:
    """Count the pictures on which `new` does better and worse, and give a verdict. `people` is the number in each.

    It is "unclear" unless those counts or the average precision are beyond chance, and neither speaks against the
    other. Then it is "better" or "worse", or "alike" if the two differ in little but their confidence.
    """
    gains = old.costs - new.costs
    wins, losses = int(np.sum(gains > _TIE)), int(np.sum(gains < -_TIE))
    ahead, behind = (new, old) if wins > losses else (old, new)
    p_value = sum(math.comb(wins + losses, count) for count in range(min(wins, losses) + 1)) / 2 ** (wins + losses)
    rise, matters = 0.0, True
    if total := int(people.sum()):
        rise = ahead.figures["average_precision"] - behind.figures["average_precision"]
        mended = _mistakes(behind) - _mistakes(ahead)
        # The new model is calibrated on these very pictures, and so could win each of them by confidence alone.
        matters = max(rise * total, mended) > max(_SLIGHT_SHARE * total, _SLIGHT_PEOPLE)
        if matters and rise > _SLIGHT_SHARE:
            p_value = min(p_value, _permutation_test(ahead, behind, total))
    if p_value >= _SIGNIFICANCE or wins == losses or rise < -_SLIGHT_SHARE:
        verdict = "unclear"
    elif not matters:
        verdict = "alike"
    else:
        verdict = "better" if ahead is new else "worse"
    return {"verdict": verdict, "better_on": wins, "worse_on": losses}


def _mistakes(result: Validation) -> int:
    """Return the false positives and the missed people, at the default threshold."""
    return int(result.figures["false"] + result.figures["objects"] - result.figures["found"])


def _permutation_test(ahead: Validation, behind: Validation, people: int) -> float:
    """Return how often the lead in average precision is as large once the two swap their answers on random pictures."""

    def precision(swapped: NDArray[np.bool_]) -> float:
        results = [behind if swap else ahead for swap in swapped]
        scores = np.concatenate([result.found[index].scores for index, result in enumerate(results)])
        verdicts = np.concatenate([result.verdicts[index] for index, result in enumerate(results)])
        ranked = verdicts[np.argsort(-scores, kind="stable")]
        return all_point_ap(ranked[ranked >= 0] == 1, people)

    swaps = np.random.default_rng(0).random((_PERMUTATIONS, len(ahead.found))) < 0.5
    swaps[0] = False
    leads = np.array([precision(swapped) - precision(~swapped) for swapped in swaps])
    return float(np.mean(leads >= leads[0]))
