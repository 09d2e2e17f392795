"""Detection over folders, videos, cameras and iterables, in order and in flat memory."""

from pedcore.media.frame import Frame
from pedcore.streaming.front import stream

__all__ = ["Frame", "stream"]
