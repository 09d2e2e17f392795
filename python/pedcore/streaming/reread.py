"""Pixels for results that come without them, from a cluster or an earlier run. None is read until it is asked for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TYPE_CHECKING

from pedcore.media.frame import Frame
from pedcore.media.images import as_picture
from pedcore.media.images.picture import Picture
from pedcore.media.sources import Source
from pedcore.streaming.jobs import Event, Seen

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pedcore import _core


class _Later(Picture):
    def __init__(self, size: tuple[int, int], read: Callable[[], Picture]) -> None:
        self.size, self._read = size, read

    @functools.cached_property
    def _picture(self) -> Picture:
        return self._read()

    def pixels(self) -> NDArray[np.uint8]:
        return self._picture.pixels()

    def planes(self, least: tuple[int, int], threads: int = 1) -> _core.Image:
        return self._picture.planes(least, threads)


def with_pictures(events: Generator[Event]) -> Generator[Event]:
    """Give a picture to each result that has none. A video's frames cost least if they are looked at in order."""
    with closing(events), closing(Rereader()) as reader:
        for event in events:
            yield reader.later(event) if isinstance(event, Seen) and event.frame.picture is None else event


class Rereader:
    """Reads pictures again, and keeps one video open for it."""

    def __init__(self) -> None:
        self._frames: Generator[Frame] | None = None
        self._place: tuple[Source | None, int] = None, 0

    def later(self, seen: Seen) -> Seen:
        """Return `seen` with a picture that is read from its file when it is looked at."""
        assert seen.size is not None
        frame = seen.frame
        picture = _Later(seen.size, functools.partial(self._read, seen.job.source, frame.index))
        return seen._replace(frame=Frame(frame.index, frame.time, frame.name, picture=picture))

    def close(self) -> None:
        """Close the video in hand."""
        if self._frames is not None:
            self._frames.close()
        self._frames = None

    def _read(self, source: Source, index: int) -> Picture:
        if source.kind == "photo":
            return as_picture(source.location)
        if self._frames is None or source != self._place[0] or index <= self._place[1]:
            from pedcore.media.video.reader import recorded_frames

            self.close()
            self._frames = recorded_frames(source, 1, index)
        self._place = source, index
        for frame in self._frames:
            if frame.index == index and frame.picture:
                return frame.picture
        raise OSError(f"{source.name}: frame {index} is no longer there; the video has changed")
