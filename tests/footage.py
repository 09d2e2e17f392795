"""Small videos and a stand-in network camera, for the tests of streams."""

import io
import itertools
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import av
import numpy as np
from PIL import Image

from pedcore.images.files import read_image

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


def write_video(path, images, codec="mjpeg", *, ticks=None, options=None, sound_seconds=0):
    """Encode at 10 frames a second, or at the given tenths of a second."""
    images = list(images)
    with av.open(str(path), "w", options=options) as container:
        video = container.add_stream(codec, rate=10)
        video.height, video.width = images[0].shape[:2]
        video.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        video.gop_size, video.bit_rate = 50, 2_000_000
        sound = container.add_stream("pcm_s16le", rate=8000, layout="mono") if sound_seconds else None
        for tick, image in zip(ticks or itertools.count(), images, strict=False):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, 10)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if sound is not None:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_seconds), np.int16), "s16", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(sound.encode(silence))
    return path


@contextmanager
def serve(respond):
    """Serve `respond(handler)` on a free loopback port, and yield the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(ConnectionError):
                respond(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/camera"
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
