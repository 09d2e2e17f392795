"""Where people may be in a frame of a video, going also by the frames around it. Blurring covers all of that."""

from __future__ import annotations

import itertools
from bisect import bisect_left, bisect_right
from collections import defaultdict
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from pedcore.detections import Detections
from pedcore.tracking import Tracker

BLUR_THRESHOLD = 0.03  # docs/reports/blur-accuracy.md has what it misses
AHEAD = 2.0
"""The seconds of later frames that `RedactionMask.at` wants, and so the longest gap that is always bridged."""

_REACH = 0.5  # seconds before a person is first seen, and after they are last seen
_STEADY = 0.1  # seconds either way, so that one box that leaves out the head does not show it
_DRIFT = 0.25  # heights a second by which an unseen person may stray from their course

_Box = NDArray[np.float64]
_Sighting = tuple[float, _Box]
_time = itemgetter(0)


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
        self._reach = _REACH

    def add(self, time: float, found: Detections) -> None:
        """Take the boxes of the next frame."""
        if self._latest is not None:  # however far apart the frames are, a box reaches its neighbours
            self._reach = max(_REACH, 1.01 * (time - self._latest))
        self._latest = time
        found = Detections(found.xywh[found.scores >= self._threshold])  # with full confidence, each starts a track
        tracked = self._tracker.update(found, time)
        assert tracked.ids is not None
        ids = dict(zip(map(bytes, tracked.xyxy), tracked.ids.tolist(), strict=True))
        for box in found.xyxy:
            self._tracks[ids.pop(bytes(box), None) or next(self._loners)].append((time, box))

    def at(self, time: float) -> Detections:
        """Return the boxes to cover in the frame at `time`. Ask in order: what lies far behind is forgotten."""
        boxes = []
        for key, track in list(self._tracks.items()):
            del track[: bisect_left(track, time - AHEAD - self._reach, key=_time)]
            if track:
                boxes += self._boxes_of(track, time)
            else:
                del self._tracks[key]
        corners = np.reshape(boxes, (-1, 4))
        return Detections(np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]))

    def _boxes_of(self, track: list[_Sighting], time: float) -> list[_Box]:
        first, last = bisect_left(track, time, key=_time), bisect_right(track, time, key=_time)
        if first < last:
            return [_hull([box for _, box in _between(track, time - _STEADY, time + _STEADY)])]
        boxes = []
        before, after = track[:first], track[last:]
        if before and time - before[-1][0] <= self._reach:
            boxes.append(_carried(_between(before, before[-1][0] - _REACH, time)[0], before[-1], time))
        if after and after[0][0] - time <= self._reach:
            boxes.append(_carried(_between(after, time, after[0][0] + _REACH)[-1], after[0], time))
        if before and after:
            unseen = min(time - before[-1][0], after[0][0] - time)
            boxes.append(_grown(_on_course(before[-1], after[0], time), unseen))
        return boxes


def _between(track: list[_Sighting], start: float, end: float) -> list[_Sighting]:
    return track[bisect_left(track, start, key=_time) : bisect_right(track, end, key=_time)]


def _on_course(one: _Sighting, other: _Sighting, time: float) -> _Box:
    return other[1] + (other[1] - one[1]) * (time - other[0]) / (other[0] - one[0])


def _carried(far: _Sighting, near: _Sighting, time: float) -> _Box:
    """RedactionMask someone who, past the `near` end of their track, either stood still or kept their course."""
    seconds, box = abs(time - near[0]), near[1]
    if 4 * abs(near[0] - far[0]) >= seconds:  # over less, the boxes' jitter outweighs the movement
        shift = (_on_course(far, near, time) - box).reshape(2, 2).mean(axis=0)
        box = _hull([box, box + np.tile(shift, 2)])
    return _grown(box, seconds)


def _grown(box: _Box, seconds: float) -> _Box:
    by = _DRIFT * min(seconds, _REACH) * (box[3] - box[1])
    return np.add(box, (-by, -by / 2, by, by / 2))


def _hull(boxes: list[_Box]) -> _Box:
    corners = np.reshape(boxes, (-1, 2))
    return np.concatenate([corners.min(axis=0), corners.max(axis=0)])
