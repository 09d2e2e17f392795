"""Opening files, addresses and cameras, each in the way that FFmpeg needs, and reading their packets."""

from __future__ import annotations

import errno
import functools
import shutil
import sys
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from pedcore.media.addresses import escaped, redirected
from pedcore.media.formats import PLAYLISTS
from pedcore.media.sources import Source
from pedcore.media.video.ffmpeg import av, open_input

_SILENCE = 5.0  # seconds until a connection counts as lost
_LONGEST_SEGMENT = 60.0
_NO_PLAYLIST = {"format_whitelist": ",".join(av.formats_available - {"hls"})}
_NO_FILE = {"protocol_whitelist": "http,https,httpproxy,tcp,tls,crypto,data"}
_connect = functools.partial(open_input, timeout=(4 * _SILENCE, _LONGEST_SEGMENT))


@contextmanager
def open_container(source: Source) -> Iterator[av.container.InputContainer]:
    """Open a video file, camera or stream, or raise an OSError that names it and quotes no password."""
    with ExitStack() as stack:
        try:
            with _unlogged(source.location):
                container = _open(source, stack)
        except av.FFmpegError as error:
            failure = _explained(source, error)
        else:
            stack.callback(_close, container)
            yield container
            return
    raise failure  # out here, so that it does not carry PyAV's error, which has the address


def _close(container: av.container.InputContainer) -> None:
    with _unlogged(container.name):  # RTSP sends its login once more
        container.close()


def demux(container: av.container.InputContainer) -> Generator[av.Packet[Any]]:
    """Yield the packets of all streams. Each stays valid after the container is closed."""
    packets, last_heard = container.demux(), time.monotonic()
    while True:
        try:
            with _unlogged(container.name):
                packet = next(packets)
        except (StopIteration, IndexError):  # PyAV may end so where a stream began after the start
            return
        except BlockingIOError:  # no frame yet, as a Mac's camera says between two
            if time.monotonic() > last_heard + _SILENCE:
                raise
            time.sleep(0.002)
            packets = container.demux()
            continue
        if packet.size:
            yield _copied(packet) if "v4l2" in container.format.name else packet
            last_heard = time.monotonic()


def _open(source: Source, stack: ExitStack) -> av.container.InputContainer:
    name = source.location
    if source.kind == "video":
        if source.suffix in PLAYLISTS and Path(name).is_file():  # FFmpeg would skip most of one that is not finished
            raise OSError(errno.EIO, "A playlist, not a video; pass the files that it lists, or an HLS address", name)
        return open_input(f"file:{Path(name).absolute()}")  # or FFmpeg takes "12:30.avi" for an address
    if "://" in name:
        return _open_address(source, stack)
    if sys.platform == "win32":
        cameras = [device.name for device in av.enumerate_input_devices("dshow") if "video" in device.media_types]
        return open_input(f"video={dict(enumerate(cameras)).get(int(name))}", format="dshow")
    if sys.platform == "darwin":
        return open_input(f"{name}:none", {"framerate": "30"}, format="avfoundation")
    return open_input(f"/dev/video{int(name)}" if name.isdecimal() else name, format="v4l2")


def _open_address(source: Source, stack: ExitStack) -> av.container.InputContainer:
    import ssl  # which files do without

    address, silence = escaped(source.location), str(round(_SILENCE * 1e6))
    options = {"rw_timeout": silence, "tls_verify": "0" if source.insecure else "1"}
    if certificates := ssl.get_default_verify_paths().cafile:  # FFmpeg looks only where its builder kept them
        options["ca_file"] = certificates
    if address.startswith("http"):
        return _open_http(source, address, options, stack)
    if address.startswith("rtsp"):
        options |= {"timeout": silence, "rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
        options["fpsprobesize"] = "0"  # to measure the rate would take seconds, in which no one is seen
        return open_input(address, options, timeout=(4 * _SILENCE, _SILENCE))
    return _connect(address, options)


def _open_http(source: Source, address: str, options: dict[str, str], stack: ExitStack) -> av.container.InputContainer:
    """Open a stream or a playlist; or else a whole copy, in a temporary file that `stack` closes."""
    try:
        container = _connect(address, options | _NO_PLAYLIST)
    except av.FFmpegError as error:
        if error.errno == errno.EINVAL:
            # FFmpeg would fetch a playlist's segments without our options. Two from the end leave one to spare.
            hls = {"live_start_index": "-2", "http_persistent": "0"}
            address = redirected(address, _SILENCE, insecure=source.insecure)
            return _connect(address, hls, format="hls", io_open=lambda url, _, more: _Download(url, more | options))
        if error.errno != errno.EIO or not source.is_download:
            raise
        # It hung up before FFmpeg made out the format: a short file, or a camera that was starting.
        return open_input(stack.enter_context(closing(_Download(address, options, may_hang_up=True))), _NO_PLAYLIST)
    if not (container.format.name.startswith("mov") and any(stream.frames for stream in container.streams)):
        return container
    with container, suppress(av.FFmpegError):
        if next(container.demux()).size:  # else the index is at the end, and the server cannot go back from there
            return _connect(address, options)
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with closing(_Download(address, options)) as download, suppress(av.FFmpegError):  # one cut off makes a cut file
        shutil.copyfileobj(download, copy)
    copy.seek(0)
    return open_input(copy)


class _Download:
    """The bytes at an address, as a file to read."""

    def __init__(self, address: str, options: dict[str, str], *, may_hang_up: bool = False) -> None:
        self.name, self._may_hang_up = address, may_hang_up
        self._container = open_input(address, options | _NO_FILE, format="data")
        self._packets, self._rest = self._container.demux(), b""

    def read(self, size: int = -1) -> bytes:
        try:
            data = self._rest or bytes(next(self._packets, b""))
        except av.FFmpegError as error:
            if error.errno != errno.EIO or not self._may_hang_up:
                raise
            data = b""
        self._rest = data[size:]
        return data[:size]

    def close(self) -> None:
        self._container.close()


def _copied(packet: av.Packet[Any]) -> av.Packet[Any]:
    """Take a packet out of a Video4Linux driver's memory. A raw frame would point into that, and outlive it."""
    copy: av.Packet[Any] = av.Packet(packet.size)
    copy.update(packet)
    copy.stream, copy.time_base = packet.stream, packet.time_base
    copy.pts, copy.is_keyframe = packet.pts, packet.is_keyframe
    return copy


def _unlogged(name: str) -> Any:
    """Drop what FFmpeg logs on this thread about an address, since it quotes passwords. The rest is the program's."""
    return av.logging.Capture() if "://" in name else nullcontext()


def _explained(source: Source, error: av.FFmpegError) -> OSError:
    why = f"Cannot connect: {error.strerror}"
    if source.kind == "video":
        if error.errno in (errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ELOOP):
            return OSError(error.errno, error.strerror, source.name)
        why = f"Not a video that can be read; it may be cut or damaged ({error.strerror})"
    elif source.suffix == ".mpd":
        why = "PyAV's FFmpeg cannot read DASH; use the stream's HLS or RTSP address"
    elif isinstance(error, av.InvalidDataError):
        why = "Cannot connect: it gives no video that can be read, but perhaps a web page or DASH"
    elif error.errno == errno.EIO and "://" in source.name and not source.insecure:  # FFmpeg tells no more
        why = (
            "Cannot connect; check the host's name, and trust a certificate with SSL_CERT_FILE, or any with --insecure"
        )
    return OSError(errno.EIO, why, source.name)
