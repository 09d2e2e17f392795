"""The frame of a video that a file's name stands for."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from pedcore.io.parsing.names import normal_name, uploaded_name, without_suffix

_COUNTED_FROM_ZERO = re.compile(r"(?:(.*)_)?frame_([0-9]{6,9})")
_NUMBERED = re.compile(r"(.*?)[ _.-]?([0-9]{1,9})")


def frame_name(video: str, frame: int) -> str:
    """Name a 0-based frame as CVAT does, after the name of its video if there is one."""
    return f"{video}{'_' * bool(video)}frame_{frame:06d}"


def _parse(pattern: re.Pattern[str], name: str) -> tuple[str, int] | None:
    folder, file = posixpath.split(without_suffix(normal_name(name)))
    match = pattern.fullmatch(uploaded_name(file))
    return (posixpath.join(folder, match[1] or ""), int(match[2])) if match else None


def named_frame(name: str) -> tuple[str, int] | None:
    """Undo `frame_name`, and keep any folder in front of the video's name. Any other name gives None."""
    return _parse(_COUNTED_FROM_ZERO, name) if "frame_" in name else None


def numbered_frames(names: Sequence[str]) -> list[tuple[str, int] | None]:
    """Return the video and 0-based frame of names that end in a number.

    Ultralytics, FFmpeg and ``pedcore detect`` count from 1. So do these, unless one is 0 or they are `frame_name`'s.
    """
    parsed = [_parse(_NUMBERED, name) for name in names]
    first = int(all(pair is None or pair[1] for pair in parsed))
    return [
        named_frame(name) or (pair and (pair[0], pair[1] - first)) for name, pair in zip(names, parsed, strict=True)
    ]
