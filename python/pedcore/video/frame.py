"""A picture and its place in a stream."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Frame:
    """One picture of a stream.

    Attributes
    ----------
    index : int
        Its place in its video, folder or iterable, from 0. Skipped and dropped frames count.
    time : float or None
        Seconds from the start of the video, or from a live source's first frame. None for a photo.
    name : str
        The photo's or video's path, or the live source's address without its password; for an image
        from an iterable, its index.
    image : ndarray
        Upright RGB or grey pixels. For an iterable of arrays or Pillow images, the item itself.
        None if a cluster read it.
    """

    index: int
    time: float | None
    name: str
    image: Any = field(repr=False, compare=False)
