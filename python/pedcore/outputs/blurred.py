"""The sources again, with the people made unrecognisable."""

from __future__ import annotations

from typing import Any

import numpy as np

from pedcore.outputs.pictures import Pictures
from pedcore.pipeline import FrameResult, Playlist


class Blurred(Pictures):
    """Covers exactly the boxes that each result lists."""

    def __init__(self, target: str, playlist: Playlist, threads: int) -> None:
        super().__init__("--blur", target, playlist, threads, _blurred)


def _blurred(result: FrameResult) -> Any:
    image = result.task.source.location if result.task.is_photo else result.frame.image  # the file has the alpha too
    return np.asarray(result.listed.blur(image, margin=0))
