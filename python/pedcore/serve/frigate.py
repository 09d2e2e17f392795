"""Frigate's ZeroMQ protocol: a tensor in, and twenty rows of class, score, top, left, bottom and right out."""

from __future__ import annotations

import json
import logging
import threading
from contextlib import suppress

import numpy as np
import zmq

from pedcore.detector import Detector
from pedcore.serve.access import LARGEST_UPLOAD, is_loopback

_ROWS = 20
_READY = json.dumps({"model_available": True, "model_loaded": True}).encode()

log = logging.getLogger(__name__)


class FrigateSocket:
    """Answers at `address`, on a thread of its own, until it is closed."""

    def __init__(self, address: str, detector: Detector, open_detection: bool) -> None:
        scheme, _, place = address.partition("://")
        host = place.rpartition(":")[0].strip("[]")
        if scheme not in ("tcp", "ipc") or (scheme == "tcp" and not host):
            raise ValueError(f"--zmq is {address!r}; pass tcp://HOST:PORT or ipc://PATH")
        if scheme == "tcp" and not (is_loopback(host) or open_detection):
            raise ValueError(
                f"other machines can reach --zmq {address}, and Frigate cannot send PEDCORE_TOKEN; "
                "to allow that, set open_detection: true in the configuration"
            )
        self._detector, self._context = detector, zmq.Context()
        self._socket = self._context.socket(zmq.REP)
        self._socket.linger, self._socket.maxmsgsize, self._socket.ipv6 = 0, LARGEST_UPLOAD, ":" in host
        try:
            self._socket.bind(address.replace("tcp://localhost:", "tcp://127.0.0.1:"))
        except zmq.ZMQError as error:
            self._context.destroy()
            raise OSError(f"cannot listen on --zmq {address}: {error.strerror}") from None
        threading.Thread(target=self._serve, name="pedcore-frigate", daemon=True).start()
        log.info("Answering Frigate at %s", self._socket.get_string(zmq.LAST_ENDPOINT))

    def close(self) -> None:
        self._context.term()

    def _serve(self) -> None:
        with self._socket, suppress(zmq.ContextTerminated):
            while True:
                request = self._socket.recv_multipart(copy=False)
                try:
                    reply = self._answer(request)
                except Exception as error:  # Without a reply the socket is stuck for good.
                    # Rows of zeros would pass for an empty scene, while this makes Frigate log a warning.
                    reply = json.dumps({"error": f"{error!r:.70}"}).encode()
                    log.warning("Cannot answer a request from Frigate: %.200r", error)
                self._socket.send(reply)

    def _answer(self, request: list[zmq.Frame]) -> bytes:
        header = json.loads(request[0].bytes)
        if header.get("model_request"):  # As the answer is yes, Frigate never sends its own model.
            return _READY
        _, tensor = request
        image = np.frombuffer(tensor.buffer, header["dtype"]).reshape(header["shape"])
        if image.ndim == 4:
            image = image.squeeze(0)
        if image.ndim == 3 and image.shape[0] in (1, 3) and image.shape[2] > 4:  # channels first
            image = image.transpose(1, 2, 0)
        found, rows = self._detector(image), np.zeros((_ROWS, 6), np.float32)
        people = min(len(found), _ROWS)
        rows[:people, 1] = found.scores[:people]
        rows[:people, 2:] = found.xyxy[:people, [1, 0, 3, 2]] / (image.shape[:2] * 2)
        return rows.tobytes()
