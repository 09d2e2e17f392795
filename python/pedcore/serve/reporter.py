"""Turns one camera's events into rows, files and alerts."""

from __future__ import annotations

import io
import json
import logging
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from PIL import Image

from pedcore._text import counted
from pedcore.analytics.counting import Count, Crossing
from pedcore.analytics.visits import Visit, VisitEnded, VisitStarted
from pedcore.media.video.clips import write_clip
from pedcore.outputs.clips import ClipBuffer
from pedcore.outputs.mqtt import Broker
from pedcore.outputs.notifications import Alert, Notifier
from pedcore.serve.store import Store, VisitRecord, iso_time

log = logging.getLogger(__name__)


def encode_jpeg(pixels: Any) -> bytes:
    with io.BytesIO() as file:
        Image.fromarray(pixels).save(file, "JPEG", quality=85)
        return file.getvalue()


class Reporter:
    """Is called on its camera's thread, with events in Unix time. It hands all slow work to other threads."""

    def __init__(
        self, camera: str, store: Store, broker: Broker | None, notifiers: Sequence[Notifier], offline_seconds: float
    ) -> None:
        self.clips = ClipBuffer()
        self._camera, self._store, self._broker, self._notifiers = camera, store, broker, notifiers
        self._offline_seconds, self._offline_since, self._offline_told = offline_seconds, time.monotonic(), False
        self._visit: Visit | None = None
        self._id, self._clip = 0, ""
        self._problem: str | None = ""
        for leaf, state in {"available": "offline", "person": "OFF", "people": "0"}.items():
            self._set_state(leaf, state)

    def add(self, event: object) -> None:
        if isinstance(event, VisitStarted):
            self._start_visit(event.visit)
        elif isinstance(event, VisitEnded):
            self._visit = event.visit
            self.end_visit()
        elif isinstance(event, Count):
            self._store.add_count(self._camera, event)
        elif isinstance(event, Crossing):
            crossing = {"name": event.name, "direction": event.direction, "time": iso_time(event.time), "id": event.id}
            self._publish("crossing", {"camera": self._camera, **crossing}, event.direction)

    def set_people(self, people: int) -> None:
        self._set_state("people", str(people))

    def update_visit(self, visit: Visit | None) -> None:
        """Keep the last sighting, at which the visit would be closed after a crash."""
        if visit and self._visit and visit.start == self._visit.start:  # or its events are yet to come
            self._visit = visit
            self._store.save_visit(self._record(visit, is_open=True))
        if self.clips.full:
            self._save_clip()

    def set_problem(self, problem: str | None) -> None:
        """Take, again and again, why the camera is offline, or None while it is online."""
        if problem != self._problem:
            log.log(logging.WARNING if problem else logging.INFO, "%r is %s", self._camera, _state_in_words(problem))
            self._set_state("available", "online" if problem is None else "offline")
        self._problem = problem
        if problem is None:
            self._offline_since = time.monotonic()
        stays_offline = problem is not None and time.monotonic() >= self._offline_since + self._offline_seconds
        if stays_offline != self._offline_told:
            self._offline_told = stays_offline
            title = f"{self._camera} is {'offline' if stays_offline else 'online again'}"
            self._notify(Alert(title, f"At {datetime.now():%H:%M:%S}, {self._camera} is {_state_in_words(problem)}"))

    def end_visit(self) -> None:
        """End the visit that is going on, if any."""
        if visit := self._visit:
            self._visit = None
            self._save_clip()
            self._announce(self._record(visit, is_open=False), encode_jpeg(visit.snapshot()))

    def close(self) -> None:
        self.end_visit()
        self._set_state("people", "0")
        self._set_state("available", "offline")

    def _start_visit(self, visit: Visit) -> None:
        self._visit, self._id, self._clip = visit, self._store.new_id(), ""
        self.clips.begin()
        jpeg = encode_jpeg(visit.snapshot())
        self._announce(self._record(visit, is_open=True), jpeg)
        body = f"{counted(visit.people, 'person', 'people')} at {datetime.fromtimestamp(visit.start):%H:%M:%S}"
        self._notify(Alert(f"Someone at {self._camera}", body, jpeg))

    def _announce(self, record: VisitRecord, jpeg: bytes) -> None:
        snapshot = f"snapshots/{record.id}.jpg"
        self._store.save_visit(record)
        self._store.save_file(snapshot, lambda path: path.write_bytes(jpeg))
        self._store.flush()  # First, so that no crash loses a visit that somebody has heard of.
        if self._broker:
            self._broker.send(self._camera, "snapshot", jpeg, retain=True)
        self._set_state("person", "ON" if record.is_open else "OFF")
        files = map(self._store.if_stored, (snapshot, self._clip))
        self._publish("visit", record.as_json(*files), "start" if record.is_open else "end")

    def _record(self, visit: Visit, *, is_open: bool) -> VisitRecord:
        return VisitRecord(self._id, self._camera, visit.start, visit.end, visit.people, visit.score, is_open)

    def _save_clip(self) -> None:
        if packets := self.clips.take():
            self._clip = f"clips/{self._id}{packets[0].suffix}"
            self._store.save_file(self._clip, lambda path: write_clip(path, packets))

    def _set_state(self, leaf: str, state: str) -> None:
        if self._broker:
            self._broker.set_state(self._camera, leaf, state)

    def _publish(self, leaf: str, fields: dict[str, Any], event_type: str) -> None:
        if self._broker:  # Home Assistant's events go by their event_type.
            self._broker.send(self._camera, leaf, json.dumps(fields | {"event_type": event_type}))

    def _notify(self, alert: Alert) -> None:
        for notifier in self._notifiers:
            notifier.send(alert)


def _state_in_words(problem: str | None) -> str:
    return "online" if problem is None else f"offline: {problem or 'no picture has come yet'}"
