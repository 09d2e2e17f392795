"""Training: samples, mining and calibration for every kind of model, and a module that fits each kind."""

from __future__ import annotations

import os
import pkgutil
from typing import TYPE_CHECKING, Any

from pedcore._checks import thread_count, whole_number

if TYPE_CHECKING:
    from pedcore.datasets.dataset import Dataset
    from pedcore.models import Model
    from pedcore.training.photos import NegativesLike

__all__ = ["KINDS", "RECIPES", "train"]

#: Where the `Kind` of each name is. Only the one in use is imported.
KINDS = {
    "cascade": "pedcore.training.windows.cascade:Cascade",
    "hog-svm": "pedcore.training.windows.svm:HogSvm",
    "pls-qda": "pedcore.training.windows.pls_qda:PlsQda",
    "orf-pls": "pedcore.training.windows.forests:PlsForest",
    "orf-svm": "pedcore.training.windows.forests:SvmForest",
}
_DEFAULT_KINDS = {"best": "cascade", "study": "hog-svm"}
RECIPES = tuple(_DEFAULT_KINDS)
MOST_ROUNDS = 20


def train(
    data: Dataset | str | os.PathLike[str],
    *,
    kind: str | None = None,
    negatives: NegativesLike = None,
    ignore: str | os.PathLike[str] | None = None,
    estimator: Any = None,
    recipe: str = "best",
    rounds: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = True,
) -> Model:
    """Train a detector on labelled images, and calibrate its scores on some that are held out.

    Parameters
    ----------
    data : Dataset or path
        Anything that `load_dataset` reads. The window takes the shape of the boxes, which need not be people.
    kind : str
        "cascade" (the default), "hog-svm" (the default of the study's recipe), "pls-qda", "orf-pls" or "orf-svm".
    negatives : path, or list of paths or images, optional
        Folders, photos or videos without the object. The background of `data` is used too.
    ignore : path, optional
        A file of boxes around objects that the labels leave out, so that they are not learned as background.
    estimator : scikit-learn classifier, optional
        Fitted on HOG in place of a `kind`; the one given is not changed. A linear one runs in the core. Any other is
        called in batches, and its model cannot be saved.
    recipe : "best" or "study"
        "study" is the filtering study's plain bootstrapping on person-free photos, with no jitter, near misses or
        box voting.
    rounds : int, optional
        The number of fits, each but the first after a search for hard negatives. The kind's own by default.
    seed : int
        The same data and seed give the same model, whatever `threads` is.
    threads : int, optional
        By default PEDCORE_THREADS, or else the cores that this process may use.
    progress : bool
        Whether to print progress and the final report on standard error. Its figures are also in the model's `info`.
    """
    from pedcore.evaluation.run import as_dataset
    from pedcore.training.job import Job
    from pedcore.training.photos import negative_samples
    from pedcore.training.windows import WindowTrainer

    if recipe not in RECIPES:
        raise ValueError(f"recipe is {recipe!r}; pass {' or '.join(map(repr, RECIPES))}")
    if estimator is not None:
        from pedcore.training.windows.estimator import kind_of_estimator

        if kind is not None:
            raise ValueError(f"kind is {kind!r}, and an estimator takes the place of a kind; pass only one of them")
        name, kind_type = type(estimator).__name__, kind_of_estimator(estimator)
    else:
        name = _DEFAULT_KINDS[recipe] if kind is None else kind
        if not isinstance(name, str) or name not in KINDS:
            raise ValueError(f"kind is {name!r}; pass one of {', '.join(KINDS)}, or a classifier as estimator")
        kind_type = pkgutil.resolve_name(KINDS[name])
    rounds = None if rounds is None else whole_number("rounds", rounds, 1, MOST_ROUNDS)
    seed, threads = whole_number("seed", seed, 0, 2**63), thread_count(threads)
    data = as_dataset(data) if ignore is None else as_dataset(data).with_ignore(ignore)
    job = Job(data=data, negatives=negative_samples(negatives), seed=seed, threads=threads, progress=progress)
    return WindowTrainer(name, kind_type, recipe, rounds).fit(job)
