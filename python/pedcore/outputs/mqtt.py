"""Cameras' states and events on an MQTT broker, with Home Assistant's discovery messages."""

from __future__ import annotations

import json
import logging
import re
import ssl
import sys
import threading
import zlib
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from pedcore import __version__

_AVAILABLE = "pedcore/available"
_MOST_WAITING = 300
_KEEP_ALIVE = 20  # seconds
_ADDRESS = re.compile(
    r"mqtt(?P<tls>s?)://(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?(?P<host>[\w.-]+|\[[\da-f:]+\])(?::(?P<port>\d+))?/?",
    re.IGNORECASE,
)

log = logging.getLogger(__name__)


class Broker:
    """Publishes from paho's own thread, which reconnects by itself. No call waits for the network."""

    def __init__(self, address: str, cameras: Iterable[str]) -> None:
        parts = _ADDRESS.fullmatch(address)
        if parts is None or not 0 < (port := int(parts["port"] or (8883 if parts["tls"] else 1883))) < 2**16:
            raise ValueError("this is no broker's address; pass mqtt://USER:PASSWORD@HOST:PORT, or mqtts:// with TLS")
        self._lock, self._problem = threading.Lock(), ""
        self._states = {_AVAILABLE: "online"} | dict(message for name in cameras for message in _discovery(name))
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if parts["user"]:
            client.username_pw_set(unquote(parts["user"]), parts["password"] and unquote(parts["password"]))
        if parts["tls"]:
            client.tls_set()
        client.on_connect = self._greet
        client.on_connect_fail = self._fail
        client.will_set(_AVAILABLE, "offline", qos=1, retain=True)
        client.max_queued_messages_set(_MOST_WAITING)
        client.reconnect_delay_set(1, 10)
        client.connect_async(parts["host"].strip("[]"), port, _KEEP_ALIVE)

    def start(self) -> None:
        self._client.loop_start()

    def set_state(self, camera: str, leaf: str, state: str) -> None:
        """Publish a state if it has changed. It is retained, and sent again on each connection."""
        topic = _topic(camera, leaf)
        with self._lock:
            if self._states.get(topic) != state:
                self._states[topic] = state
                if self._client.is_connected():
                    self._client.publish(topic, state, retain=True)

    def send(self, camera: str, leaf: str, payload: str | bytes, *, retain: bool = False) -> None:
        """Publish an event. It waits for a broker that is away, in a bounded queue."""
        self._client.publish(_topic(camera, leaf), payload, qos=1, retain=retain)

    def close(self) -> None:
        """Say that the service is offline, and give the waiting messages a last second."""
        goodbye = self._client.publish(_AVAILABLE, "offline", qos=1, retain=True)
        if goodbye.rc == 0:
            goodbye.wait_for_publish(1)
        if goodbye.rc == 0 and goodbye.is_published():  # Otherwise the last will says it.
            self._client.disconnect()
            self._client.loop_stop()
        self._client.on_connect = self._client.on_connect_fail = None  # paho closes its last sockets when it is freed

    def _greet(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._report(f"refused the connection: {reason}")
            return
        log.info("Connected to the MQTT broker")
        with self._lock:
            self._problem = ""
            for topic, state in self._states.items():
                client.publish(topic, state, retain=True)

    def _fail(self, *_: object) -> None:
        error = sys.exc_info()[1]  # which paho is handling, and does not pass on
        if isinstance(error, ssl.SSLCertVerificationError):
            self._report(f"has a certificate that is refused ({error.verify_message}); trust one with SSL_CERT_FILE")
        else:
            self._report("cannot be reached")

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("The MQTT broker %s; it will be tried again", problem)
        self._problem = problem


def _topic(camera: str, leaf: str) -> str:
    """Escape what would end a level or be a wildcard, and what brokers refuse."""
    level = "".join(
        quote(letter, safe="") if letter in "/+#%" or not letter.isprintable() else letter for letter in camera
    )
    return f"pedcore/{level}/{leaf}"


def _discovery(camera: str) -> Iterator[tuple[str, str]]:
    """Yield the topics and messages that make a camera a device in Home Assistant."""
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", camera)
    device = f"pedcore_{plain}" if plain == camera else f"pedcore_{plain}_{zlib.crc32(camera.encode()):08x}"
    service, both = [{"topic": _AVAILABLE}], [{"topic": _AVAILABLE}, {"topic": _topic(camera, "available")}]
    connection = {"device_class": "connectivity", "payload_on": "online", "payload_off": "offline"}
    entities: dict[str, tuple[str, dict[str, Any]]] = {
        "available": ("binary_sensor", {"name": "Connection", "availability": service, **connection}),
        "person": ("binary_sensor", {"device_class": "occupancy"}),
        "people": ("sensor", {"state_class": "measurement", "icon": "mdi:account-multiple"}),
        "snapshot": ("camera", {"availability": service}),
        "visit": ("event", {"event_types": ["start", "end"], "availability": service}),
        "crossing": ("event", {"event_types": ["in", "out"], "availability": service}),
    }
    for leaf, (platform, fields) in entities.items():
        message = {
            "name": leaf.capitalize(),
            "unique_id": f"{device}_{leaf}",
            "topic" if platform == "camera" else "state_topic": _topic(camera, leaf),
            "availability": both,
            "availability_mode": "all",
            "device": {"identifiers": [device], "name": camera, "manufacturer": "pedcore", "sw_version": __version__},
        }
        yield f"homeassistant/{platform}/{device}/{leaf}/config", json.dumps(message | fields)
