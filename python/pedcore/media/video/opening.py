"""Opening files, addresses and cameras, each in the way that FFmpeg needs."""

from __future__ import annotations

import errno
import functools
import math
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from pedcore.media.sources import Source
from pedcore.media.video.ffmpeg import ANY_METADATA, av

_SILENCE = 5.0  # seconds until a connection counts as lost
_LONGEST_SEGMENT = 60.0
_LONGEST_PROBE = 2**20  # bytes


def open_container(source: Source) -> av.container.InputContainer:
    """Open a video file, camera or stream, or raise an OSError that names it and quotes no password."""
    try:
        if source.kind == "video":
            return _open(f"file:{Path(source.location).absolute()}")  # or FFmpeg takes "12:30.avi" for an address
        return _open_address(source.location) if "://" in source.location else _open_camera(source.location)
    except av.FFmpegError as error:
        code, why = error.errno, error.strerror
    if source.kind != "video":
        code, why = errno.EIO, f"Cannot connect: {why}"
    elif code not in (errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ELOOP):
        code, why = errno.EIO, f"Not a video that can be read; it may be cut or damaged ({why})"
    raise OSError(code, why, source.name)  # out here, so that it does not carry PyAV's, which has the address


def _open_address(address: str) -> av.container.InputContainer:
    scheme, _, rest = address.partition("://")
    address, silence = f"{scheme.lower()}://{rest}", str(round(_SILENCE * 1e6))
    if address.startswith("rtsp"):
        return _open(address, None, _SILENCE, timeout=silence, rtsp_flags="prefer_tcp", allowed_media_types="video")
    # A playlist is joined two segments from its end, which leaves one to spare on either side.
    connect = functools.partial(_open, address, wait=_LONGEST_SEGMENT, rw_timeout=silence, live_start_index="-2")
    try:
        container = connect()
    except av.FFmpegError as error:
        if error.errno != errno.EIO or not address.startswith("http"):
            raise
        return _open_copy(connect(format="data"), _LONGEST_PROBE)  # it hung up before FFmpeg made out the format
    if not (container.format.name.startswith("mov") and any(stream.frames for stream in container.streams)):
        return container
    with container, suppress(av.FFmpegError):
        if next(container.demux()).size:
            return connect()
    return _open_copy(connect(format="data"))  # the index is at the end, and the server cannot go back from there


def _open_copy(download: av.container.InputContainer, most: float = math.inf) -> av.container.InputContainer:
    with download, tempfile.NamedTemporaryFile() as copy:  # an open file outlives its name
        with suppress(av.FFmpegError):  # a download that is cut off makes a file that is cut
            for packet in download.demux():
                copy.write(packet)
                if copy.tell() > max(download.size or 0, most):
                    raise OSError(errno.EIO, "Cannot connect: the server hung up")
        copy.flush()
        return _open(f"file:{copy.name}")


def _open_camera(name: str) -> av.container.InputContainer:
    if sys.platform == "win32":
        cameras = [device.name for device in av.enumerate_input_devices("dshow") if "video" in device.media_types]
        return _open(f"video={dict(enumerate(cameras)).get(int(name))}", "dshow")
    if sys.platform == "darwin":
        return _open(f"{name}:none", "avfoundation", framerate="30")
    return _open(f"/dev/video{int(name)}" if name.isdecimal() else name, "v4l2")


def _open(
    name: str, format: str | None = None, wait: float | None = None, **options: str
) -> av.container.InputContainer:
    timeout = None if wait is None else (4 * _SILENCE, wait)
    return av.open(name, "r", format, container_options=options, timeout=timeout, **ANY_METADATA)
