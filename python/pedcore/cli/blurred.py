"""``--blur``: the sources again, with the people made unrecognisable."""

from __future__ import annotations

import os
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from pedcore._atomic import atomic_path
from pedcore.cli.pictures import Pictures
from pedcore.cli.run import Run
from pedcore.media.images.files import write_image
from pedcore.streaming.cover import AHEAD, Cover
from pedcore.streaming.jobs import Seen
from pedcore.streaming.reread import Rereader

_MOST_WAITING = 1000  # frames, whatever their times say
_SEE_THROUGH = (".png", ".webp", ".tif", ".tiff")


class Blurred(Pictures):
    """Covers the boxes down to the score `threshold`. A video's frames wait for those that follow."""

    def __init__(self, run: Run, target: str, threshold: float) -> None:
        super().__init__(run, "--blur", target, _blur)
        self._threshold = threshold
        self._cover: Cover | None = None
        self._waiting: deque[tuple[float, Seen]] = deque()
        self._rereader = Rereader()

    def add(self, seen: Seen) -> None:
        assert seen.faint is not None
        if (time := seen.frame.time) is None:
            super().add(seen._replace(found=seen.faint[seen.faint.scores >= self._threshold]))
            return
        self._cover = self._cover or Cover(self._threshold)
        self._cover.add(time, seen.faint)
        # Seconds of large frames would fill the memory, and to decode them again costs little beside the encoding.
        on_disk = os.path.isfile(seen.job.source.location)  # noqa: PTH113 (never raises)
        self._waiting.append((time, self._rereader.later(seen) if on_disk else seen))
        while time - self._waiting[0][0] > AHEAD or len(self._waiting) > _MOST_WAITING:
            self._write_oldest()

    def end(self) -> None:
        try:
            while self._waiting:
                self._write_oldest()
        finally:
            self._cover = None
            self._rereader.close()
            super().end()

    def _write_oldest(self) -> None:
        assert self._cover is not None
        time, seen = self._waiting.popleft()
        super().add(seen._replace(found=self._cover.at(time)))

    def _write_photo(self, path: Path, seen: Seen) -> None:
        if path.suffix.lower() in (".jpg", ".jpeg") and (coding := _jpeg_coding(seen.job.source.location)):
            with atomic_path(path) as draft:
                Image.fromarray(_blur(seen)).save(draft, **coding)
        else:
            write_image(path, _blur(seen, opaque=path.suffix.lower() not in _SEE_THROUGH))


def _blur(seen: Seen, *, opaque: bool = True) -> Any:
    if seen.job.source.kind != "photo":
        return seen.found.blur(seen.frame.image)
    photo = seen.found.blur(seen.job.source.location)
    if opaque and photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA")).convert("RGB")
    return np.asarray(photo)


def _jpeg_coding(path: str) -> dict[str, Any] | None:
    """Return how a JPEG file was compressed. Saved in the same way, what is not blurred hardly changes."""
    with suppress(OSError, SyntaxError), JpegImageFile(path) as photo:  # Pillow's word for "no JPEG"
        if photo.mode != "CMYK":
            tables, profile = list(photo.quantization.values()), photo.info.get("icc_profile")
            return {"qtables": tables, "subsampling": get_sampling(photo), "icc_profile": profile}
    return None
