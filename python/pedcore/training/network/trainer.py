"""A run of the network's training, from holding pictures out to the report, within a budget of time."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray

try:
    import torch
except ImportError as error:
    raise ImportError(
        f'training the network needs PyTorch ({error}). Install the extra with: pip install ".[train]". '
        'A cascade needs no PyTorch: pass --kind cascade, or kind="cascade" in Python'
    ) from error

from pedcore._atomic import check_suffix, check_writable
from pedcore.detector import Detector
from pedcore.evaluation.contact_sheet import SHEET_SUFFIXES
from pedcore.io.dataset import Dataset
from pedcore.io.sample import Sample
from pedcore.models import ModelLike, load_model
from pedcore.models.network import NetworkModel
from pedcore.training.job import Job, Trainer
from pedcore.training.network import report
from pedcore.training.network.module import Device, best_device
from pedcore.training.network.pool import PhotoPool, levels_of
from pedcore.training.network.student import FROM_LABELS, FROM_NEGATIVES, FROM_RANDOM, Recipe, Student
from pedcore.training.network.validator import Validation, Validator, compare, hold_out_ends

_CHECKPOINT_SECONDS = 20.0
_GATE_SHARE = 0.04  # of the time, half of it for the pictures and half for the fit
_PRIOR_PEOPLE = 50  # held-out people, that the starting model's calibration counts for
_GPU_BATCHES = 8  # from random weights, a step on a GPU takes the samples of so many on the CPU
_SMALL, _LEAST = 35, 5  # lengths of a typical person in pixels: at the finest level, and in the picture


class NetworkTrainer(Trainer):
    """Fine-tunes `start`, or learns the default model's graph from random weights. `train` has the options."""

    def __init__(
        self,
        start: ModelLike | None,
        seconds: float,
        min_height: float | None,
        checkpoint: str | os.PathLike[str] | None,
        picture: str | os.PathLike[str] | None,
    ) -> None:
        self._tuning = self.needs_no_labels = start not in (None, "none")
        model = load_model(start if start is not None and self._tuning else "default")
        if not isinstance(model, NetworkModel):
            raise ValueError(f"start is a {model.kind} model; pass a network, as no other kind can be fine-tuned")
        if picture is not None:
            check_suffix(picture, SHEET_SUFFIXES)
        for path in filter(None, (checkpoint, picture)):
            check_writable(path)
        self._old = model
        self._name = Path(start).name if self._tuning and isinstance(start, str | os.PathLike) else model.name
        self._detector = Detector(model, min_height=model.info.get("min_height") if min_height is None else min_height)
        self._seconds, self._checkpoint, self._picture = seconds, checkpoint, picture

    def fit(self, job: Job) -> NetworkModel:
        began, device = monotonic(), best_device()
        samples = dataclasses.replace(job.data, samples=[*job.data, *job.negatives])
        held = hold_out_ends(samples, job.random("held out"))
        learning = samples[~held]
        detector, longest = _fit_search(self._detector.replace(threads=job.threads), learning)
        pool = PhotoPool(learning, detector, job.random("photos"))
        validator = Validator(samples[held] if held.any() else samples, detector)
        tried = monotonic()
        old = validator.validate(self._old)
        # Calibrating and validating the new model will take as long each.
        closing = 2 * (monotonic() - tried) + _GATE_SHARE * self._seconds
        facts = {
            "start": self._name if self._tuning else None,
            "seed": job.seed,
            "images": len(learning),
            "objects": learning.people,
            "min_height": detector.min_height,
            "is_held_out": bool(held.any()),
        }
        # Pictures that are slow to read take no more than half of the time from learning.
        deadline = max(began + self._seconds - closing, monotonic() + self._seconds / 2)
        recipe = self._recipe(learning, longest, device)
        job.say(f"Learning from {len(learning):,} pictures on {device}. Ctrl-C keeps the best model so far.")
        with _own_torch(job):
            student = Student(self._old, recipe, pool, device, deadline, job.random("samples"))
            new = self._learn(job, student, recipe.steps, validator, deadline)
        info: dict[str, Any] = {**facts, **new.model.info, "held_out": new.figures}
        people = np.array([len(sample.boxes) for sample in validator.data])
        info["comparison"] = {"name": self._name, **old.figures, **compare(old, new, people)}
        job.say(report.describe(info, monotonic() - began, str(device)))
        if self._picture is not None:
            report.draw_both(validator, old, new, info, self._picture)
        return dataclasses.replace(new.model, info=info)

    def _recipe(self, learning: Dataset, longest: float, device: Device) -> Recipe:
        if not self._tuning:
            recipe = FROM_RANDOM
            batches = 1 if device.place.type == "cpu" else _GPU_BATCHES
            return dataclasses.replace(recipe, pixels=batches * recipe.pixels)
        recipe = FROM_LABELS if learning.people else FROM_NEGATIVES
        side = min(max(64 * math.ceil(1.2 * longest / 64), recipe.cropping.side), 448)
        steps = recipe.steps + recipe.steps_per_photo * len(learning)
        return dataclasses.replace(recipe, cropping=dataclasses.replace(recipe.cropping, side=side), steps=steps)

    def _learn(
        self, job: Job, student: Student, most_steps: float, validator: Validator, deadline: float
    ) -> Validation:
        """Return the validation of the last model, or after Ctrl-C that of the best so far."""

        def with_gates(model: NetworkModel) -> NetworkModel:
            return student.with_gates(model, monotonic() + _GATE_SHARE * self._seconds / 2)

        def keep(model: NetworkModel, rival: Validation | None = None) -> Validation:
            model = dataclasses.replace(model, info={"steps": student.steps})
            result = validator.calibrate(model, _PRIOR_PEOPLE if self._tuning else 0)
            if rival is not None and rival.costs.sum() < result.costs.sum():
                return rival
            if self._checkpoint is not None:
                result.model.save(self._checkpoint)
            return result

        began, best = monotonic(), None
        due = began + _CHECKPOINT_SECONDS

        def progress() -> float:
            by_time = (monotonic() - began) / max(deadline - began, 1e-3)
            # The clock decides only where it is well ahead, so that a slow first step changes nothing.
            return max(student.steps / most_steps, 1 - (1 - by_time) / 0.95) if student.steps else 0.0

        try:
            for percent in job.track(range(1, 101), "learning", unit="%"):
                while (done := progress()) < percent / 100:
                    student.step(done)
                    if (now := monotonic()) > due:
                        best = keep(student.model(), best)
                        due = now + max(_CHECKPOINT_SECONDS, 20 * (monotonic() - now))
            return keep(with_gates(student.model()))
        except KeyboardInterrupt:
            if not student.steps:
                raise
            job.say("Interrupted; keeping the best model so far.")
            model = with_gates(keep(student.model(), best).model)
            return validator.validate(dataclasses.replace(model, info={**model.info, "interrupted": True}))


def _fit_search(detector: Detector, samples: Sequence[Sample]) -> tuple[Detector, float]:
    """Give the detector a `min_height` if most people are too small without. Also return a large one's zoomed side."""
    peopled = [sample for sample in samples if len(sample.boxes)]
    if not (some := peopled[:: len(peopled) // 100 + 1]):
        return detector, 0.0

    def lengths_at(level: int, detector: Detector) -> NDArray[np.float64]:
        zooms = [levels_of(detector, sample.size)[level].zoom for sample in some]
        return np.concatenate(
            [sample.boxes[:, 2:].max(axis=1) * zoom for sample, zoom in zip(some, zooms, strict=True)]
        )

    lengths = np.concatenate([sample.boxes[:, 2:].max(axis=1) for sample in some])
    if np.median(lengths) < _LEAST:
        raise ValueError(f"most boxes are under {_LEAST} pixels long; check that the labels are in pixels")
    if not any((sample.boxes[:, :2] < sample.size).all(axis=1).any() for sample in some):
        raise ValueError("every box lies outside its image; check that the labels belong to these images")
    if detector.min_height is None and np.median(lengths_at(-1, detector)) < _SMALL:
        heights = np.concatenate([sample.boxes[:, 3] for sample in some])
        detector = detector.replace(min_height=max(math.floor(np.quantile(heights, 0.25)), _LEAST))
    return detector, float(np.quantile(lengths_at(0, detector), 0.9))


@contextmanager
def _own_torch(job: Job) -> Iterator[None]:
    """Give PyTorch the job's seed and threads, and the caller's back afterwards."""
    threads = torch.get_num_threads()
    torch.set_num_threads(job.threads)
    try:
        with torch.random.fork_rng([]), torch.enable_grad():
            torch.default_generator.manual_seed(int(job.random("torch").integers(2**63)))
            yield
    finally:
        torch.set_num_threads(threads)
