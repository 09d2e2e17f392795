"""The service as a process, and the real programs on loopback that it talks to. The benchmarks use them too."""

import base64
import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
import requests
import yaml
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from PIL import Image

import footage

SIZE = 320, 240
STEPS = 20  # frames of a walk from left to right


def program(name):
    """Return the path of a peer. Without it, skip the test, or fail it in CI."""
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")
    return path


def until(condition, seconds=20):
    """Return the first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@cache
def scene(step=None):
    """A lawn, and on it someone from the embedded frame after `step` steps, if that is given."""
    with Image.open(files("pedcore") / "data/demo.jpg") as demo:
        picture = demo.crop((50, 380, 190, 485)).resize(SIZE)
    if step is not None:
        picture.paste(Image.fromarray(footage.walker(10)).crop((25, 10, 135, 200)), (10 * step, 30))
    return np.asarray(picture)


def jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def one_visit(before, after):
    """The frames of a walk, with so many empty ones before and after it."""
    return [scene(step) for step in (*[None] * before, *range(STEPS), *[None] * after)]


class Doorway:
    """A Motion JPEG camera at ten frames a second, for `footage.serve`. It shows no one until it is told to."""

    def __init__(self):
        self.steps, self.rest, self.walked_in, self.connections = [], None, None, 0
        self.state = "up"  # or "down", "hung" or "rubbish"

    def walk(self, stay=False):
        self.walked_in, self.steps, self.rest = None, list(range(STEPS)), STEPS - 1 if stay else None

    def __call__(self, handler):
        self.connections += 1
        if self.state == "down":
            handler.send_error(503)
            return
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
        handler.end_headers()
        while self.state != "down":
            step = self.steps.pop(0) if self.steps else self.rest
            picture = os.urandom(5000) if self.state == "rubbish" else jpeg(scene(step))
            if step == 0:
                self.walked_in = time.monotonic()
            if self.state != "hung":
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
                handler.wfile.write(head.encode() + picture + b"\r\n")
            time.sleep(0.1 - time.monotonic() % 0.1)


@contextmanager
def doorway(state="up"):
    camera = Doorway()
    camera.state = state
    with footage.serve(camera) as camera.address:
        try:
            yield camera
        finally:
            camera.state = "down"


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def rtsp_camera(folder, frames, codec="h264"):
    """Play `frames` in a loop over RTSP, to me:s3cret, and yield the port."""
    python = program("/usr/bin/python3")  # the system's, which has GStreamer's bindings
    probe = subprocess.run([python, "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"], capture_output=True)
    if probe.returncode:
        program("GStreamer's RTSP server")
    for number, frame in enumerate(frames):
        (folder / f"{number}.jpg").write_bytes(jpeg(frame))
    caps = "image/jpeg,framerate=10/1,width={},height={}".format(*SIZE)
    source = f'multifilesrc location={folder}/%d.jpg loop=true caps="{caps}" ! jpegdec ! videorate'
    script = Path(__file__).parents[1] / "video/rtsp_server.py"
    with running(python, "-I", script, 0, source, codec, stdout=subprocess.PIPE) as server:
        yield int(server.stdout.readline())


class Subscriber:
    """Hears everything on a broker. `messages` has the topic, the payload, the time, and whether it was retained."""

    def __init__(self, port):
        self.messages, subscribed = [], threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_connect = lambda client, *_: client.subscribe("#", 1)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = lambda _, __, m: self.messages.append(
            (m.topic, m.payload, time.monotonic(), m.retain)
        )
        self._client.connect("127.0.0.1", port)
        self._client.loop_start()
        assert subscribed.wait(20)

    def payloads(self, topic):
        return [payload for heard, payload, *_ in list(self.messages) if heard == f"pedcore/{topic}"]

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
        del self._client  # which closes its last sockets


@contextmanager
def mosquitto(port, *, config=None):
    """Run a broker, and yield a `Subscriber` to it. A `config` file must listen on `port` too."""

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running(program("mosquitto"), *(("-c", config) if config else ("-p", port)), stderr=subprocess.DEVNULL):
        until(answers)
        subscriber = Subscriber(port)
        try:
            yield subscriber
        finally:
            subscriber.close()


class Webhook(ThreadingHTTPServer):
    """Keeps the `alerts` that it takes. It refuses them while `status` is an error, and hangs until `free` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _WebhookHandler)
        self.alerts, self.status, self.tries, self.free = [], 200, 0, threading.Event()
        self.address = f"json://127.0.0.1:{self.server_port}/h00k"
        self.free.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.free.set()
        self.shutdown()
        self.server_close()


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        alert, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        pictures = [base64.b64decode(attached["base64"]) for attached in alert["attachments"]]
        self.server.tries += 1
        self.server.free.wait()
        if status == 200:
            self.server.alerts.append(alert | {"pictures": pictures, "time": time.monotonic()})
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()

    def log_message(self, *_):
        pass


class Service:
    """A running ``pedcore serve``. `log` is what it has printed."""

    def __init__(self, process, session):
        self.process, self.session, self.log = process, session, ""
        self.reader = threading.Thread(target=self._read)
        self.reader.start()

    def wait_until_up(self):
        until(lambda: "The page is at" in self.log or not self.reader.is_alive(), 60)
        assert "The page is at" in self.log, self.log
        self.port = int(re.search(r"The page is at \S+:(\d+)", self.log)[1])
        self.address = f"http://127.0.0.1:{self.port}"
        self.request("GET", "/health")

    def request(self, method, path, **options):
        return self.session.request(method, self.address + path, timeout=20, allow_redirects=False, **options)

    def get(self, path, **query):
        reply = self.request("GET", path, params=query)
        assert reply.status_code == 200, reply.text
        return reply.json() if "json" in reply.headers["Content-Type"] else reply.content

    def camera(self, name):
        return next(camera for camera in self.get("/api/cameras") if camera["name"] == name)

    def stop(self):
        self.process.terminate()
        status = self.process.wait(20)
        self.reader.join()
        return status

    def _read(self):
        for line in self.process.stderr:
            self.log += line


@contextmanager
def service(folder, *arguments, environment=(), no_room=False, **config):
    """Run the command on a free port, with its data in `folder`, and `config` as its file.

    With `no_room` it cannot write a byte to any file.
    """
    if config:
        (folder / "pedcore.yaml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
        arguments = (*arguments, "--config", folder / "pedcore.yaml")
    command = sys.executable, "-m", "pedcore", "serve", "--port", 0, "--data", folder / "data", *arguments
    if no_room:
        command = "sh", "-c", 'ulimit -S -f 0; exec "$@"', "sh", *command
    variables = os.environ | {"PEDCORE_TOKEN": "", "no_proxy": "*"} | dict(environment)
    options = {"env": variables, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with running(*command, **options) as process, requests.Session() as session:
        session.trust_env = False
        started = Service(process, session)
        try:
            started.wait_until_up()
            yield started
        finally:
            process.kill()
            started.reader.join()
            print(started.log)
    assert "Traceback" not in started.log
