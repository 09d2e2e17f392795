"""Frames from cameras and streams: always the newest, and on through a lost connection."""

from __future__ import annotations

import queue
import threading
import time
import zlib
from collections import deque
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from pedcore._progress import warn
from pedcore.media.frame import Frame
from pedcore.media.sources import Source
from pedcore.media.video.ffmpeg import av
from pedcore.media.video.reader import Capture

_FIRST_WAIT, _LONGEST_WAIT = 0.1, 5.0  # seconds between tries to reconnect


def live_frames(source: Source, every: int = 1, threads: int | None = None) -> Generator[Frame]:
    """Yield the newest frame whenever one is asked for, or all of a recording. Only the first connection may fail."""
    capture = Capture(source, threads)
    capture.warn_of_other_tracks()
    if capture.finite:
        with closing(capture):
            yield from (frame for frame in capture if frame.index % every == 0)
        return
    receiver = _Receiver(capture, every, threads)
    receiver.start()
    try:
        while receiver.is_alive() or receiver.newest.full():
            with suppress(queue.Empty):
                yield receiver.newest.get(timeout=0.1)
        if receiver.error:
            raise receiver.error
    finally:
        receiver.stopping.set()
        receiver.join(1)  # FFmpeg cannot be called back from a silent connection; the thread ends when that times out


class _Receiver(threading.Thread):
    """Reads as fast as the source sends, so that nothing queues up in the network's buffers."""

    def __init__(self, capture: Capture, every: int, threads: int | None) -> None:
        super().__init__(name="pedcore-live", daemon=True)
        self.newest, self.stopping = queue.Queue[Frame](1), threading.Event()
        self.error: Exception | None = None
        self._capture, self._every, self._threads, self._index, self._origin = capture, every, threads, 0, 0.0
        self._seen: deque[tuple[int | None, int]] = deque(maxlen=2000)

    def run(self) -> None:
        try:
            while not self.stopping.is_set():
                with closing(self._capture) as capture, suppress(OSError):
                    if capture.finite and capture.format == "hls":  # the broadcast is over
                        return
                    self._receive(capture)
                self._reconnect(capture.source)
        except Exception as error:
            self.error = error

    def _receive(self, capture: Capture) -> None:
        due, shown = time.monotonic(), 0.0
        if capture.format == "hls":
            capture.packets = filter(self._is_new, capture.packets)
        for frame in capture:
            if capture.format == "hls":  # seconds of it come at once, so play it as a player does
                due, shown = due + min((frame.time or 0) - shown, 1), frame.time or 0
                self.stopping.wait(due - time.monotonic())
            self._origin = self._origin or time.monotonic()
            if self._index % self._every == 0:
                with suppress(queue.Empty):
                    self.newest.get_nowait()
                self.newest.put(replace(frame, index=self._index, time=round(time.monotonic() - self._origin, 6)))
            self._index += 1
            if self.stopping.is_set():
                return

    def _is_new(self, packet: av.Packet[Any]) -> bool:
        """Tell apart the segments that a playlist repeats to a new connection."""
        if new := (mark := (packet.pts, zlib.crc32(packet))) not in self._seen:
            self._seen.append(mark)
        return new

    def _reconnect(self, source: Source) -> None:
        wait = _FIRST_WAIT
        while not self.stopping.wait(wait):
            if wait == _FIRST_WAIT and self._capture.format != "hls":
                warn(f"{source.name}: connection lost after {self._index} frames; reconnecting")
            with suppress(OSError):
                self._capture = Capture(source, self._threads)
                return
            wait = min(2 * wait, _LONGEST_WAIT)
