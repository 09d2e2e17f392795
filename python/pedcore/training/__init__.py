"""Training: the front door, and what the trainers of the network and of the window models share."""

from __future__ import annotations

import os
import pkgutil
from typing import TYPE_CHECKING, Any

from pedcore._checks import number, thread_count, whole_number

if TYPE_CHECKING:
    from pedcore.io.dataset import Dataset
    from pedcore.models import Model, ModelLike
    from pedcore.training.job import Trainer
    from pedcore.training.photos import NegativesLike

__all__ = ["KINDS", "RECIPES", "train"]

# Where the `Kind` of each window model is. Only the one in use is imported.
_WINDOW_KINDS = {
    "cascade": "pedcore.training.windows.cascade:Cascade",
    "hog-svm": "pedcore.training.windows.discriminants:HogSvm",
    "pls-qda": "pedcore.training.windows.discriminants:PlsQda",
    "orf-pls": "pedcore.training.windows.forests:PlsForest",
    "orf-svm": "pedcore.training.windows.forests:SvmForest",
}
KINDS = ("network", *_WINDOW_KINDS)
RECIPES = ("best", "study")
MOST_ROUNDS = 20
MINUTES = 4.0


def train(
    data: Dataset | str | os.PathLike[str] | None = None,
    *,
    kind: str | None = None,
    negatives: NegativesLike = None,
    ignore: str | os.PathLike[str] | None = None,
    start: ModelLike | None = "default",
    minutes: float | None = None,
    min_height: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    picture: str | os.PathLike[str] | None = None,
    estimator: Any = None,
    recipe: str = "best",
    rounds: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = True,
) -> Model:
    """Train a detector on labelled images, and calibrate and score it on some that are held out.

    Ctrl-C ends the training of a network early, and the best model so far is returned.

    Parameters
    ----------
    data : Dataset or path, optional
        Anything that `load_dataset` reads. A network can be fine-tuned on `negatives` alone.
    kind : str
        "network" (the default, which needs PyTorch), or one of the window kinds "cascade", "hog-svm", "pls-qda",
        "orf-pls" and "orf-svm". `estimator`, `recipe="study"` and `rounds` imply a window kind.
    negatives : path, or list of paths or images, optional
        Folders, photos or videos without the object. The background of `data` is used too.
    ignore : path, optional
        A file of boxes around objects that the labels leave out, so that they are not learned as background.
    start : str, path, Model or None
        The network to fine-tune. With None or "none" it starts from random weights.
    minutes : float, optional
        The time that a network may take; 4 by default. Fine-tuning on few pictures ends sooner.
    min_height : float, optional
        The option of `Detector` that the network will be used with, which sets the zoom.
    checkpoint, picture : path, optional
        Where to keep the best network so far, and where to draw the new one beside the old. Both replace a file.
    estimator : scikit-learn classifier, optional
        Fitted on HOG in place of a `kind`; the one given is not changed. A linear one runs in the core. Any other is
        called in batches, and its model cannot be saved.
    recipe : "best" or "study"
        "study" is the filtering study's plain bootstrapping on person-free photos, with no jitter, near misses or
        box voting.
    rounds : int, optional
        The number of fits, each but the first after a search for hard negatives. The kind's own by default.
    seed : int
        The same data and seed give the same window model, whatever `threads` is. A network depends on the clock too.
    threads : int, optional
        By default PEDCORE_THREADS, or else the cores that this process may use.
    progress : bool
        Whether to print progress and the final report on standard error. Its figures are also in the model's `info`.
    """
    from pedcore.evaluation.run import as_dataset
    from pedcore.io.dataset import Dataset
    from pedcore.training.job import Job
    from pedcore.training.photos import negative_samples, peopled_images

    seed, threads = whole_number("seed", seed, 0, 2**63), thread_count(threads)
    own = {"minutes": minutes, "min_height": min_height, "checkpoint": checkpoint, "picture": picture}
    given = [name for name, value in own.items() if value is not None]
    if start != "default":
        given.append("start")
    name = chosen_kind(kind, recipe, rounds, estimator)
    trainer: Trainer
    if name == "network":
        from pedcore.training.network.trainer import NetworkTrainer

        seconds = 60 * number("minutes", MINUTES if minutes is None else minutes, 0.001)
        trainer = NetworkTrainer(start, seconds, min_height, checkpoint, picture)
    elif given:
        raise ValueError(f"{given[0]} is for the network, and the kind is {name}; leave one of them out")
    else:
        trainer = _window_trainer(name, recipe, rounds, estimator)

    if data is not None:
        data = as_dataset(data) if ignore is None else as_dataset(data).with_ignore(ignore)
        peopled_images(data)
    elif ignore is not None or not trainer.needs_no_labels:
        raise ValueError("there is no data set; pass one, as only fine-tuning a network can do with negatives alone")
    empty = negative_samples(negatives)
    if not (data or empty):
        raise ValueError("there is nothing to learn from; pass a data set, negatives, or both")
    return trainer.fit(Job(data=data or Dataset([]), negatives=empty, seed=seed, threads=threads, progress=progress))


def chosen_kind(kind: str | None, recipe: str, rounds: int | None, estimator: Any = None) -> str:
    """Return the kind that `train` makes with these options, or the name of the estimator's class."""
    if recipe not in RECIPES:
        raise ValueError(f"recipe is {recipe!r}; pass {' or '.join(map(repr, RECIPES))}")
    if estimator is not None:
        if kind is not None:
            raise ValueError(f"kind is {kind!r}, and an estimator takes the place of a kind; pass only one of them")
        return type(estimator).__name__
    if kind is not None and kind not in KINDS:
        raise ValueError(f"kind is {kind!r}; pass one of {', '.join(KINDS)}, or a classifier as estimator")
    if recipe != "study" and rounds is None:
        return kind or "network"
    if kind == "network":
        raise ValueError("rounds and the study's recipe are for window kinds; the network takes minutes")
    return kind or ("hog-svm" if recipe == "study" else "cascade")


def _window_trainer(name: str, recipe: str, rounds: int | None, estimator: Any) -> Trainer:
    from pedcore.training.windows import WindowTrainer

    rounds = None if rounds is None else whole_number("rounds", rounds, 1, MOST_ROUNDS)
    if estimator is None:
        return WindowTrainer(name, pkgutil.resolve_name(_WINDOW_KINDS[name]), recipe, rounds)
    from pedcore.training.windows.estimator import kind_of_estimator

    return WindowTrainer(name, kind_of_estimator(estimator), recipe, rounds)
