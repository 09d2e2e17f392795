"""The model file: an ``.npz`` of plain arrays, one of which is the metadata as JSON. It holds no pickles."""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pedcore._atomic import write_atomically

T = TypeVar("T")

FORMAT_VERSION = 3
MAX_BYTES = 256 * 2**20  # of all arrays together, unpacked
_HEADER: dict[str, Any] = {"kind": str, "calibration": list, "floor": int | float, "info": dict}


class Stored(NamedTuple):
    """What a file holds: the fields of every `Model`, and the settings and arrays that belong to its kind."""

    header: dict[str, Any]
    settings: dict[str, Any]
    arrays: Mapping[str, NDArray[Any]]


class _Refused(Exception):
    """A file that may be sound, but that this version does not read."""


def write_stored(stored: Stored, path: str | os.PathLike[str]) -> None:
    """Save at exactly `path`, or leave what is there as it was."""
    metadata = {"format_version": FORMAT_VERSION, **stored.header, "settings": stored.settings}
    members: dict[str, Any] = {"metadata": json.dumps(metadata), **stored.arrays}
    content = io.BytesIO()
    np.savez(content, **members)  # Weights hardly compress, and unpacking them would double the time to load.
    write_atomically(path, content.getvalue())


def read_stored(path: str | os.PathLike[str], build: Callable[[Stored], T]) -> T:
    """Load a file of any format up to this one, and return what `build` makes of it.

    Raises
    ------
    ValueError
        If the file is damaged, is no model, or comes from a later version. The message names it.
    """
    with Path(path).open("rb") as file:
        try:
            return build(_read(file))
        except _Refused as error:
            raise ValueError(f"{path}: {error}") from None
        except Exception as error:  # Damage surfaces from zipfile, zlib, NumPy and the core as almost any type.
            reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
            raise ValueError(f"{path} is damaged, or is not a pedcore model: {reason}") from error


def _read(file: IO[bytes]) -> Stored:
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
                f"it was saved by a later version of pedcore, in format {version}, and this one reads up to format "
                f"{FORMAT_VERSION}; upgrade pedcore"
            )
        arrays = {name: _read_array(archive, member) for name, member in members.items()}
    for name, values in arrays.items():
        if values.dtype.kind not in "iuf":
            raise ValueError(f"its array {name!r} holds {values.dtype}")
    if version == 1:
        _migrate_from_1(metadata, arrays)
    for name, expected in (_HEADER | {"settings": dict}).items():
        if not isinstance(metadata[name], expected):
            raise ValueError(f"its {name} is of type {type(metadata[name]).__name__}")
    if version <= 2 and metadata["kind"] == "network":
        _migrate_network_from_2(metadata["settings"])
    return Stored({name: metadata[name] for name in _HEADER}, metadata["settings"], arrays)


def _migrate_from_1(metadata: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
    """Format 1 knew only window models, and left a cascade's floor for "overlap" to the detector."""
    settings = metadata["settings"] = {name: metadata[name] for name in ("layout", "features", "voting")}
    if "support" in arrays:
        settings["support"] = arrays.pop("support").item()
    if metadata["kind"] == "cascade":
        settings["overlap_floor"] = 0.4


def _migrate_network_from_2(settings: dict[str, Any]) -> None:
    """Format 2 had another name for gates, and left these settings to the code. It searched at one zoom."""
    settings["gates"] = settings.pop("glances")
    settings["search"] = {
        "least_height": 40,
        "zooms": [1],
        "handover": 340,
        "loose": 400,
        "shrink": 3,
        "trigger_logit": -8,
        "roi_context": None,
        "tolerance": 2,
    }
    settings["clusterings"] = {
        "nms": {"overlap": 0.6, "measure": "union", "agreement": 0.7},
        "overlap": {"eps": 0.12, "min_size": 1, "weighted": True, "keep_nested": True, "floor": 0.001},
        "meanshift": {"across": 0.04, "down": 0.04, "scale": 1.12, "floor": 0.001},
    }


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    with archive.open(member) as stream:
        content = stream.read(member.file_size)  # Reading it whole verifies its checksum.
    return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))
