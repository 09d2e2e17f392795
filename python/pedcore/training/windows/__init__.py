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
from pedcore.io.dataset import Dataset
from pedcore.models.windows import SlidingModel
from pedcore.training.figures import held_out_figures
from pedcore.training.job import Job, Trainer
from pedcore.training.photos import PixelCache, as_photos, hold_out
from pedcore.training.windows.calibration import calibrate
from pedcore.training.windows.geometry import fit_layout
from pedcore.training.windows.kind import Kind, Plan, WindowJob
from pedcore.training.windows.negatives import hard_negatives, random_negatives, top_up
from pedcore.training.windows.positives import cut_positives
from pedcore.training.windows.report import describe_training


@dataclasses.dataclass(frozen=True)
class WindowTrainer(Trainer):
    """Bootstraps one `kind`. `rounds` may take the place of the kind's own number."""

    name: str
    kind: type[Kind]
    recipe: str
    rounds: int | None

    def fit(self, job: Job) -> SlidingModel:
        plan = self.kind.study_plan() if self.recipe == "study" else self.kind.plan
        plan = dataclasses.replace(plan, rounds=self.rounds or plan.rounds)
        return _run(self.kind(_prepare(job, plan)), name=self.name, recipe=self.recipe)


def _prepare(job: Job, plan: Plan) -> WindowJob:
    """Hold out some photos, and fit the plan's window to the boxes."""
    learning, held_out = hold_out(job.data, np.random.default_rng(job.seed))
    boxes = np.concatenate([sample.boxes for sample in job.data])
    plan = dataclasses.replace(plan, layout=fit_layout(plan.layout, boxes))
    cache = PixelCache()
    photos = as_photos([*learning, *job.negatives], cache)
    if not (plan.near_misses or any(photo.is_empty for photo in photos)):
        raise ValueError(
            "the study's recipe takes its negatives only from photos without people; pass some as negatives"
        )
    least_height = max(float(np.quantile(boxes[:, 3], 0.05)), plan.layout.box[3] / MAX_ENLARGEMENT + 1)
    return WindowJob(plan, photos, as_photos(held_out, cache), least_height, **vars(job))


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


def _run(kind: Kind, **info: str) -> SlidingModel:
    """Train, calibrate and report. `info` is added to the model's."""
    job, start = kind.job, perf_counter()
    # The order of a threaded BLAS's sums depends on the machine, and with it the model would too.
    with threadpool_limits(1, "blas"):
        bootstrapped = _bootstrap(kind)
        model = dataclasses.replace(kind.finish(bootstrapped), voting=job.plan.voting)
        min_height = min(MIN_HEIGHT, math.floor(job.least_height))
        model, detections = calibrate(
            model,
            job.held_out,
            min_height=min_height,
            ignore_credit=job.plan.ignore_credit,
            threads=job.threads,
            progress=job.progress,
        )
    facts = {
        "seed": job.seed,
        "images": len(job.photos),
        "objects": sum(len(photo.sample.boxes) for photo in job.photos),
        "min_height": min_height,
        "held_out": held_out_figures(Dataset([photo.sample for photo in job.held_out]), detections, model.aspect),
    }
    model = dataclasses.replace(model, info={**bootstrapped.info, **model.info, **info, **facts})
    job.say(describe_training(model, perf_counter() - start))
    return model
