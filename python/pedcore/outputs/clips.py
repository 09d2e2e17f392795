"""Holds a camera's latest packets, so that a clip can start before anyone knew that it was wanted."""

from __future__ import annotations

import threading
from collections import deque

from pedcore.media.video.clips import Packet

_LEAD = 4.0  # Seconds before `begin`, which comes up to a second after someone does.
_LONGEST = 60.0  # Seconds after it. A clip waits in memory until it is whole.
_MOST_BYTES = 30_000_000


class ClipBuffer:
    """Takes packets on one thread, and gives clips on another.

    Attributes
    ----------
    full : bool
        Whether the clip that was begun has reached its limit, and takes no more.
    """

    def __init__(self) -> None:
        self.full = False
        self._lock = threading.Lock()
        self._groups: deque[list[Packet]] = deque()  # each from a key frame to the next
        self._clip: list[Packet] | None = None
        self._group_bytes = self._clip_bytes = 0
        self._time = self._deadline = 0.0

    def add(self, packet: Packet) -> None:
        with self._lock:
            if abs(packet.time - self._time) > _LEAD:  # What came before an outage leads up to nothing.
                self._groups, self._group_bytes = deque(), 0
            self._time = packet.time
            self._remember(packet)
            if self._clip is not None and not self.full:
                self._clip.append(packet)
                self._clip_bytes += packet.size
                self.full = self._clip_bytes > _MOST_BYTES or packet.time > self._deadline

    def begin(self) -> None:
        """Start a clip at the last key frame that is a few seconds old."""
        with self._lock:
            self._clip = [packet for group in self._groups for packet in group]
            self._clip_bytes, self._deadline = self._group_bytes, self._time + _LONGEST

    def take(self) -> list[Packet]:
        """End the clip, and return its packets. There are none if it has been taken, or has no key frame."""
        with self._lock:
            clip, self._clip, self.full = self._clip or [], None, False
        return clip if any(packet.keyframe for packet in clip) else []

    def _remember(self, packet: Packet) -> None:
        groups = self._groups
        if packet.keyframe:
            groups.append([])
        if groups:
            groups[-1].append(packet)
            self._group_bytes += packet.size
        while self._group_bytes > _MOST_BYTES / 2 or (len(groups) > 1 and groups[1][0].time < packet.time - _LEAD):
            self._group_bytes -= sum(old.size for old in groups.popleft())
