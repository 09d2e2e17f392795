"""Whether a recording gave all that it holds, by what FFmpeg reports and the lengths that the file states."""

from __future__ import annotations

import errno
import io
import struct
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from pedcore.media.video.ffmpeg import av, open_input
from pedcore.media.video.opening import demux

_JOINED = "another recording is joined to its end, and is not read"
_UNKNOWN_COUNT = 2**30  # or more, in an AVI that was written to a pipe
_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"  # the Matroska elements that hold the frames


class Damage:
    """Gathers the signs of damage. `cause` is the first, in words."""

    def __init__(self, container: av.container.InputContainer, video: av.VideoStream) -> None:
        self.cause: str | None = None
        self._container, self._video, self._format = container, video, container.format.name.partition(",")[0]
        self._recent: deque[av.Packet[Any]] = deque(maxlen=3)
        self._since_key_frame: deque[av.Packet[Any]] = deque(maxlen=1000)
        self._frames, self._last_byte = 0, 0
        self._seconds, self._shown, self._longest_step = 0.0, 0.0, 0.0

    def note(self, cause: str) -> None:
        self.cause = self.cause or cause

    def count(self, packet: av.Packet[Any]) -> None:
        """Take in a packet of any stream."""
        end = float(((packet.pts or 0) + (packet.duration or 0)) * packet.time_base)
        self._seconds = max(self._seconds, end)
        self._last_byte = max(self._last_byte, (packet.pos or 0) + packet.size)
        if packet.is_corrupt and self._format not in ("mpegts", "hls"):
            self.note("a packet is incomplete")
        if packet.stream is self._video:
            self._frames += 1
            if packet.is_keyframe:
                self._since_key_frame.clear()
            if self._format in ("mpegts", "h264") and self._video.codec_context.name == "h264":
                self._since_key_frame.append(packet)
            self._longest_step = max(self._longest_step, end - (self._shown or end))
            self._shown = end
            # A transport stream also flags the joint between two whole recordings, but a key frame follows that.
            self._recent.append(packet)
            if len(self._recent) == 3 and self._recent[0].is_corrupt and not any(p.is_keyframe for p in self._recent):
                self.note("packets are missing")

    def read_failed(self, error: av.FFmpegError) -> None:
        """Take in the demuxer's error, unless it is the usual end: of a download of no stated length, or of HXVS."""
        hung_up = error.errno == errno.EIO and (self._container.size or 0) <= 0 and self._format != "hls"
        if not hung_up and self._format != "hxvs":
            self.note(f"reading failed: {error.strerror}")

    def check_end(self) -> None:
        """Compare what was read with what the container states."""
        video, name = self._video, self._container.name
        path = Path(name.removeprefix("file:"))
        if self._since_key_frame and video.codec_context.thread_count > 1:  # whose threads overlook a cut last frame
            decoder, last = av.CodecContext.create("h264", "r"), self._since_key_frame[-1]
            decoder.thread_count, decoder.extradata = 1, video.codec_context.extradata
            for packet in (*self._since_key_frame, None):
                with suppress(av.FFmpegError):
                    if any(frame.is_corrupt and frame.pts == last.pts for frame in decoder.decode(packet)):
                        self.note("a frame has errors")
        if self._format in ("avi", "mov") and self._frames < len(video.index_entries):
            self.note(f"its index lists {len(video.index_entries)} frames")
        if self._format == "avi" and (video.duration or 0) < video.frames < _UNKNOWN_COUNT:
            self.note("the file is shorter than it says")
        if is_local := name.startswith("file:") and path.is_file():
            with path.open("rb") as file:
                self._check_bytes(file, path.stat().st_size)
        if self._format in ("flv", "mxf") or (self._format in ("matroska", "asf") and not is_local):
            stated = (self._container.duration or 0) / av.time_base
            if stated > self._seconds + self._longest_step + 0.2:
                self.note(f"it should last {stated:.1f} s")

    def _check_bytes(self, file: IO[bytes], size: int) -> None:
        if self._format in _WHOLE and not _WHOLE[self._format](file, size):
            self.note("its parts are not as long as they say")
        if self._format in ("mov", "asf", "flv"):  # FFmpeg stops without a word where the file's header comes again
            file.seek(0)
            header = file.read(12)
            file.seek(self._last_byte)
            if header in file.read(2**24):
                self.note(_JOINED)
        elif self._format == "mpegts":
            for start in (self._last_byte, max(size - 2**20, 0)):
                file.seek(start)
                self._check_tail(io.BytesIO(file.read(2**20)))

    def _check_tail(self, tail: IO[bytes]) -> None:
        """Read a transport stream's end again: parsers drop a last packet's flag, and PyAV hides a late stream."""
        with suppress(av.FFmpegError), open_input(tail, {"fflags": "noparse"}, format="mpegts") as container:
            last_packets = {packet.stream: packet for packet in demux(container)}
            known = {stream.id for stream in self._container.streams}
            for stream, packet in last_packets.items():
                if isinstance(stream, av.VideoStream) and stream.id not in known:
                    self.note(_JOINED)
                if packet.is_corrupt:
                    self.note("a packet is incomplete")


# Each follows the lengths that a file of `size` bytes states. Whatever a recorder puts after the end does not count.


def _whole_mp4(file: IO[bytes], size: int) -> bool:
    start = 0
    while start + 8 <= size:
        file.seek(start)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16).ljust(16))
        length = long_length if length == 1 else length or size - start
        if kind not in (b"moov", b"moof", b"mdat") and not (kind.isalnum() and 8 <= length <= size - start):
            return b"moof\0\0\0\x10mfhd" not in file.read(2**24)  # a fragment that FFmpeg does not get to
        start += max(length, 8)
    return start <= size


def _whole_mkv(file: IO[bytes], size: int) -> bool:
    start, end = 0, size
    while start < end <= size:
        file.seek(start)
        head = file.read(13).ljust(13, b"\0")
        id_bytes = 9 - head[0].bit_length()  # each number's first set bit gives its width (RFC 8794)
        width = 9 - head[id_bytes].bit_length()
        if id_bytes > 4 or width > 8:
            return False
        length = int.from_bytes(head[id_bytes : id_bytes + width], "big") - 128**width
        start += id_bytes + width
        if head.startswith(_SEGMENT) and length != 128**width - 1:  # which stands for "unknown"
            end = start + length
        elif not head.startswith((_SEGMENT, _CLUSTER)):
            start += length
    return start == end <= size


def _whole_asf(file: IO[bytes], size: int) -> bool:
    properties = file.read(2**20).partition(bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"))[2]
    return int.from_bytes(properties[24:32], "little") <= size


def _whole_hxvs(file: IO[bytes], size: int) -> bool:
    start = 16
    while file.seek(start) and (head := file.read(8))[:4] in (b"HXVF", b"HXAF"):
        start += 16 + int.from_bytes(head[4:], "little")
    return start == size or head.startswith(b"HXFI")  # its index, where FFmpeg fails


_WHOLE = {"mov": _whole_mp4, "matroska": _whole_mkv, "asf": _whole_asf, "hxvs": _whole_hxvs}
