"""Puts the service together, runs it, and takes it apart."""

from __future__ import annotations

import logging
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import uvicorn

from pedcore._checks import thread_count
from pedcore._errors import describe
from pedcore.detector import Detector
from pedcore.outputs.mqtt import Broker
from pedcore.outputs.notifications import Notifier
from pedcore.serve.access import Access
from pedcore.serve.camera import Camera
from pedcore.serve.config import Config, detector_options, naming
from pedcore.serve.deepstack import deepstack_routes
from pedcore.serve.frigate import FrigateSocket
from pedcore.serve.reporter import Reporter
from pedcore.serve.routes import make_app
from pedcore.serve.store import Store
from pedcore.serve.turns import Turns

log = logging.getLogger(__name__)


def serve(config: Config, data: Path, host: str, port: int, zmq: str | None = None) -> None:
    """Run until SIGTERM or Ctrl-C. Every mistake in `config` is found before anything is called."""
    access = Access(host, os.environ.get("PEDCORE_TOKEN", "").strip(), config.hosts, config.open_detection)
    with naming("detection"):
        detector = Detector(**detector_options(config.detection))
    with ExitStack() as stack:
        notifiers = []
        for index, address in enumerate(config.notify):
            with naming(field := f"notify.{index}"):
                notifiers.append(stack.enter_context(closing(Notifier(field, address))))
        with naming("mqtt"):
            broker = stack.enter_context(closing(Broker(config.mqtt, config.cameras))) if config.mqtt else None
        listener = stack.enter_context(_listen(host, port))
        if zmq:
            stack.enter_context(closing(FrigateSocket(zmq, detector, config.open_detection)))
        store = stack.enter_context(closing(Store(data, config.keep_days, config.keep_gigabytes)))
        cameras, turns = {}, Turns(thread_count(None))
        for name, settings in config.cameras.items():
            with naming(f"cameras.{name}"):
                reporter = Reporter(name, store, broker, notifiers, config.offline_seconds)
                cameras[name] = Camera(name, settings, store, reporter, turns)
        if broker:
            broker.start()
        for camera in cameras.values():
            camera.start()
            stack.callback(camera.join)
        for camera in cameras.values():
            stack.callback(camera.stop)  # All are told before any is waited for.
        workers = stack.enter_context(ThreadPoolExecutor(thread_count(None), "pedcore-request"))
        app = make_app(access, store, cameras, deepstack_routes(detector, workers))
        # No access log, since a recorder may put the token in the address.
        server = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="warning",
            access_log=False,
            timeout_keep_alive=75,  # A client that asks every five seconds would race the default.
            timeout_graceful_shutdown=2,
        )
        log.info("The page is at http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        uvicorn.Server(server).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise OSError(f"cannot listen on --host {host} --port {port}: {describe(error).partition(' (')[0]}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms behind its head
    return listener
