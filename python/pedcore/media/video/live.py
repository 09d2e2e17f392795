"""Frames from cameras and streams: always the newest, and on through a lost connection."""

from __future__ import annotations

import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import Any

from pedcore._errors import describe
from pedcore.media.frame import Frame, Tick
from pedcore.media.sources import Source
from pedcore.media.video.clips import Packet, tapped
from pedcore.media.video.ffmpeg import av
from pedcore.media.video.reader import Capture

_TICK = 0.2  # seconds
_FIRST_WAIT, _LONGEST_WAIT = 0.1, 5.0  # seconds between tries to reconnect
_LONGEST_PAUSE = 2.0  # seconds between two frames that are played
_CATCHING_UP = 1.1  # times its own pace, so that a camera's backlog does not last


class Feed:
    """The frames of a camera or address. A thread reads them as they come, so that none queue up in the network.

    Iterating, once, yields the newest frame, or a `Tick` while none comes. Only the first connection may fail, since a
    typing mistake should not look like a camera that is down. An address that serves a recording gives every frame.

    Parameters
    ----------
    source : Source
    every : int
    threads : int, optional
    forever : bool
        Try again after any failure, and play a recording at its own pace, in a loop.
    on_packet : callable, optional
        Is given each `Packet` on the feed's thread, before it is decoded.
    """

    def __init__(
        self,
        source: Source,
        every: int = 1,
        threads: int | None = None,
        *,
        forever: bool = False,
        on_packet: Callable[[Packet], object] | None = None,
    ) -> None:
        self._source, self._every, self._threads = source, every, threads
        self._forever, self._on_packet = forever, on_packet
        self._changed, self._stopping = threading.Condition(), threading.Event()
        self._waiting: deque[Frame | Tick | Exception | None] = deque(maxlen=4)  # None is the end
        self._recording, self._index = False, 0
        self._origin: float | None = None  # when the first frame came
        self._outage: str | None = None
        self._seen: deque[tuple[int | None, int]] = deque(maxlen=2000)

    def stop(self) -> None:
        """End the iteration at once, from any thread."""
        with self._changed:
            self._stopping.set()
            self._changed.notify_all()

    def __iter__(self) -> Generator[Frame | Tick]:
        thread = threading.Thread(target=self._run, name="pedcore-live", daemon=True)
        thread.start()
        try:
            while (item := self._take()) is not None:
                if isinstance(item, Exception):
                    raise item
                if isinstance(item, Frame) or not self._recording:
                    yield item
        finally:
            self.stop()
            thread.join(_TICK)  # FFmpeg cannot be called back from a silent connection, which times out later

    def _take(self) -> Frame | Tick | Exception | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._stopping.is_set(), _TICK)
            self._changed.notify_all()
            if self._stopping.is_set():
                return None
            return self._waiting.popleft() if self._waiting else Tick(self._now(), self._outage)

    def _put(self, item: Frame | Tick | Exception | None) -> None:
        with self._changed:
            if self._recording:
                self._changed.wait_for(lambda: not self._waiting or self._stopping.is_set())
            elif isinstance(item, Frame) and self._waiting and isinstance(self._waiting[-1], Frame):
                self._waiting.pop()
            self._waiting.append(item)
            self._changed.notify_all()

    def _now(self) -> float:
        return 0.0 if self._origin is None else round(time.monotonic() - self._origin, 6)

    def _run(self) -> None:
        try:
            self._keep_connected()
            self._put(None)
        except Exception as error:
            self._put(error)

    def _keep_connected(self) -> None:
        wait, connected = 0.0, False
        while not self._stopping.wait(wait):
            before, asked = self._index, time.monotonic()
            try:
                with closing(Capture(self._source, self._threads)) as capture:
                    if not connected:
                        capture.warn_of_other_tracks()
                        connected, self._recording = True, capture.finite and not self._forever
                    elif capture.finite and capture.format == "hls" and not self._forever:
                        return  # the broadcast is over
                    self._receive(capture, asked)
                if self._recording:
                    return
                if not capture.finite and capture.format != "hls":
                    self._lose("the connection was closed")
            except (OSError, ValueError, av.FFmpegError) as error:
                if self._recording or not (connected or self._forever):
                    raise
                why = describe(error).removeprefix(f"{self._source.name}: ")
                self._lose("the connection broke" if self._index > before else why)
            wait = _FIRST_WAIT if self._index > before else min(2 * wait or _FIRST_WAIT, _LONGEST_WAIT)

    def _lose(self, why: str) -> None:
        with self._changed:
            if self._outage is None:
                self._put(Tick(self._now(), why))
            self._outage = why

    def _receive(self, capture: Capture, asked: float) -> None:
        if capture.format == "hls" and not capture.finite:
            capture.packets = filter(self._is_new, capture.packets)
        if self._on_packet:
            capture.packets = tapped(capture, self._now, self._on_packet)
        paced = not self._recording and (capture.finite or capture.format == "hls")  # seconds of it come at once
        due, shown, speed = time.monotonic(), 0.0, 1.0
        if capture.finite and not capture.has_length:  # only its suffix says so, and it may be a camera's "live.flv"
            due, speed = asked, _CATCHING_UP
        for frame in capture:
            if paced:
                due += min((frame.time or 0) - shown, _LONGEST_PAUSE) / speed
                shown = frame.time or 0
                self._stopping.wait(due - time.monotonic())
            with self._changed:  # so that no tick's time gets ahead of this frame's
                if self._origin is None:
                    self._origin = time.monotonic()
                self._outage = None
                if self._index % self._every == 0:
                    self._put(frame if self._recording else replace(frame, index=self._index, time=self._now()))
            self._index += 1
            if self._stopping.is_set():
                return

    def _is_new(self, packet: av.Packet[Any]) -> bool:
        """Tell apart the segments that a playlist repeats to a new connection."""
        mark = packet.pts, zlib.crc32(packet)
        if mark in self._seen:
            return False
        self._seen.append(mark)
        return True
