"""Which sample of a data set each row of a results file belongs to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pedcore.parsing.names import caseless_name
from pedcore.parsing.rows import BoxRows, Places
from pedcore.results.names import frame_numbers, image_ids

if TYPE_CHECKING:
    from pedcore.datasets.dataset import Dataset


def _look_up(keys: Sequence[Any], find: Callable[[Any], int], places: Places) -> NDArray[np.int64]:
    """Apply `find` once to each distinct key, and blame its errors on the first row with that key."""
    positions = dict.fromkeys(keys, 0)
    for key in positions:
        try:
            positions[key] = find(key)
        except ValueError as error:
            raise places.error(keys.index(key), str(error)) from None
    return np.fromiter(map(positions.__getitem__, keys), dtype=np.int64, count=len(keys))


def name_finder(data: Dataset) -> Callable[[str], int]:
    """Return a look-up by name, which refuses to give one image to two different files."""
    index = data.name_index()
    claimed: dict[int, str] = {}

    def find(name: str) -> int:
        position = index.find(name)
        other = claimed.setdefault(position, name)
        shorter, longer = sorted((f"/{caseless_name(name)}", f"/{caseless_name(other)}"), key=len)
        if not longer.endswith(shorter):
            raise ValueError(f"{other!r} and {name!r} cannot both be the data set's {data[position].name!r}")
        return position

    return find


def _id_finder(data: Dataset) -> Callable[[int | str], int]:
    positions = {str(key): position for position, key in enumerate(image_ids(data))}
    by_name = name_finder(data)

    def find(key: int | str) -> int:
        if str(key) in positions:
            return positions[str(key)]
        if isinstance(key, str):
            return by_name(key)
        raise ValueError(f"the data set has no image with the id {key}")

    return find


def _frame_finder(data: Dataset, first: int) -> Callable[[int], int]:
    frames = frame_numbers(data)
    positions = {frame: position for position, frame in enumerate(frames)}

    def find(frame: int) -> int:
        if len(positions) != len(frames):
            raise ValueError("the data set has several sequences, so a frame number is ambiguous; load one of them")
        if frame not in positions:
            raise ValueError(f"the data set has no frame {frame + first}")
        return positions[frame]

    return find


def locate(rows: BoxRows, data: Dataset) -> NDArray[np.int64]:
    """Return the position in `data` of each row's image. A row of any other image is an error."""
    from pedcore.images.files import IMAGE_SUFFIXES

    if rows.frames is not None and rows.names is None:
        return _look_up(rows.frames.tolist(), _frame_finder(data, first=1), rows.places)
    if rows.names is None:
        return _look_up(rows.image_ids or [], _id_finder(data), rows.places)
    by_name = name_finder(data)
    if rows.frames is None:
        return _look_up(rows.names, by_name, rows.places)

    by_frame = _frame_finder(data, first=0)
    in_sequence = any(sample.frame is not None for sample in data)
    videos: set[str] = set()

    def find(key: tuple[str, int]) -> int:
        name, frame = key
        if frame < 0 or not in_sequence or PurePosixPath(name).suffix.lower() in IMAGE_SUFFIXES:
            return by_name(name)
        videos.add(name)
        if len(videos) > 1:
            raise ValueError(f"the data set is one sequence, but the results are of {' and '.join(sorted(videos))}")
        return by_frame(frame)

    return _look_up(list(zip(rows.names, rows.frames.tolist(), strict=True)), find, rows.places)
