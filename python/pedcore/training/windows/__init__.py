"""Trains the window models: the steps in order, and a module that fits each kind."""

from __future__ import annotations

import dataclasses
import math
from functools import partial
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from pedcore._sliding import MIN_HEIGHT
from pedcore.grid import MAX_ENLARGEMENT
from pedcore.models.windows import SlidingModel
from pedcore.training.job import Job, Trainer
from pedcore.training.photos import hold_out
from pedcore.training.validation import held_out_figures
from pedcore.training.windows.calibration import calibrate
from pedcore.training.windows.geometry import fit_layout
from pedcore.training.windows.kind import Kind, WindowJob
from pedcore.training.windows.negatives import hard_negatives, random_negatives, top_up
from pedcore.training.windows.positives import cut_positives

_FEW_OBJECTS = 30


@dataclasses.dataclass(frozen=True)
class WindowTrainer(Trainer):
    """Bootstraps one `kind`. `rounds` may take the place of the kind's own number."""

    name: str
    kind: type[Kind]
    recipe: str
    rounds: int | None

    def fit(self, job: Job) -> SlidingModel:
        began = perf_counter()
        learning, held_out = hold_out(job.data, np.random.default_rng(job.seed))
        boxes = np.concatenate([sample.boxes for sample in job.data])
        plan = self.kind.study_plan() if self.recipe == "study" else self.kind.plan
        plan = dataclasses.replace(plan, rounds=self.rounds or plan.rounds, layout=fit_layout(plan.layout, boxes))
        least_height = max(float(np.quantile(boxes[:, 3], 0.05)), plan.layout.box[3] / MAX_ENLARGEMENT + 1)
        min_height = min(MIN_HEIGHT, math.floor(least_height))
        kind = self.kind(WindowJob(plan, [*learning, *job.negatives], least_height, **vars(job)))
        # The order of a threaded BLAS's sums depends on the machine, and with it the model would too.
        with threadpool_limits(1, "blas"):
            model = dataclasses.replace(_bootstrap(kind), voting=plan.voting)
            model, detections = calibrate(model, held_out, job, min_height, plan.ignore_credit)
        facts = {
            "name": self.name,
            "recipe": self.recipe,
            "seed": job.seed,
            "images": len(kind.job.photos),
            "objects": learning.people,
            "min_height": min_height,
            "held_out": held_out_figures(held_out, detections, model.aspect),
        }
        model = dataclasses.replace(model, info={**model.info, **facts})
        job.say(_describe(model, perf_counter() - began))
        return model


def _bootstrap(kind: Kind) -> SlidingModel:
    """Fit and mine in turns. The model is not yet calibrated, and its `info` counts the samples."""
    job, plan = kind.job, kind.job.plan
    positives = cut_positives(job, kind.describe)
    negatives = random_negatives(job, kind.describe)
    if not (np.ptp(positives, axis=0).any() or np.ptp(negatives, axis=0).any()):
        raise ValueError(
            "all the objects look the same, and so does all the background; check that the images are not blank"
        )
    model, counts = None, [len(negatives)]
    for round in range(plan.rounds):
        if model is not None:
            new = hard_negatives(job, kind.describe, partial(kind.search, model), round)
            counts.append(0 if new is None else len(new))
            negatives = top_up(new, negatives, plan.most_negatives, job.random("earlier negatives", round))
            del new
        job.say(
            f"Round {round + 1} of {plan.rounds}: {len(positives):,} positives and {len(negatives):,} negatives, "
            f"{counts[-1]:,} of them new"
        )
        model = kind.fit(round, positives, negatives)
    assert model is not None
    return dataclasses.replace(model, info={**model.info, "positives": len(positives), "negatives": counts})


def _describe(model: SlidingModel, seconds: float) -> str:
    """Put the `info` of a newly trained model into words."""
    info, held = model.info, model.info["held_out"]
    lines = [
        f"Trained {model.name} in {seconds:.0f} s, with a {model.layout.window[0]}x{model.layout.window[1]} window.",
        f"Learned from {info['objects']:,} objects and {info['images']:,} images: {info['positives']:,} positives, and "
        f"{' + '.join(f'{count:,}' for count in info['negatives'])} negatives by round.",
        f"Held out {held['images']:,} images with {held['objects']:,} objects. At the threshold 0.5 it finds "
        f"{held['found']:,}, with {held['false']:,} false.",
        f"Miss rate there: {held['miss_rate_at_1_fppi']:.1%} at 1 false positive per image, "
        f"{held['log_average_miss_rate']:.1%} log-average.",
    ]
    if held["objects"] < _FEW_OBJECTS:
        lines.append("With so few held-out objects, these figures and the scores are rough.")
    if info["min_height"] < MIN_HEIGHT:
        lines.append(f"The objects are small: detect them with min_height={info['min_height']}.")
    return "\n".join(lines)
