"""Models, their file format, and the ones that ship with pedcore."""

from __future__ import annotations

import os
import pkgutil
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pedcore.models.base import Model
from pedcore.models.file import Stored, read_stored

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pedcore.opencv import HOGDescriptor

__all__ = ["SHIPPED", "Model", "ModelLike", "load_model"]

ModelLike: TypeAlias = "str | os.PathLike[str] | Model | HOGDescriptor | NDArray[Any]"

SHIPPED = ("default", "cascade", "opencv-hog", "hog-svm", "pls-qda", "orf-pls", "orf-svm")

# The class whose `from_stored` builds each kind. Only the one in use is imported.
_KINDS = dict.fromkeys(("cascade", "hog-svm", "pls-qda", "orf-pls", "orf-svm"), "pedcore.models.windows:WindowModel")
_KINDS["network"] = "pedcore.models.network:NetworkModel"


def load_model(model: ModelLike = "default") -> Model:
    """Return a shipped model by its name, or the model in a file. Shipped models load only once.

    OpenCV's detectors load too: as a file, as a `HOGDescriptor`, or as bare weights in an array, ``.npy`` or text.
    """
    if isinstance(model, Model):
        return model
    if isinstance(model, str) and model in SHIPPED:
        return _shipped(model)
    from pedcore.models import opencv

    if isinstance(model, np.ndarray | list | tuple) or hasattr(model, "svmDetector"):
        return opencv.to_model(model)
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"model is of type {type(model).__name__}; pass a name, a path or a pedcore.Model")
    if not Path(model).exists():
        raise FileNotFoundError(f"model is {os.fspath(model)!r}; pass an existing file, or one of {', '.join(SHIPPED)}")
    return opencv.read_detector(model) if opencv.is_detector_file(model) else read_stored(model, _build)


def _build(stored: Stored) -> Model:
    if (kind := stored.header["kind"]) not in _KINDS:
        raise ValueError(f"the model's kind is {kind!r}; this version knows {', '.join(_KINDS)}")
    model: Model = pkgutil.resolve_name(_KINDS[kind]).from_stored(stored)
    return model


@cache
def _shipped(name: str) -> Model:
    model = read_stored(Path(__file__).parent / "shipped" / f"{name}.npz", _build)
    model.info["name"] = name  # type: ignore[index]  # In place of its kind; nobody else holds the model yet.
    return model
