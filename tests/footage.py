"""Small videos and a stand-in network camera, for the tests of streams."""

import io
import itertools
import logging
import ssl
import threading
import time
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path

import av
import numpy as np
from PIL import Image

from pedcore.media.frame import Frame
from pedcore.media.images.files import read_image
from pedcore.media.sources import find_sources
from pedcore.media.video.live import Feed
from pedcore.media.video.reader import recorded_frames

_SCENE = read_image(files("pedcore") / "data/demo.jpg")


def walker(step=0):
    """A 160 x 208 view of one person, who moves two pixels a step."""
    left = 270 + 2 * (step % 30)
    return _SCENE[340:548, left : left + 160].copy()


def numbered(number):
    """A frame that shows `number` in binary stripes, which survive any codec."""
    bits = (number >> np.arange(12)) & 1
    return np.broadcast_to(np.repeat(bits * 255, 8).astype(np.uint8)[:, None], (64, 96, 3)).copy()


def number_of(image):
    return int((image[32, 4::8, 0] > 127) @ (1 << np.arange(12)))


def write_video(
    path, images, codec="mjpeg", *, ticks=None, options=None, sound_seconds=0, rate=10, adjust=None, **fields
):
    """Encode at `rate`, or at the given multiples of its step.

    `fields` are set on the encoder, and `adjust(stream)` may set more. The sound is a tone from 1 s to 1.5 s.
    """
    images = list(images)
    if Path(path).suffix not in (".mp4", ".mov"):  # PyAV warns of an option that is not used
        options = {name: value for name, value in (options or {}).items() if name != "movflags"}
    with av.open(str(path), "w", container_options=options) as container:
        video = container.add_stream(codec, rate=rate)
        encoder = video.codec_context
        encoder.height, encoder.width = images[0].shape[:2]
        usual = {"pix_fmt": "yuvj420p" if codec == "mjpeg" else "yuv420p", "gop_size": 50, "bit_rate": 2_000_000}
        for name, value in (usual | fields).items():
            setattr(encoder, name, value)
        if adjust:
            adjust(video)
        sound_codec = {".avi": "pcm_s16le", ".mkv": "pcm_s16le", ".wmv": "wmav2"}.get(Path(path).suffix, "aac")
        sound = container.add_stream(sound_codec, rate=8000, layout="mono", bit_rate=32000) if sound_seconds else None
        for tick, image in zip(ticks or itertools.count(), images, strict=False):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            if "colorspace" in fields:
                matrix = {1: "ITU709", 6: "ITU601"}[encoder.colorspace]
                frame = frame.reformat(
                    format=encoder.pix_fmt, dst_colorspace=matrix, dst_color_range=encoder.color_range
                )
            frame.pts, frame.time_base = tick, 1 / Fraction(rate)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        for start in range(0, round(8000 * sound_seconds), 400):
            samples = 20000 * np.sin(np.arange(start, start + 400) / 2) * (8000 <= start < 12000)
            piece = av.AudioFrame.from_ndarray(samples[None].astype(np.int16), "s16", "mono")
            piece.sample_rate, piece.pts = 8000, start
            container.mux(sound.encode(piece))
        if sound is not None:
            container.mux(sound.encode())
    return path


def frames_of(path, **options):
    return recorded_frames(find_sources([path])[0], **options)


def connect(address, every=1, **options):
    """The frames of a feed, to be closed. Each loss of the connection is logged."""

    def frames(lost=None):
        for item in Feed(find_sources([address], **options)[0], every):
            if isinstance(item, Frame):
                lost = None
                yield item
            elif item.error and not lost:
                logging.getLogger("feed").warning("connection lost: %s", lost := item.error)

    return closing(frames())


def noise(count):
    return np.random.default_rng(0).integers(0, 256, (count, 64, 64, 3), np.uint8)


@contextmanager
def serve(respond, certificate=None):
    """Serve `respond(handler)` on a free loopback port, and yield the address. With a `certificate`, it is https."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(ConnectionError, ssl.SSLError):
                respond(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}/camera"
        finally:
            server.shutdown()


class Camera:
    """Sends numbered Motion JPEG frames at 100 a second, and hangs up after each `frames` of them."""

    def __init__(self, frames=4000):
        self.frames, self.sent, self.connections = frames, 0, 0

    def __call__(self, handler):
        self.connections += 1
        if self.connections == 2:  # as while it restarts
            handler.send_error(503)
            return
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
        handler.end_headers()
        for _ in range(self.frames):
            Image.fromarray(numbered(self.sent)).save(jpeg := io.BytesIO(), "JPEG")
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
            handler.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
            self.sent += 1
            time.sleep(0.01)
