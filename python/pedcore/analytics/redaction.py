"""Where people may be in a frame of a video, going also by the frames around it. Blurring covers all of that."""

from __future__ import annotations

import itertools
from bisect import bisect_left, bisect_right
from collections import defaultdict
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcore.detections import Detections
from pedcore.tracking import Tracker

BLUR_THRESHOLD = 0.025  # docs/reports/blur-accuracy.md has what it misses
AHEAD = 2.0
"""The seconds of later frames that `RedactionMask.at` wants, and so the longest gap that is always bridged."""

# Left, top, right and bottom, as shares of the width and height. Hair and ears tell who someone is, and soles do not.
_MARGINS = np.array([-0.04, -0.05, 0.04, 0.0])
_REACH = 0.5  # seconds before a person is first seen, and after they are last seen
_STEADY = 0.1  # seconds either way, so that one box that leaves out the head does not show it
_DRIFT = 0.25  # heights a second by which an unseen person may stray from their course
_NO_ID = -1

_Box = NDArray[np.float64]
_time = attrgetter("time")


class _Sighting(NamedTuple):
    time: float
    box: _Box
    score: float
    id: int


def with_margin(found: Detections, size: tuple[int, int]) -> Detections:
    """Return the whole pixels to cover for each box that reaches into a picture of `size`."""
    corners = found.xyxy + np.tile(found.xywh[:, 2:], 2) * _MARGINS
    corners = np.hstack([np.floor(corners[:, :2]), np.ceil(corners[:, 2:])]).clip(0, size * 2)
    xywh = _xywh(corners)
    return Detections(xywh, found.scores, ids=found.ids)[xywh[:, 2:].all(axis=1)]


class RedactionMask:
    """The boxes of one video's last few seconds, joined into tracks.

    Parameters
    ----------
    threshold : float
        The lowest score that counts.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold, self._tracker = threshold, Tracker()
        self._tracks: defaultdict[int, list[_Sighting]] = defaultdict(list)
        self._loners = itertools.count(-1, -1)
        self._latest: float | None = None
        self._reach, self._has_ids = _REACH, False

    def add(self, time: float, found: Detections, people: Detections | None = None) -> None:
        """Take the boxes of the next frame. Those that are among the tracked `people` keep their ids."""
        if self._latest is not None:  # however far apart the frames are, a box reaches its neighbours
            self._reach = max(_REACH, 1.01 * (time - self._latest))
        self._latest, self._has_ids = time, people is not None and people.ids is not None
        found = found[found.scores >= self._threshold]
        keys = _ids_by_box(self._tracker.update(Detections(found.xywh), time))  # at full score, each starts a track
        ids = {} if people is None else _ids_by_box(people)
        for box, score in zip(found.xyxy, found.scores.tolist(), strict=True):
            sighting = _Sighting(time, box, score, ids.get(_key(box), _NO_ID))
            self._tracks[keys.pop(_key(box), 0) or next(self._loners)].append(sighting)

    def at(self, time: float) -> Detections:
        """Return the boxes to cover in the frame at `time`, with a score of 0 where the frame itself shows no one.

        Ask in order: what lies far behind is forgotten.
        """
        boxes, scores, ids = [], [], []
        for key, track in list(self._tracks.items()):
            del track[: bisect_left(track, time - AHEAD - self._reach, key=_time)]
            if not track:
                del self._tracks[key]
                continue
            own, score = self._boxes_of(track, time)
            boxes += own
            scores += [score] * len(own)
            if self._has_ids and own:
                ids += [min(track, key=lambda seen: (seen.id == _NO_ID, abs(seen.time - time))).id] * len(own)
        return Detections(_xywh(np.reshape(boxes, (-1, 4))), scores, ids=ids if self._has_ids else None)

    def _boxes_of(self, track: list[_Sighting], time: float) -> tuple[list[_Box], float]:
        first, last = bisect_left(track, time, key=_time), bisect_right(track, time, key=_time)
        if first < last:
            return [_hull([seen.box for seen in _between(track, time - _STEADY, time + _STEADY)])], track[first].score
        boxes = []
        before, after = track[:first], track[last:]
        if before and time - before[-1].time <= self._reach:
            boxes.append(_carried(_between(before, before[-1].time - _REACH, time)[0], before[-1], time))
        if after and after[0].time - time <= self._reach:
            boxes.append(_carried(_between(after, time, after[0].time + _REACH)[-1], after[0], time))
        if before and after:
            unseen = min(time - before[-1].time, after[0].time - time)
            boxes.append(_grown(_on_course(before[-1], after[0], time), unseen))
        return boxes, 0.0


def _key(box: _Box) -> bytes:
    return bytes(box.astype(np.float32))  # rounded, as the box may have been rescaled there and back


def _ids_by_box(found: Detections) -> dict[bytes, int]:
    return {} if found.ids is None else dict(zip(map(_key, found.xyxy), found.ids.tolist(), strict=True))


def _xywh(corners: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def _between(track: list[_Sighting], start: float, end: float) -> list[_Sighting]:
    return track[bisect_left(track, start, key=_time) : bisect_right(track, end, key=_time)]


def _on_course(one: _Sighting, other: _Sighting, time: float) -> _Box:
    return other.box + (other.box - one.box) * (time - other.time) / (other.time - one.time)


def _carried(far: _Sighting, near: _Sighting, time: float) -> _Box:
    """Cover someone who, past the `near` end of their track, either stood still or kept their course."""
    seconds, box = abs(time - near.time), near.box
    if 4 * abs(near.time - far.time) >= seconds:  # over less, the boxes' jitter outweighs the movement
        shift = (_on_course(far, near, time) - box).reshape(2, 2).mean(axis=0)
        box = _hull([box, box + np.tile(shift, 2)])
    return _grown(box, seconds)


def _grown(box: _Box, seconds: float) -> _Box:
    by = _DRIFT * min(seconds, _REACH) * (box[3] - box[1])
    return np.add(box, (-by, -by / 2, by, by / 2))


def _hull(boxes: list[_Box]) -> _Box:
    corners = np.reshape(boxes, (-1, 2))
    return np.concatenate([corners.min(axis=0), corners.max(axis=0)])
