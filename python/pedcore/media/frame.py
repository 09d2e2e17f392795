"""A picture and its place in a stream."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pedcore.media.images.picture import Picture


@dataclass(frozen=True, init=False)
class Frame:
    """One picture of a stream.

    Attributes
    ----------
    index : int
        Its place in its video, folder or iterable, from 0. Skipped and dropped frames count.
    time : float or None
        Seconds from the start of the video, or from a live source's first frame. None for a photo, without `fps`.
    name : str
        The photo's or video's path, or the live source's address without its password; for an image
        from an iterable, its index.
    picture : Picture or None
        What `image` is made from. A detector takes it as it is, and converts no more than it searches.
    """

    index: int
    time: float | None
    name: str
    picture: Picture | None = field(repr=False, compare=False)

    def __init__(
        self, index: int, time: float | None, name: str, image: Any = None, picture: Picture | None = None
    ) -> None:
        vars(self).update(index=index, time=time, name=name, picture=picture)
        if image is not None:
            vars(self).update(image=image)

    @cached_property
    def image(self) -> Any:
        """Upright RGB or grey pixels, converted on first use.

        For an iterable of arrays or Pillow images, the item itself. None if a cluster read it.
        """
        return None if self.picture is None else self.picture.pixels()


def srgb_image(frame: Frame) -> Any:
    """Return a frame's image in sRGB, for a still that has no tags. A phone's HLG would look washed out as it is."""
    if frame.picture is None or not (profile := frame.picture.profile()):
        return frame.image
    from PIL import Image

    from pedcore.media.images.display_tags import in_srgb

    return np.asarray(in_srgb(Image.fromarray(frame.image), profile))


class Tick(NamedTuple):
    """A moment on a live source's clock at which no frame has come. While the source is down, `error` says why."""

    time: float
    error: str | None = None


def time_of(index: int, fps: float | None) -> float | None:
    """Return the time of a picture, if its source's rate was stated."""
    return None if fps is None else round(index / fps, 6)
