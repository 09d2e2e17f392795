"""Frames from video files, cameras and streams."""

from __future__ import annotations

import errno
import itertools
import struct
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from datetime import datetime
from fractions import Fraction
from typing import Any

from pedcore._checks import MAX_PIXELS, thread_count
from pedcore._progress import warn
from pedcore.media.frame import Frame
from pedcore.media.sources import Source
from pedcore.media.video.damage import Damage
from pedcore.media.video.ffmpeg import Clock, SideDataContainer, av
from pedcore.media.video.opening import demux, open_container
from pedcore.media.video.picture import VideoPicture

_MOST_THREADS = 8  # each holds frames of its own
_PIXELS_PER_THREAD = 2_500_000  # in a live frame
_MOST_STRETCH = 8


class Capture:
    """An open video file, camera or stream. Iterating yields its frames, and then raises if some were lost.

    `rate`, `count` (of frames, or 0), `duration` and `creation_time` are as it states them. It is `finite` if it is a
    recording, and not live. `packets` are those yet to be decoded.
    """

    def __init__(self, source: Source, threads: int | None = None) -> None:
        self.source, self.clock = source, Clock()
        with ExitStack() as stack:
            self.container = container = stack.enter_context(open_container(source))
            self._videos = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
            if not self._videos:
                raise OSError(errno.EIO, "Holds no video", source.name)
            best = container.streams.best("video")
            self.video = video = next((s for s in self._videos if s is best), self._videos[0])
            if video.codec_context is None:
                raise OSError(errno.EIO, "Its video has an unknown codec", source.name)
            self.packets: Iterator[av.Packet[Any]] = stack.enter_context(closing(self._demux()))
            self._stack = stack.pop_all()
        self._decoder, self._damage = video.codec_context, Damage(container, video)
        rate = next((r for r in (video.guessed_rate, video.average_rate) if r and 1e-3 <= r <= 1000), Fraction(25))
        self.rate = Fraction(rate.numerator, rate.denominator)  # PyAV 19 has a type of its own
        self.format = container.format.name.partition(",")[0]
        self.duration = container.duration / av.time_base if container.duration else None
        self.creation_time = _creation_time(container.metadata.get("creation_time", ""))
        estimate = round((self.duration or 0) * (video.average_rate or self.rate))
        self.count = video.frames if self.format == "mov" else estimate  # an MP4's duration grows with its fragments
        self.has_length = self.count > 0 or (container.size or 0) > 0
        if self.format == "hls":  # whose size is that of the list
            self.finite = self.count > 1
        elif self.format == "mpjpeg":  # which cameras call "video.mjpg", and some give an enormous length
            self.finite = source.kind == "video"
        else:
            self.finite = source.kind == "video" or self.has_length or source.is_download
        threads = min(thread_count(threads), _MOST_THREADS)
        if not self.finite:  # each further thread holds back a frame: only for large ones, and for at most 0.1 s
            pixels = self._decoder.width * self._decoder.height
            threads = min(threads, 1 + pixels // _PIXELS_PER_THREAD, 1 + self.rate // 10)
        self._decoder.thread_type, self._decoder.thread_count = "AUTO", threads
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}

    def close(self) -> None:
        self._decoder.flush_buffers()  # PyAV 17 would free the decoder's threads while they wait for the GIL to log
        self.packets = iter(())
        self._stack.close()

    def warn_of_other_tracks(self) -> None:
        if len(self._videos) > 1 and self.format != "hls":  # a playlist's tracks are one picture at several sizes
            searched = self._videos.index(self.video) + 1
            name = "a stream" if self.source.kind == "live" else self.source.name  # a camera's path may be its key
            warn(f"{name} has {len(self._videos)} video tracks, and only track {searched} is searched")

    def __iter__(self) -> Generator[Frame]:
        video, decoder, index, tick = self.video, self._decoder, -1, float(self.video.time_base or 0)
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
            time = index / self.source.fps if self.source.fps and self.finite else time
            yield Frame(index, round(time, 6), self.source.name, picture=VideoPicture(frame, shape, turn))
        if self._damage.cause or index < 0:
            cause = self._damage.cause or "no frame can be decoded"
            raise OSError(f"{self.source.name}: the video is cut or damaged ({cause}); {index + 1} frames read")

    def _demux(self) -> Generator[av.Packet[Any]]:
        try:
            for packet in demux(self.container):
                self._damage.count(packet)
                if packet.stream is self.video:
                    yield packet
        except av.FFmpegError as error:
            self._damage.read_failed(error)
        self._damage.check_end()

    def _decode(self) -> Generator[av.VideoFrame]:
        joined_late = None  # a recording that starts between key frames has nothing to show at first
        for packet in itertools.chain(self.packets, [None]):
            if joined_late is None and packet is not None:
                joined_late = not packet.is_keyframe
            try:
                frames = self._decoder.decode(packet)
            except av.FFmpegError:
                frames = []
                if not joined_late:
                    self._damage.note("a frame cannot be decoded")
            for frame in frames:
                joined_late = joined_late and not frame.key_frame
                if frame.is_corrupt and not joined_late:
                    self._damage.note("a frame has errors")
                yield frame


def _creation_time(text: str) -> datetime | None:
    """Read ISO 8601, with no zone as local time. A clock that was never set counts as none."""
    try:
        time = datetime.fromisoformat(text.replace("Z", "+00:00"))
        return time.astimezone(time.tzinfo) if time.year > 1980 else None
    except ValueError:
        return None


def recorded_frames(
    source: Source, every: int = 1, start: int = 0, threads: int | None = None
) -> Generator[Frame, None, float]:
    """Yield frames 0, `every`, ... from `start` on, and return the video's length in seconds.

    The others are decoded too, as seeking is not always exact.
    """
    with closing(Capture(source, threads)) as capture:
        capture.warn_of_other_tracks()
        for frame in capture:
            if frame.index >= start and frame.index % every == 0:
                yield frame
        return round((frame.time or 0) + 1 / (source.fps or float(capture.rate)), 6)
