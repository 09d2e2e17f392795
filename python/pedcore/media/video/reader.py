"""Frames from video files, cameras and streams."""

from __future__ import annotations

import errno
import itertools
import struct
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from fractions import Fraction
from typing import Any

from pedcore._checks import MAX_PIXELS, thread_count
from pedcore.media.frame import Frame
from pedcore.media.sources import Source
from pedcore.media.video.damage import Damage
from pedcore.media.video.ffmpeg import Clock, SideDataContainer, av, log
from pedcore.media.video.opening import open_container
from pedcore.media.video.picture import VideoPicture

PLAYLISTS = ("hls", "dash")
_MOST_THREADS = 8  # each holds frames of its own
_MOST_STRETCH = 8


class Capture:
    """An open video file, camera or stream. Iterating yields its frames, and then raises if some were lost.

    `rate`, `count` (of frames, or 0) and `finite` are as it states them. `packets` are those yet to be decoded.
    """

    def __init__(self, source: Source, threads: int | None = None) -> None:
        self.source, self._damage, self.clock = source, Damage(), Clock()
        with ExitStack() as stack, self._damage.watching():
            stack.enter_context(log.borrowed())
            self.container = stack.enter_context(open_container(source))
            videos = [s for s in self.container.streams.video if not s.disposition & s.disposition.attached_pic]
            best = self.container.streams.best("video")
            if not videos or (video := next((s for s in videos if s is best), videos[0])).codec_context is None:
                raise OSError(errno.EIO, "Its video has an unknown codec" if videos else "Holds no video", source.name)
            self._stack = stack.pop_all()
        self._video, self._decoder = video, video.codec_context
        self._decoder.thread_type, self._decoder.thread_count = "AUTO", min(thread_count(threads), _MOST_THREADS)
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}
        rate = next((r for r in (video.guessed_rate, video.average_rate) if r and 1e-3 <= r <= 1000), Fraction(25))
        self.rate = Fraction(rate.numerator, rate.denominator)  # PyAV 19 has a type of its own
        self.format = self.container.format.name.partition(",")[0]
        estimate = round((self.container.duration or 0) / av.time_base * (video.average_rate or self.rate))
        self.count = video.frames if self.format == "mov" else estimate  # an MP4's duration grows with its fragments
        # A playlist's size is that of the list.
        self.finite = self.count > 1 if self.format in PLAYLISTS else self.count > 0 or (self.container.size or 0) > 0
        self.packets: Iterator[av.Packet[Any]] = self._demux()

    def close(self) -> None:
        self._decoder.flush_buffers()  # PyAV 17 would free the decoder's threads while they wait for the GIL to log
        self.packets = iter(())
        self._stack.close()

    def __iter__(self) -> Generator[Frame]:
        video, decoder, index, tick = self._video, self._decoder, -1, float(self._video.time_base or 0)
        # The container's pixel shape overrules the codec's, which may change on the way.
        stated = video.sample_aspect_ratio if video.sample_aspect_ratio != decoder.sample_aspect_ratio else None
        shape, turn, step = 1.0, (1, 0, 0, 1), float(1 / self.rate)
        for index, frame in enumerate(self._decode()):
            if index == 0 or (frame.width, frame.height) == (decoder.width, decoder.height):
                shape = float(stated or decoder.sample_aspect_ratio or 1)
                shape = shape if 1 / _MOST_STRETCH <= shape <= _MOST_STRETCH else 1
            # `frame.side_data` would make a cycle, and leave each frame to the garbage collector.
            if matrix := SideDataContainer(frame).get("DISPLAYMATRIX"):  # type: ignore[call-arg]
                turn = struct.unpack_from("2i4x2i", bytes(matrix))
            stamp = frame.dts if self.format == "avi" else frame.pts  # an AVI has no other
            time = self.clock.time(None if stamp is None else stamp * tick, step)
            yield Frame(index, round(time, 6), self.source.name, picture=VideoPicture(frame, shape, turn))
        if self._damage.cause or index < 0:
            cause = self._damage.cause or "no frame can be decoded"
            raise OSError(f"{self.source.name}: the video is cut or damaged ({cause}); {index + 1} frames read")

    def recording(self, every: int = 1, start: int = 0) -> Generator[Frame]:
        """Yield frames 0, `every`, ... but for those before `start`, and close.

        The others are decoded and dropped, since seeking is not exact in every format.
        """
        before, again = log.concealments(), self._decoder.thread_count > 1
        with closing(self):
            yield from (frame for frame in self if frame.index >= start and frame.index % every == 0)
        if again and log.concealments() > before:  # perhaps in another video; only a lone thread flags them all
            with closing(Capture(self.source, threads=1)) as alone:
                deque(alone, maxlen=0)

    def _demux(self) -> Generator[av.Packet[Any]]:
        packets = self.container.demux()
        try:
            while True:
                with self._damage.watching():
                    packet = next(packets, None)
                if packet is None:
                    break
                if packet.size:
                    self._damage.count(packet, packet.stream is self._video)
                    if packet.stream is self._video:
                        yield packet
        except av.FFmpegError as error:
            # A server that states no length ends by hanging up.
            if error.errno != errno.EIO or (self.container.size or 0) > 0:
                self._damage.note(f"reading failed: {error.strerror}")
        self._damage.check_end(self.container, self._video)

    def _decode(self) -> Generator[av.VideoFrame]:
        joined_late = None  # a recording that starts between key frames has nothing to show at first
        for packet in itertools.chain(self.packets, [None]):
            if joined_late is None and packet is not None:
                joined_late = not packet.is_keyframe
            with self._damage.watching():
                try:
                    frames = self._decoder.decode(packet)
                except av.FFmpegError:
                    frames = []
                    if not joined_late:
                        self._damage.note("a frame cannot be decoded")
            log.concealments()  # or the lines would pile up
            for frame in frames:
                joined_late = joined_late and not frame.key_frame
                if frame.is_corrupt and not joined_late:
                    self._damage.note("a frame has errors")
                yield frame


def recorded_frames(source: Source, every: int = 1, start: int = 0, threads: int | None = None) -> Generator[Frame]:
    """Open a video file and yield its `Capture.recording`."""
    yield from Capture(source, threads).recording(every, start)
