"""The model file: an ``.npz`` of plain arrays, one of which is the metadata as JSON. It holds no pickles."""

from __future__ import annotations

import dataclasses
import json
import os

import numpy as np

from pedcore._scan import Layout
from pedcore.models.model import Model

FORMAT_VERSION = 1


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Save `model` at exactly `path`."""
    metadata = dataclasses.asdict(model) | {"format_version": FORMAT_VERSION}
    del metadata["arrays"]
    with open(path, "wb") as file:  # noqa: PTH123
        np.savez_compressed(file, allow_pickle=False, metadata=json.dumps(metadata), **model.arrays)


def read_model(path: str | os.PathLike[str]) -> Model:
    """Load a model."""
    with np.load(path) as file:
        arrays = dict(file)
    metadata = json.loads(arrays.pop("metadata").item())
    del metadata["format_version"]
    return Model(arrays=arrays, **metadata | {"layout": Layout(**metadata["layout"])})
