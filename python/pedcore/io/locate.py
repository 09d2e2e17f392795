"""Which sample of a data set each row of a results file belongs to."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcore._listing import natural_key
from pedcore.io.formats import image_ids
from pedcore.io.parsing.names import NameIndex, caseless_name, without_suffix
from pedcore.io.parsing.rows import BoxRows, Origins
from pedcore.io.sample import Sample

#: The position of a frame that a sequence's labels pass over.
UNLABELLED = -1


def _look_up(keys: Sequence[Any], find: Callable[[Any], int], origins: Origins) -> NDArray[np.int64]:
    """Apply `find` once to each distinct key, and blame its errors on the first row with that key."""
    positions = dict.fromkeys(keys, 0)
    for key in positions:
        try:
            positions[key] = find(key)
        except ValueError as error:
            raise origins.error(keys.index(key), str(error)) from None
    return np.fromiter(map(positions.__getitem__, keys), dtype=np.int64, count=len(keys))


def name_index(data: Sequence[Sample]) -> NameIndex:
    """Return the look-up that tells which sample a file means by a name."""
    return NameIndex([sample.name for sample in data], [sample.path for sample in data])


def name_finder(data: Sequence[Sample]) -> Callable[[str], int]:
    """Return a look-up by name, which refuses to give one image to two different files."""
    index = name_index(data)
    claimed: dict[int, str] = {}

    def find(name: str) -> int:
        position = index.find(name)
        other = claimed.setdefault(position, name)
        shorter, longer = sorted((f"/{caseless_name(name)}", f"/{caseless_name(other)}"), key=len)
        if not longer.endswith(shorter):
            raise ValueError(f"{other!r} and {name!r} cannot both be the data set's {data[position].name!r}")
        return position

    return find


def _id_finder(data: Sequence[Sample]) -> Callable[[int | str], int]:
    positions = {str(key): position for position, key in enumerate(image_ids(data))}
    by_name = name_finder(data)

    def find(key: int | str) -> int:
        if str(key) in positions:
            return positions[str(key)]
        if isinstance(key, str):
            return by_name(key)
        raise ValueError(f"the data set has no image with the id {key}")

    return find


def frame_finder(data: Sequence[Sample]) -> Callable[[str, int], int]:
    """Return a look-up by the name of a video and a 0-based frame. One that was not labelled gives `UNLABELLED`."""
    sequences: dict[str, dict[int, int]] = defaultdict(dict)
    for position, sample in enumerate(data):
        if sample.frame is not None and sequences[sample.sequence or ""].setdefault(sample.frame, position) != position:
            sequences.clear()
            break
    claimed: dict[str, str] = {}

    @functools.cache
    def frames_of(video: str) -> dict[int, int]:
        path = PurePosixPath(caseless_name(video))
        words = {*path.parts, path.stem}
        named = [name for name in sequences if caseless_name(name).rpartition("/")[2] in words]
        if len(fitting := list(sequences) if len(sequences) == 1 else named) != 1:
            known = ", ".join(list(sequences)[:10]) or "which have no names"
            raise ValueError(f"the data set has several sequences ({known}); name each one's results after it")
        if (other := claimed.setdefault(fitting[0], video)) != video:
            raise ValueError(f"the results of {other} and of {video} cannot both be about one sequence")
        return sequences[fitting[0]]

    return lambda video, frame: frames_of(video).get(frame, UNLABELLED)


def _by_number(rows: BoxRows, frames: list[int], data: Sequence[Sample]) -> NDArray[np.int64]:
    """Place MOT rows, which number the frames of a video, or photos in the order that ``pedcore detect`` meets them."""
    own = [sample.frame for sample in data]
    may_be_stills = all(sample.path for sample in data) and max(frames, default=0) < len(data)
    is_one = len({sample.sequence for sample in data}) == 1
    if None not in own and not (may_be_stills and is_one and set(frames) - set(own)):
        by_frame, name = frame_finder(data), "/".join(rows.origins.path.parts[-3:])
        return _look_up(frames, lambda frame: by_frame(name, frame), rows.origins)
    by_name = sorted(range(len(data)), key=lambda position: natural_key(data[position].name))

    def find(frame: int) -> int:
        if frame >= len(data):
            raise ValueError(f"the data set has no frame {frame + 1}")
        return by_name[frame]

    return _look_up(frames, find, rows.origins)


def locate(rows: BoxRows, data: Sequence[Sample]) -> NDArray[np.int64]:
    """Return the position in `data` of each row's image, or `UNLABELLED`. A row of any other image is an error."""
    if rows.frames is not None and rows.names is None:
        return _by_number(rows, rows.frames.tolist(), data)
    if rows.names is None:
        return _look_up(rows.image_ids or [], _id_finder(data), rows.origins)
    by_name = name_finder(data)
    if rows.frames is None or all(sample.frame is None for sample in data):
        return _look_up(rows.names, by_name, rows.origins)
    by_frame, own_names = frame_finder(data), {sample.name for sample in data}

    def find(key: tuple[str, int]) -> int:
        name, frame = key
        is_picture = frame < 0 or name in own_names or without_suffix(name) != name
        return by_name(name) if is_picture else by_frame(name, frame)

    return _look_up(list(zip(rows.names, rows.frames.tolist(), strict=True)), find, rows.origins)
