"""Pipelines that say what to cover in each picture: what a search finds, or what a file lists."""

from __future__ import annotations

import os
import zlib
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from pedcore._checks import number
from pedcore._progress import warn
from pedcore.analytics.redaction import AHEAD, BLUR_THRESHOLD, RedactionMask, with_margin
from pedcore.detections import Detections
from pedcore.detector import Detector
from pedcore.media.images import ImageLike
from pedcore.media.rereading import Rereader
from pedcore.models.thorough import thorough
from pedcore.pipeline import FrameResult, Pipeline, Playlist, SourceEnded, Task, rescaled

_MOST_WAITING = 1000  # frames, whatever their times say


def blur_pipeline(
    options: dict[str, Any], threshold: float | None, boxes: str | os.PathLike[str] | None, *, track: bool = False
) -> BlurSearch | BlurList:
    """Return the pipeline for a detector's `options`, or for the file of `boxes`."""
    if boxes is None:
        return BlurSearch(Detector(**options), threshold, track=track)
    if not os.fspath(boxes):  # as from a shell variable that is not set
        raise ValueError("--boxes is empty; name a file of results or labels")
    Detector(**options)  # which refuses a slip of the finger
    if options.keys() - {"threads"} or threshold is not None:
        warn("--boxes covers every box of its file and searches nothing, so thresholds and the like have no effect")
    return BlurList(Path(boxes), options.get("threads"))


class BlurSearch(Pipeline):
    """Searches thoroughly, and covers the boxes down to `threshold`. A video's results wait for those that follow.

    `settings` are what a resumed run must repeat.
    """

    def __init__(self, detector: Detector, threshold: float | None = None, *, track: bool = False) -> None:
        lowest = min(BLUR_THRESHOLD, detector.threshold) if threshold is None else threshold
        self._threshold = number("threshold", lowest, 0, 1)
        super().__init__(detector.replace(model=thorough(detector.model)), track=track, min_score=self._threshold)
        self.settings: dict[str, Any] = {"blur_threshold": self._threshold}
        self._mask = RedactionMask(self._threshold)
        self._mask_size = 0, 0  # of the video's first frame, in whose pixels the mask stays
        self._waiting: deque[tuple[float, FrameResult]] = deque()

    def prepare(self, playlist: Playlist) -> None:
        """Get ready for these sources, before anything is written."""

    def run(self, tasks: Iterable[Task]) -> Generator[object]:
        with closing(super().run(tasks)) as events, closing(Rereader()) as rereader:
            try:
                for event in events:
                    if isinstance(event, FrameResult):
                        yield from self._take(event, rereader)
                        continue
                    if isinstance(event, SourceEnded):
                        yield from self._end_video()
                    yield event
            except KeyboardInterrupt:
                yield from self._end_video()
                raise
            yield from self._end_video()

    def _take(self, result: FrameResult, rereader: Rereader) -> Iterator[FrameResult]:
        source, time = result.task.source, result.frame.time
        alone = result.task.is_photo or time is None
        if not self._waiting:
            self._mask_size = result.size
        raw, found = (rescaled(boxes, result.size, self._mask_size) for boxes in (result.raw, result.found))
        self._mask.add(time or 0.0, raw, found)
        # Seconds of large frames would fill the memory, and to decode them again costs little beside the encoding.
        if not alone and os.path.isfile(source.location):  # noqa: PTH113 (never raises)
            result = replace(result, frame=rereader.attach(source, result.frame, result.size))
        self._waiting.append((time or 0.0, result))
        if alone:
            yield from self._end_video()
            return
        while self._waiting[-1][0] - self._waiting[0][0] > AHEAD or len(self._waiting) > _MOST_WAITING:
            yield self._oldest()

    def _end_video(self) -> Iterator[FrameResult]:
        while self._waiting:
            yield self._oldest()
        self._mask = RedactionMask(self._threshold)

    def _oldest(self) -> FrameResult:
        time, result = self._waiting.popleft()
        boxes = rescaled(self._mask.at(time), self._mask_size, result.size)
        return replace(result, covered=with_margin(boxes, result.size))


class BlurList(Pipeline):
    """Searches nothing, and covers the boxes of the file or folder at `path`."""

    def __init__(self, path: Path, threads: int | None = None) -> None:
        super().__init__(_Reader(threads=threads))
        files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        stamps = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]
        self._path, self.settings = path, {"boxes": zlib.crc32(repr(stamps).encode())}

    def prepare(self, playlist: Playlist) -> None:
        """Read the file, and match it to the sources."""
        from pedcore.io.box_list import BoxList

        if playlist.live:
            raise ValueError("--boxes is for photos and video files, not a camera or stream")
        self._boxes = BoxList(self._path, playlist.sources, playlist.short_names(), playlist.tasks[0].every)

    def run(self, tasks: Iterable[Task]) -> Generator[object]:
        frames = 0
        with closing(super().run(tasks)) as events:
            for event in events:
                if isinstance(event, FrameResult):
                    boxes = self._boxes.on(event.task.source, event.frame.index, event.size)
                    frames = event.frame.index + event.task.every
                    yield replace(event, found=boxes, covered=boxes)
                    continue
                if isinstance(event, SourceEnded) and not event.error:
                    self._boxes.check_end(event.task.source, frames)
                yield event
        self._boxes.warn_of_gaps()


class _Reader(Detector):
    """Finds no one, so the detect stage only reads the pictures, and names the files that are bad."""

    def __call__(self, image: ImageLike) -> Detections:
        return Detections(())

    def replace(self, **options: Any) -> Detector:
        return self

    def least_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return 1, 1
