"""For each kind of model, how its arrays become a scorer in the core."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pedcore import _core

if TYPE_CHECKING:
    from pedcore.models.base import Model


def _hog(model: Model) -> _core.Hog:
    return _core.Hog(model.layout.window, **model.features)


def _linear(model: Model) -> _core.Scorer:
    return _core.LinearScorer(_hog(model), model.arrays["weights"], model.arrays["bias"].item())


def _cascade(model: Model) -> _core.Scorer:
    arrays: dict[str, Any] = {name: values for name, values in model.arrays.items() if name != "support"}
    return _core.CascadeScorer(_core.Channels(model.layout.window), **arrays)


def _quadratic(model: Model) -> _core.Scorer:
    form = {name: model.arrays[name] for name in ("projections", "offsets", "squares", "slopes")}
    return _core.QuadraticScorer(_hog(model), constant=model.arrays["constant"].item(), **form)


def _forest(model: Model) -> _core.Scorer:
    names = "roots", "children", "thresholds", "runs", "weights", "leaves"
    return _core.ForestScorer(_hog(model), *(model.arrays[name] for name in names))


KINDS: dict[str, Callable[[Model], _core.Scorer]] = {
    "cascade": _cascade,
    "hog-svm": _linear,
    "pls-qda": _quadratic,
    "orf-pls": _forest,
    "orf-svm": _forest,
}


def build_scorer(model: Model) -> _core.Scorer:
    """Hand the arrays of `model` to the core."""
    if model.kind not in KINDS:
        raise ValueError(f"the model's kind is {model.kind!r}; this version knows {', '.join(KINDS)}")
    return KINDS[model.kind](model)
