"""Frames from cameras and streams: always the newest, and on through a lost connection."""

from __future__ import annotations

import itertools
import threading
import time
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from pedcore._progress import warn
from pedcore.video.ffmpeg import av
from pedcore.video.frame import Frame
from pedcore.video.reader import Capture
from pedcore.video.sources import Source

_FIRST_WAIT, _LONGEST_WAIT = 0.1, 5.0  # seconds between tries to reconnect
_PLAYLISTS = ("hls", "dash")
_BURST = 500  # more frames than a live stream sends in its first second


def live_frames(source: Source, every: int = 1, threads: int | None = None) -> Generator[Frame]:
    """Yield the newest frame each time one is asked for, for as long as the source lasts.

    An address that turns out to serve a recording is read whole instead. Only the first connection may fail: a typing
    mistake should not look like a camera that is down.
    """
    capture = Capture(source, threads)
    if _states_its_end(capture) or _comes_at_once(capture):
        yield from capture.recording(every)
        return
    receiver = _Receiver(source, every, threads, capture)
    receiver.start()
    try:
        yield from iter(receiver.newest, None)
    finally:
        receiver.stopping.set()
        receiver.join(1)  # FFmpeg cannot be called back from a silent connection; the thread ends when that times out


def _states_its_end(capture: Capture) -> bool:
    if capture.format in _PLAYLISTS:  # whose size is that of the list
        return capture.count > 1
    return capture.count > 0 or (capture.container.size or 0) > 0


def _is_download(capture: Capture) -> bool:
    """Tell whether this may be a file from a server that does not state its length."""
    return capture.source.location.lower().startswith("http") and capture.format not in ("mpjpeg", *_PLAYLISTS)


def _comes_at_once(capture: Capture) -> bool:
    if not _is_download(capture):
        return False
    deadline, held = time.monotonic() + 1, []
    for packet in itertools.islice(capture.packets, _BURST):
        held.append(packet)
        if time.monotonic() > deadline:
            break
    capture.packets = itertools.chain(held, capture.packets)
    return time.monotonic() <= deadline


class _Receiver(threading.Thread):
    """Reads as fast as the source sends, so that nothing queues up in the network's buffers."""

    def __init__(self, source: Source, every: int, threads: int | None, capture: Capture) -> None:
        super().__init__(name="pedcore-live", daemon=True)
        self.stopping = threading.Event()
        self._source, self._every, self._threads, self._capture = source, every, threads, capture
        self._latest: deque[Frame] = deque(maxlen=1)
        self._arrived = threading.Event()
        self._error: Exception | None = None
        self._index, self._origin = 0, 0.0
        self._first: tuple[int | None, int] | None = None
        self._seen: deque[tuple[int | None, int]] = deque(maxlen=4 * _BURST)

    def newest(self) -> Frame | None:
        while not self._latest and self.is_alive():
            self._arrived.wait(0.2)  # with a timeout, or Windows holds back Ctrl-C
            self._arrived.clear()
        if self._error:
            raise self._error
        return self._latest.pop() if self._latest else None

    def run(self) -> None:
        try:
            while True:
                with closing(self._capture), suppress(OSError):
                    self._receive()
                if not self._reconnect():
                    return
        except Exception as error:
            self._error = error
        finally:
            self._arrived.set()

    def _receive(self) -> None:
        capture, due, shown = self._capture, time.monotonic(), 0.0
        capture.packets = self._unseen(capture.packets)
        for frame in capture:
            if capture.format in _PLAYLISTS:  # seconds of it come at once, so play it as a player does
                due, shown = due + min((frame.time or 0) - shown, 1), frame.time or 0
                self.stopping.wait(due - time.monotonic())
            if self.stopping.is_set():
                return
            now = time.monotonic()
            self._origin = self._origin or now
            if self._index % self._every == 0:
                self._latest.append(replace(frame, index=self._index, time=round(now - self._origin, 6)))
                self._arrived.set()
            self._index += 1

    def _unseen(self, packets: Iterator[av.Packet[Any]]) -> Iterator[av.Packet[Any]]:
        """Leave out the segments that a playlist repeats to a new connection, and stop if a download starts over."""
        for place, packet in enumerate(packets):
            mark = packet.pts, zlib.crc32(packet)
            if place == 0 and _is_download(self._capture):
                if mark == self._first:
                    self.stopping.set()
                self._first = mark
            if self._capture.format in _PLAYLISTS:
                if mark in self._seen:
                    continue
                self._seen.append(mark)
            yield packet

    def _reconnect(self) -> bool:
        if not self.stopping.is_set():
            warn(f"{self._source.name}: connection lost after {self._index} frames; reconnecting")
        wait = _FIRST_WAIT
        while not self.stopping.wait(wait):
            with suppress(OSError):
                self._capture = Capture(self._source, self._threads)
                if not (self._capture.format in _PLAYLISTS and _states_its_end(self._capture)):
                    return True
                self._capture.close()  # the broadcast is over, and its recording has taken its place
                break
            wait = min(2 * wait, _LONGEST_WAIT)
        return False
