"""The model file: an ``.npz`` of plain arrays, one of which is the metadata as JSON. It holds no pickles."""

from __future__ import annotations

import dataclasses
import io
import json
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from pedcore.grid import Layout
from pedcore.models.base import Model

FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20  # of all arrays together, unpacked
_FIELDS: dict[str, Any] = {
    "kind": str,
    "layout": dict,
    "features": dict,
    "calibration": list,
    "floor": int | float,
    "voting": bool,
    "info": dict,
}


class _Refused(Exception):
    """A file that may be sound, but that this version does not read."""


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Save `model` at exactly `path`, or leave what is there as it was."""
    from pedcore._atomic import write_atomically

    _ = model.scorer  # What could not be loaded again must not replace a sound file.
    metadata = {name: getattr(model, name) for name in _FIELDS} | {"layout": dataclasses.asdict(model.layout)}
    members: dict[str, Any] = {"metadata": json.dumps(metadata | {"format_version": FORMAT_VERSION}), **model.arrays}
    content = io.BytesIO()
    np.savez_compressed(content, **members)
    write_atomically(path, content.getvalue())


def read_model(path: str | os.PathLike[str]) -> Model:
    """Load and check a model.

    Raises
    ------
    ValueError
        If the file is damaged, is no model, or comes from a later version. The message names it.
    """
    with Path(path).open("rb") as file:
        try:
            return _read(file)
        except _Refused as error:
            raise ValueError(f"{path}: {error}") from None
        except Exception as error:  # Damage surfaces from zipfile, zlib, NumPy and the core as almost any type.
            reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
            raise ValueError(f"{path} is damaged, or is not a pedcore model: {reason}") from error


def _read(file: IO[bytes]) -> Model:
    with zipfile.ZipFile(file) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        if sum(member.file_size for member in members.values()) > MAX_BYTES:
            raise _Refused(f"its arrays pass the limit of {MAX_BYTES // 2**20} MB for a model")
        metadata = json.loads(_read_array(archive, members.pop("metadata")).item())
        version = metadata["format_version"]
        if type(version) is not int or version < 1:
            raise ValueError(f"its format version is {version!r}")
        if version > FORMAT_VERSION:
            raise _Refused(
                f"it was saved by a later version of pedcore, in format {version}, and this one reads format "
                f"{FORMAT_VERSION}; upgrade with: pip install --upgrade pedcore"
            )
        arrays = {name: _read_array(archive, member) for name, member in members.items()}
    for name, expected in _FIELDS.items():
        if not isinstance(metadata[name], expected):
            raise ValueError(f"its {name} is of type {type(metadata[name]).__name__}")
    for name, values in arrays.items():
        if values.dtype.kind not in "iuf":
            raise ValueError(f"its array {name!r} holds {values.dtype}")
    fields: dict[str, Any] = {name: metadata[name] for name in _FIELDS} | {"layout": Layout(**metadata["layout"])}
    model = Model(arrays=arrays, **fields)
    _ = model.scorer, model.support  # The core checks every size and index.
    return model


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    with archive.open(member) as stream:
        content = stream.read(member.file_size)  # Reading it whole verifies its checksum.
    return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))
