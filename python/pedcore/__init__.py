"""Finds people in photos and video, fast, on an ordinary CPU."""

import os as _os
from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from pedcore import _core
from pedcore._core import __version__, instruction_set

if TYPE_CHECKING:
    from pedcore import cluster, clustering, evaluation, features, filters, io, opencv, study
    from pedcore._windows import Windows
    from pedcore.analytics.counting import Count
    from pedcore.analytics.visits import Visit
    from pedcore.api import blur, count, events, label
    from pedcore.detections import Detections
    from pedcore.detector import Detector, detect, windows
    from pedcore.evaluation import evaluate
    from pedcore.io.dataset import Dataset
    from pedcore.io.labels import load_dataset
    from pedcore.media.frame import Frame
    from pedcore.models import Model, load_model
    from pedcore.tracking import Tracker
    from pedcore.training import train

__all__ = [
    "Count",
    "Dataset",
    "Detections",
    "Detector",
    "Frame",
    "Model",
    "Tracker",
    "Visit",
    "Windows",
    "__version__",
    "blur",
    "cluster",
    "clustering",
    "count",
    "detect",
    "evaluate",
    "evaluation",
    "events",
    "features",
    "filters",
    "instruction_set",
    "io",
    "label",
    "load_dataset",
    "load_model",
    "opencv",
    "study",
    "train",
    "windows",
]

# Names load on first use, so that a program pays only for what it calls. The rest of `__all__` are modules.
_HOMES = {
    "Count": "analytics.counting",
    "Dataset": "io.dataset",
    "Detections": "detections",
    "Detector": "detector",
    "Frame": "media.frame",
    "Model": "models",
    "Tracker": "tracking",
    "Visit": "analytics.visits",
    "Windows": "_windows",
    "blur": "api",
    "count": "api",
    "detect": "detector",
    "evaluate": "evaluation",
    "events": "api",
    "label": "api",
    "load_dataset": "io.labels",
    "load_model": "models",
    "train": "training",
    "windows": "detector",
}

if not TYPE_CHECKING:  # A type checker would take every misspelt name for a lazy one.

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'pedcore' has no attribute {name!r}")
        module = _import_module(f"pedcore.{_HOMES.get(name, name)}")
        globals()[name] = getattr(module, name) if name in _HOMES else module
        return globals()[name]


def __dir__() -> list[str]:
    return __all__


if _cap := _os.environ.get("PEDCORE_SIMD", "").strip().lower():
    _core.cap_instruction_set(_cap)
