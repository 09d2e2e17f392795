"""What every trainer is given, and what it gives back."""

from __future__ import annotations

import dataclasses
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pedcore import _progress
from pedcore.io.dataset import Dataset
from pedcore.io.sample import Sample
from pedcore.models import Model


@dataclasses.dataclass(frozen=True, kw_only=True)
class Job:
    """One run of training: the labelled pictures, and further ones without the object. Either may be empty."""

    data: Dataset = dataclasses.field(default_factory=lambda: Dataset([]))
    negatives: Sequence[Sample] = ()
    seed: int = 0
    threads: int = 1
    progress: bool = False

    def random(self, purpose: str, *numbers: int) -> np.random.Generator:
        """Return a generator that depends only on the seed and the arguments."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode()), *numbers])

    def track(self, items: Sequence[Any], description: str, unit: str = "image") -> Iterator[Any]:
        """Yield `items`, with progress on standard error if it is wanted."""
        return _progress.progress(items, description, unit=unit, show=self.progress)

    def say(self, message: str) -> None:
        """Print a line on standard error if progress is wanted."""
        if self.progress:
            _progress.note(message)


class Trainer(ABC):
    """Makes the models of one family."""

    needs_no_labels = False  # whether negatives alone will do

    @abstractmethod
    def fit(self, job: Job) -> Model:
        """Return a calibrated model, with the figures of its report in its `info`."""
