"""Whether a recording gave all that it holds, by what its demuxer and decoder know."""

from __future__ import annotations

import math
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pedcore.media.video.ffmpeg import ANY_METADATA, av

# Whole files draw other complaints, so only these count.
_LOSS = re.compile(
    "ended prematurely|invalid as first byte|exceeds containing master|Packet mismatch|CRC mismatch|sync lost"
    "|incomplete packet|Failed to open segment|PES packet size mismatch|EOI missing"
)
# Padding or an index at the end draws these too. The number is the place, less four bytes for each tag of an FLV.
_NO_PACKET = re.compile(r"(?:Packet mismatch 0 11 |ff asf bad header .* at:)(\d+)")
_UNKNOWN_COUNT = 2**30  # or more, in an AVI that was written to a pipe


class Damage:
    """Gathers the signs of damage. `cause` is the first, in words."""

    def __init__(self) -> None:
        self.cause: str | None = None
        self._packets = self._frames = self._bytes = 0
        self._gap = math.inf
        self._recent: deque[av.Packet[Any]] = deque(maxlen=3)
        self._seconds = self._shown = self._longest_step = 0.0

    def note(self, cause: str) -> None:
        self.cause = self.cause or cause

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Look for signs in what FFmpeg logs on this thread."""
        with av.logging.Capture() as log:
            yield
        overread = False  # many whole JPEG frames lack their end mark, or only it
        for _, name, message in log:
            overread |= message.startswith("overread")
            if message.startswith("Packet corrupt") and name not in ("mpegts", "hls"):  # for those, see `count`
                self.note("a packet is incomplete")
            elif gap := _NO_PACKET.match(message):
                self._gap = min(self._gap, int(gap[1]))
            elif (loss := _LOSS.search(message)) and (overread or loss[0] != "EOI missing"):
                self.note(f'FFmpeg says "{loss[0]}"')  # and no more, as the rest may be an address

    def count(self, packet: av.Packet[Any], shown: bool) -> None:
        """Take in a packet of the stream that is `shown`, or of another."""
        self._packets += 1
        self._bytes = max(self._bytes, (packet.pos or 0) + packet.size)
        end = float(((packet.pts or 0) + (packet.duration or 0)) * packet.time_base)
        self._seconds = max(self._seconds, end)
        if shown:
            self._frames += 1
            self._longest_step, self._shown = max(self._longest_step, end - (self._shown or end)), end
            # A transport stream also flags the joint between two whole recordings, but a key frame follows that.
            self._recent.append(packet)
            if len(self._recent) == 3 and self._recent[0].is_corrupt and not any(p.is_keyframe for p in self._recent):
                self.note("packets are missing")
            if _has_a_hole(packet):
                self.note("a frame is partly zeros")

    def check_end(self, container: av.container.InputContainer, video: av.VideoStream) -> None:
        """Compare what was read with what the container states."""
        kind, duration = container.format.name.partition(",")[0], container.duration
        path = Path(container.name[5:]) if container.name.startswith("file:") else None
        if kind in ("avi", "mov") and self._frames < len(video.index_entries):
            self.note(f"its index lists {len(video.index_entries)} frames")
        if kind == "avi" and (video.duration or 0) < video.frames < _UNKNOWN_COUNT:
            self.note("the file is shorter than its header says")
        if kind == "mov" and self._frames > video.frames:
            # Only padding, and an index of under 20 bytes for each packet, follow the last of an MP4's fragments.
            end = self._bytes + 20 * self._packets + 256
            if any(part.strip(b"\0") for part in _parts(path, end)) if path else (container.size or 0) > end:
                self.note("a fragment cannot be read")
        if self._gap + 4 * self._packets + 256 < self._bytes:
            self.note("packets are missing")
        if kind == "ogg" and path and not _closes_ogg(b"".join(_parts(path, self._bytes - 2**17))):
            self.note("its last page is missing")
        if kind == "asf" and path:  # FFmpeg hides the duration if it sees that the file is cut
            with (
                suppress(av.FFmpegError),
                path.open("rb") as file,
                av.open(SimpleNamespace(read=file.read), "r", "asf", **ANY_METADATA) as unsized,
            ):
                duration = unsized.duration
        stated = (duration or 0) / av.time_base
        unsized_matroska = kind == "matroska" and (container.size or 0) <= 0  # whose cut looks like any end
        if (kind in ("asf", "flv", "mxf") or unsized_matroska) and stated > self._seconds + self._longest_step + 0.2:
            self.note(f"it should last {stated:.1f} s")


def _parts(path: Path, start: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(max(start, 0))
        yield from iter(lambda: file.read(2**20), b"")


def _closes_ogg(data: bytes) -> bool:
    """Tell whether the last page in `data` is whole, and flagged as the end of its stream (RFC 3533)."""
    page = data[data.rfind(b"OggS\0") :]
    return len(page) > 27 and page[5] & 4 > 0 and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])


def _has_a_hole(packet: av.Packet[Any]) -> bool:
    """Look for more zeros than the codec can write, where the decoder would make a picture of them."""
    codec: Any = packet.stream.codec_context
    if codec.name == "mjpeg":  # in its scan, where a flat picture may take four zero bits for each block
        scan = bytes(packet).rpartition(b"\xff\xda")[2].partition(b"\xff\xd9")[0].rstrip(b"\0")
        return bytes(256 + codec.width * codec.height // 40) in scan
    # HEVC pads only at the end of a packet, and before the 1 of a start code.
    return codec.name == "hevc" and bytes(packet).partition(bytes(64))[2].lstrip(b"\0")[:1] > b"\1"
