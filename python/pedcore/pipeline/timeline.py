"""One axis of time for all the files of a camera, and which of them go on where the one before ended."""

from __future__ import annotations

import bisect
import itertools
import time
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pedcore._progress import warn
from pedcore.analytics.visits import VisitEnded, VisitStarted
from pedcore.media.frame import Frame
from pedcore.media.images import as_picture
from pedcore.media.wall_clock import SLACK, WallClock
from pedcore.pipeline.tasks import FrameResult, SourceEnded, Task
from pedcore.tracking.tracker import FRAME_SECONDS, LONGEST_GAP

_FRAMES_KEPT = 4  # Enough to see what a step changes, even where a recorder repeats frames.
_THUMBNAIL, _LEVELS = (64, 64), 24  # A pixel of that size has changed if by more than so many levels.
_JUMP, _FEW_PIXELS = 2.5, 6  # A cut changes so many times the pixels that a step does, and a few more.
_RIM = 4  # Pixels at the edges, where people come in and the time is printed.
_USUAL_PIXELS = 80  # That a step is taken to change, where only one frame has been seen.


class _Piece(NamedTuple):
    """A video or a run of photos, with the time of its first frame on the axis and on its own camera's clock."""

    task: Task
    offset: float
    clock: WallClock | None


class Timeline:
    """Puts each file at the time that it states, or after the one before if that ends later or it states none.

    Attributes
    ----------
    wall_clock : WallClock or None
        For the times of the axis, as far as the latest file tells.
    """

    def __init__(self) -> None:
        self.wall_clock: WallClock | None = None
        self._pieces: list[_Piece] = []
        self._recent: deque[Frame] = deque(maxlen=_FRAMES_KEPT)
        self._ends_by_folder: dict[str, float] = {}
        self._end, self._warned = 0.0, False

    def begin(self, result: FrameResult) -> bool:
        """Take the first frame of a file, and tell whether the people of the file before are still the same."""
        task, offset = result.task, self._end
        stated = task.began
        if _is_now(task):
            self.wall_clock = WallClock(time.time() - (result.frame.time or 0))
        if stated and not self.wall_clock:
            self.wall_clock, pause = stated._replace(origin=stated.origin - offset), None
        else:
            pause = stated.origin - self.wall_clock.origin - offset if stated and self.wall_clock else None
        if task.is_photo or not self._recent:
            goes_on = False
        elif pause is not None and pause >= -SLACK:
            goes_on = pause <= LONGEST_GAP
            if FRAME_SECONDS / 10 < pause < 1 and _is_next(result.frame, self._recent):  # a name has whole seconds
                pause = 0
        else:
            goes_on = _is_next(result.frame, self._recent)
        offset = round(offset + max(pause or 0, 0), 6)
        if self._pieces and not (stated or goes_on or task.keeps_clock):
            self.wall_clock = None
        clock = self.wall_clock and self.wall_clock._replace(origin=self.wall_clock.origin + offset)
        if pause is not None and pause < -SLACK and not goes_on:
            self._warn_of_overlap(task, -pause)
            if stated and self._ends_by_folder.get(_folder(task), 0) <= stated.origin + SLACK:
                clock = stated  # It overlaps another camera's files, and its visits keep their own time.
        self._pieces.append(_Piece(task, offset, clock))
        if not goes_on:
            self._recent.clear()
        return goes_on

    def time_of(self, result: FrameResult) -> float:
        """Return a frame's time on the axis."""
        frame, began, piece = result.frame, result.task.began, self._pieces[-1]
        seconds = frame.index * FRAME_SECONDS if frame.time is None else frame.time
        if began and piece.task.began and began != piece.task.began:  # photos that each state their time
            seconds = began.origin - piece.task.began.origin
        now = round(piece.offset + seconds, 6)
        self._end = now + FRAME_SECONDS
        if result.task.source.kind == "video":
            self._recent.append(frame)
        return now

    def end(self, ended: SourceEnded) -> None:
        """Learn how long a video was, with the frames that were passed over."""
        if not self._pieces or ended.task.sequence != self._pieces[-1].task.sequence:
            self._recent.clear()  # A file that gave no frame lies between.
        elif ended.seconds is not None:
            task, offset, clock = self._pieces[-1]
            self._end = offset + ended.seconds
            self._ends_by_folder[_folder(task)] = clock.origin + ended.seconds if clock else 0

    def placed(self, event: object) -> object:
        """Give a visit the name and the times of the file in which it starts."""
        if not isinstance(event, VisitStarted | VisitEnded):
            return event
        visit = event.visit
        index = bisect.bisect_right(self._pieces, round(visit.start, 6), key=lambda piece: piece.offset)
        task, offset, clock = self._pieces[max(index - 1, 0)]
        if _is_now(task):
            return event
        start, end = round(visit.start - offset, 6), round(visit.end - offset, 6)
        source = visit.source if task.is_photo and task.source.name else task.source.name  # An array has none.
        return type(event)(replace(visit, source=source, start=start, end=end, clock=clock and clock.at(start)))

    def _warn_of_overlap(self, task: Task, seconds: float) -> None:
        if not self._warned:
            before = self._pieces[-1].task.source.name
            warn(f"{task.source.name} starts {seconds:.0f} s before {before} ends; files that overlap go end to end")
        self._warned = True


def _is_now(task: Task) -> bool:
    """Tell whether a source's frames happen as they come, unlike those of a recording at an address."""
    return task.source.kind == "live" and not task.began and not task.source.is_download


def _folder(task: Task) -> str:
    return task.source.name.rpartition("/")[0]


def _is_next(frame: Frame, recent: deque[Frame]) -> bool:
    """Tell whether a frame differs from the last of the `recent` ones about as little as they do from each other."""
    thumbnails = []
    for each in (*recent, frame):
        picture = each.picture or as_picture(each.image)
        least = min(picture.size[0], _THUMBNAIL[0]), min(picture.size[1], _THUMBNAIL[1])
        grey = picture.planes(least).resized(_THUMBNAIL).grey().array()
        thumbnails.append(grey - grey.mean())
    *steps, cut = (np.abs(a - b) > _LEVELS for a, b in itertools.pairwise(thumbnails))
    usual = max((np.count_nonzero(step) for step in steps), default=_USUAL_PIXELS)
    return bool(np.count_nonzero(cut[_RIM:-_RIM, _RIM:-_RIM]) <= _JUMP * usual + _FEW_PIXELS)
