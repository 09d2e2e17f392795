"""Holds pictures out, tries models on them through a `Detector`, and tells which of two is better."""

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
from pedcore.evaluation.run import EVALUATION_THRESHOLD, protocol_aspect
from pedcore.io.dataset import Dataset
from pedcore.io.sample import Sample
from pedcore.models.network import NetworkModel
from pedcore.training.calibration import fit_logistic, surest
from pedcore.training.figures import held_out_figures
from pedcore.training.photos import as_photos, held_out_count

_MOST_HELD_OUT = 100  # with people, and as many without; they are searched at every checkpoint
_TIE = 0.05  # in the cost of one picture: a false box with a score of 0.22
_SLIGHT_SHARE, _SLIGHT_PEOPLE = 0.01, 2  # A difference matters if it is more than both.
_CHANCE = 0.05  # that a test speaks for a model, if both are alike
_SWAPS = 200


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


class Trial(NamedTuple):
    """What a model finds in each picture, with the verdicts of `match_boxes`, and the pictures' costs.

    A cost is the Brier score: the square of each false box's score, and of what each person's score lacks of 1.
    """

    model: NetworkModel
    found: list[Detections]
    verdicts: list[NDArray[np.int8]]
    costs: NDArray[np.float64]
    figures: dict[str, Any]


class Judge:
    """Tries models on the pictures of `data`, with the options of `detector`."""

    def __init__(self, data: Dataset, detector: Detector) -> None:
        self.data, self.photos, self.aspect = data, as_photos(data), protocol_aspect(data)
        self._detector = detector.replace(threshold=EVALUATION_THRESHOLD)

    def trial(self, model: NetworkModel) -> Trial:
        """Try a model as it is."""
        detector = self._detector.replace(model=model)
        found, verdicts, costs = [detector(photo.sample.path or photo.pixels) for photo in self.photos], [], []
        highest = 0.0
        for sample, each in zip(self.data, found, strict=True):
            verdicts.append(match_boxes(each.xywh, each.scores, sample.boxes, sample.ignore, aspect=self.aspect))
            right, wrong = each.scores[verdicts[-1] == 1], each.scores[verdicts[-1] == 0]
            costs.append(np.sum((1 - right) ** 2) + len(sample.boxes) - len(right) + np.sum(wrong**2))
            highest = float(wrong.max(initial=highest))
        figures = held_out_figures(self.data, found, self.aspect) | {"highest_false_score": round(highest, 4)}
        return Trial(model, found, verdicts, np.array(costs), figures)

    def calibrated_trial(self, model: NetworkModel, trust: float) -> Trial:
        """Calibrate a model and try it. Its own calibration counts for as much as `trust` held-out people."""
        trial, people = self.trial(model), self.data.people
        verdicts = np.concatenate(trial.verdicts)
        if not (people and (verdicts == 1).any()):
            return trial
        raw = np.array([model.raw_score(score) for found in trial.found for score in found.scores])[verdicts >= 0]
        best = surest(raw, people)
        fitted = fit_logistic(raw[best], verdicts[verdicts >= 0][best] == 1)
        slope, offset = np.average([fitted, model.calibration], axis=0, weights=[people, trust]).tolist()
        return self.trial(dataclasses.replace(model, calibration=(slope, offset)))


def compare(old: Trial, new: Trial, people: NDArray[np.int64]) -> dict[str, Any]:
    """Count the pictures on which `new` does better and worse, and give a verdict. `people` is the number in each.

    It is "unclear" unless those counts or the average precision are beyond chance, and neither speaks against the
    other. Then it is "better" or "worse", or "alike" if the two differ in little but how sure they are.
    """
    gains = old.costs - new.costs
    wins, losses = int(np.sum(gains > _TIE)), int(np.sum(gains < -_TIE))
    ahead, behind = (new, old) if wins > losses else (old, new)
    chance = sum(math.comb(wins + losses, count) for count in range(min(wins, losses) + 1)) / 2 ** (wins + losses)
    rise, matters = 0.0, True
    if total := int(people.sum()):
        rise = ahead.figures["average_precision"] - behind.figures["average_precision"]
        mended = _mistakes(behind) - _mistakes(ahead)
        # The new model is calibrated on these very pictures, and so could win each of them by being surer alone.
        matters = max(rise * total, mended) > max(_SLIGHT_SHARE * total, _SLIGHT_PEOPLE)
        if matters and rise > _SLIGHT_SHARE:
            chance = min(chance, _chance_of_rise(ahead, behind, total))
    clear = chance < _CHANCE and wins != losses and rise >= -_SLIGHT_SHARE
    verdict = "unclear" if not clear else "alike" if not matters else "better" if ahead is new else "worse"
    return {"verdict": verdict, "better_on": wins, "worse_on": losses}


def _mistakes(trial: Trial) -> int:
    """Return the false boxes and the missed people, at the default threshold."""
    return int(trial.figures["false"] + trial.figures["objects"] - trial.figures["found"])


def _chance_of_rise(ahead: Trial, behind: Trial, people: int) -> float:
    """Return how often the lead in average precision is as large once the two swap their answers on random pictures."""

    def precision(swapped: NDArray[np.bool_]) -> float:
        trials = [behind if swap else ahead for swap in swapped]
        scores = np.concatenate([trial.found[index].scores for index, trial in enumerate(trials)])
        verdicts = np.concatenate([trial.verdicts[index] for index, trial in enumerate(trials)])
        ranked = verdicts[np.argsort(-scores, kind="stable")]
        return all_point_ap(ranked[ranked >= 0] == 1, people)

    swaps = np.random.default_rng(0).random((_SWAPS, len(ahead.found))) < 0.5
    swaps[0] = False
    leads = np.array([precision(swapped) - precision(~swapped) for swapped in swaps])
    return float(np.mean(leads >= leads[0]))
