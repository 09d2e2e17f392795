"""Whether a recording gave all that it holds, by what its demuxer and decoder know."""

from __future__ import annotations

import logging
import re
from collections import deque
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pedcore.video.ffmpeg import av

# Whole files draw other complaints, so only these count.
_LOSS = re.compile(
    "ended prematurely|invalid as first byte|exceeds containing master|Packet mismatch"
    "|CRC mismatch|asf bad header|incomplete packet|Failed to open segment|PES packet size mismatch|EOI missing"
)
_UNKNOWN_COUNT = 2**30  # or more, in an AVI that was written to a pipe


class _Concealments(logging.Handler):
    """Counts the frames that were patched up on a decoder's own threads, in any video of this process."""

    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += record.getMessage().startswith("concealing")


# FFmpeg tells of some damage only in its log. That goes no further, as it may quote a password.
concealments, _logger = _Concealments(), logging.getLogger("libav")
_logger.addHandler(concealments)
av.logging.set_skip_repeated(False)
if av.logging.get_level() is None:
    av.logging.set_level(av.logging.INFO)
    _logger.setLevel(logging.INFO)
    _logger.propagate = False


class Damage:
    """Gathers the signs of damage. `cause` is the first, in words."""

    def __init__(self) -> None:
        self.cause: str | None = None
        self._packets = self._bytes = 0
        self._recent: deque[av.Packet[Any]] = deque(maxlen=3)
        self._seconds = self._longest_step = 0.0

    def note(self, cause: str) -> None:
        self.cause = self.cause or cause

    def read_log(self, log: list[tuple[int, str, str]]) -> None:
        overread = False  # many whole JPEG frames lack their end mark, or only it
        for _, name, message in log:
            if message.startswith("Packet corrupt") and name not in ("mpegts", "hls"):  # for those, see `count`
                self.note("a packet is incomplete")
            overread |= message.startswith("overread")
            if (loss := _LOSS.search(message)) and (overread or loss[0] != "EOI missing"):
                self.note(f'FFmpeg says "{loss[0]}"')  # and no more, as the rest may be an address

    def count(self, packet: av.Packet[Any]) -> None:
        """Take in a packet of any stream."""
        if packet.stream.type == "video":
            # A transport stream also flags the joint between two whole recordings, but a key frame follows that.
            self._recent.append(packet)
            if len(self._recent) == 3 and self._recent[0].is_corrupt and not any(p.is_keyframe for p in self._recent):
                self.note("packets are missing")
        self._packets += 1
        self._bytes = max(self._bytes, (packet.pos or 0) + packet.size)
        if packet.pts is not None:
            end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
            self._longest_step = max(self._longest_step, end - (self._seconds or end))
            self._seconds = max(self._seconds, end)

    def check_end(self, container: av.container.InputContainer, video: av.VideoStream, packets: int) -> None:
        """Compare what was read, `packets` of it from `video`, with what the container states."""
        kind = container.format.name.partition(",")[0]
        if kind in ("avi", "mov") and packets < len(video.index_entries):
            self.note(f"its index lists {len(video.index_entries)} frames")
        if kind == "avi" and (video.duration or 0) < video.frames < _UNKNOWN_COUNT:
            self.note("the file is shorter than its header says")
        # Only an index, of under 20 bytes for each, follows the last of an MP4's fragments.
        if kind == "mov" and packets > video.frames and (container.size or 0) > self._bytes + 20 * self._packets + 256:
            self.note("a fragment cannot be read")
        duration = container.duration
        if kind == "asf" and container.name.startswith("file:"):  # FFmpeg hides it if it sees that the file is cut
            with (
                Path(container.name[5:]).open("rb") as file,
                av.open(SimpleNamespace(read=file.read), "r", "asf", metadata_errors="ignore") as unsized,
            ):
                duration = unsized.duration
        if (
            kind in ("asf", "flv")
            and (stated := (duration or 0) / av.time_base) > self._seconds + self._longest_step + 0.2
        ):
            self.note(f"it should last {stated:.1f} s")
