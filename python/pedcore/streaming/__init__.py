"""Detection over folders, videos, cameras and iterables, in order and in flat memory."""

from pedcore.streaming.front import stream
from pedcore.video.frame import Frame

__all__ = ["Frame", "stream"]
