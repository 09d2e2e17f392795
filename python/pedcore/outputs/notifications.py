"""Alerts to people and webhooks, through Apprise."""

from __future__ import annotations

import logging
import queue
import threading
from contextlib import suppress
from typing import NamedTuple

from apprise import Apprise, AppriseAsset, NotifyFormat
from apprise.attachment.memory import AttachMemory

_MOST_WAITING = 100
_WAITS = (1, 2, 4, 8, *[15] * 40)  # Seconds after each failure. An alert that is never taken must not block the rest.

log = logging.getLogger(__name__)


class Alert(NamedTuple):
    """A message, with a picture or without."""

    title: str
    body: str
    jpeg: bytes | None = None


class Notifier:
    """Sends alerts to one Apprise address, on a thread of its own. An address is secret, so the log says `name`."""

    def __init__(self, name: str, address: str) -> None:
        logging.getLogger("apprise").disabled = True  # Its lines quote addresses.
        self._name, self._apprise = name, Apprise(asset=AppriseAsset(app_id="pedcore", async_mode=False))
        if not self._apprise.add(address):
            raise ValueError("Apprise does not know this address; a webhook is json://HOST/PATH, or jsons:// with TLS")
        self._waiting = queue.Queue[Alert | None](_MOST_WAITING)
        self._closing, self._lock = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._deliver, name="pedcore-notify", daemon=True)
        self._thread.start()

    def send(self, alert: Alert | None) -> None:
        """Queue an alert and return at once. A full queue loses its oldest. None ends the thread."""
        with self._lock:
            if self._waiting.full():
                log.warning("%s has %d alerts waiting, so the oldest is dropped", self._name, _MOST_WAITING)
                with suppress(queue.Empty):
                    self._waiting.get_nowait()
            self._waiting.put(alert)

    def close(self) -> None:
        """Give the waiting alerts a last second."""
        self._closing.set()
        self.send(None)
        self._thread.join(1)

    def _deliver(self) -> None:
        while alert := self._waiting.get():
            for wait in _WAITS:
                if self._is_taken(alert) or self._closing.is_set():
                    break
                if wait == _WAITS[0]:
                    log.warning("%s did not take an alert; it will be tried again", self._name)
                self._closing.wait(wait)
            else:
                log.error("%s did not take an alert in %d tries, so it is dropped", self._name, len(_WAITS))

    def _is_taken(self, alert: Alert) -> bool:
        picture = AttachMemory(alert.jpeg, "snapshot.jpg", "image/jpeg") if alert.jpeg else None
        return bool(self._apprise.notify(alert.body, alert.title, body_format=NotifyFormat.TEXT, attach=picture))
