"""The sources again, with the people made unrecognisable."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from pedcore.media.images.files import on_white, write_image
from pedcore.outputs.pictures import Pictures
from pedcore.pipeline import FrameResult, Playlist


class Blurred(Pictures):
    """Covers exactly the boxes that each result lists."""

    def __init__(self, target: str, playlist: Playlist, threads: int) -> None:
        super().__init__("--blur", target, playlist, threads, _video_frame)

    def write_photo(self, path: Path, result: FrameResult) -> None:
        location = result.task.source.location
        write_image(path, np.asarray(result.listed.blur(location, margin=0)), like=location)


def _video_frame(result: FrameResult) -> Any:
    if result.task.is_photo:
        return np.asarray(on_white(result.listed.blur(result.task.source.location, margin=0)))
    return result.listed.blur(result.frame.image, margin=0)
