"""Our limit on a photo's size, which takes the place of Pillow's lower one while we read a file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from PIL import Image

from pedcore._checks import MAX_PIXELS

_is_reading = ContextVar("is_reading", default=False)
_pillows_check = Image._decompression_bomb_check


def check_size(size: tuple[int, int]) -> None:
    """Refuse a width and height that are past the limit, before anything is decoded."""
    width, height = size
    if width * height > MAX_PIXELS:
        raise ValueError(
            f"the picture has {width} x {height} pixels, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels; shrink it or cut it into parts"
        )


@contextmanager
def own_size_limit() -> Iterator[None]:
    """Have Pillow apply our limit within the block, on this thread alone."""
    token = _is_reading.set(True)
    try:
        yield
    finally:
        _is_reading.reset(token)


def _check_either(size: tuple[int, int], *arguments: Any, **options: Any) -> None:
    if _is_reading.get():
        check_size(size)
    else:
        _pillows_check(size, *arguments, **options)


# Pillow's parsers call this. Raising MAX_IMAGE_PIXELS would be plainer, but would weaken the whole program's guard.
Image._decompression_bomb_check = _check_either
