"""A camera's own packets, kept and written to a file with no encoding."""

from __future__ import annotations

import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from pedcore._atomic import atomic_path
from pedcore.media.video.ffmpeg import Clock, av
from pedcore.media.video.reader import Capture

_TICKS = 90_000
_MP4_CODECS = ("h264", "hevc", "av1", "libdav1d", "vp9")
_NO_STAMPS = av.format.Flags.no_timestamps.value


class Encoding(NamedTuple):
    """How the packets of one connection are coded."""

    template: av.VideoStream  # a copy of its stream, which outlives it
    signature: tuple[str, int, int, bytes | None]  # packets with equal ones can share a file
    step: float  # seconds from frame to frame


class Packet(NamedTuple):
    """One coded frame, which came at `time` on the frames' clock."""

    time: float
    keyframe: bool
    data: bytes
    stamp: float  # when it is decoded, in seconds on the camera's clock
    delay: float  # and how much later it is shown
    encoding: Encoding

    @property
    def size(self) -> int:
        return len(self.data)

    @property
    def suffix(self) -> str:
        """That of a file which can hold it."""
        return ".mp4" if self.encoding.signature[0] in _MP4_CODECS else ".mkv"


def tapped(capture: Capture, now: Callable[[], float], tap: Callable[[Packet], object]) -> Iterator[av.Packet[Any]]:
    """Return the capture's packets, each of which is also given to `tap` as it passes, if a clip could hold it."""
    codec = capture.video.codec_context
    if codec.name == "rawvideo":  # as from a webcam, which would fill a clip in a second
        return capture.packets
    try:
        template = av.open(io.BytesIO(), "w", "matroska").add_stream_from_template(capture.video, opaque=True)
    except ValueError:  # a codec such as Windows Media
        return capture.packets
    encoding = Encoding(template, (codec.name, codec.width, codec.height, codec.extradata), float(1 / capture.rate))
    stamped = capture.finite or not (capture.format == "mpjpeg" or capture.container.format.flags & _NO_STAMPS)
    clock, guess = Clock(), None  # at its origin, since the first packets of Matroska and RTSP have no decoding time

    def passed(packet: av.Packet[Any]) -> av.Packet[Any]:
        nonlocal guess
        time = stamp = now()
        delay, tick = 0.0, float(packet.time_base)
        if stamped:
            if guess is None:
                guess = (packet.pts or 0) * tick - codec.reorder_depth * encoding.step
            stamp = clock.time(None if packet.dts is None else packet.dts * tick, encoding.step)
            if packet.pts is not None:
                delay = max(packet.pts * tick - (guess if clock.origin is None else clock.origin) - stamp, 0.0)
        tap(Packet(time, packet.is_keyframe, bytes(packet), stamp, delay, encoding))
        return packet

    return map(passed, capture.packets)


def write_clip(path: Path, packets: Iterable[Packet]) -> None:
    """Write `packets` from their first key frame, and until the coding changes. `path` ends in their `suffix`.

    Where they span several connections, each goes on from its first key frame with no pause.
    """
    runs = [list(run) for _, run in itertools.groupby(packets, lambda packet: id(packet.encoding))]
    runs = [kept for run in runs if (kept := list(itertools.dropwhile(lambda packet: not packet.keyframe, run)))]
    if not runs:
        raise ValueError(f"{path}: the clip has no key frame")
    template, signature, _ = runs[0][0].encoding
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with atomic_path(path) as draft, av.open(str(draft), "w", container_options=options) as output:
        video, start = output.add_stream_from_template(template, opaque=True), 0.0
        if signature[0] == "hevc":
            video.codec_context.codec_tag = "hvc1"  # Apple's players take no other
        for run in itertools.takewhile(lambda run: run[0].encoding.signature == signature, runs):
            offset, last = start - run[0].stamp, -1
            for packet in run:
                coded: av.Packet[Any] = av.Packet(packet.data)
                coded.stream, coded.time_base, coded.is_keyframe = video, Fraction(1, _TICKS), packet.keyframe
                coded.dts = last = max(round((offset + packet.stamp) * _TICKS), last + _TICKS // 1000)
                coded.pts, coded.duration = last + round(packet.delay * _TICKS), round(packet.encoding.step * _TICKS)
                output.mux(coded)
            start = last / _TICKS + run[0].encoding.step
