"""Visits, counts and drawings in SQLite, and the snapshots and clips beside it, with one thread that writes."""

from __future__ import annotations

import logging
import re
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from pedcore._atomic import atomic_path, check_folder
from pedcore._errors import describe
from pedcore.analytics.counting import Count

# Each entry takes a store from one `user_version` to the next. Add to them, and never change one.
_MIGRATIONS = [
    """
    CREATE TABLE visits (id INTEGER PRIMARY KEY, camera TEXT NOT NULL, start REAL NOT NULL, last_seen REAL NOT NULL,
        people INTEGER NOT NULL, score REAL NOT NULL, is_open INTEGER NOT NULL);
    CREATE INDEX visits_by_camera ON visits (camera, id);
    CREATE TABLE files (name TEXT PRIMARY KEY, written REAL NOT NULL, bytes INTEGER) WITHOUT ROWID;
    CREATE INDEX files_by_age ON files (written, bytes);
    CREATE TABLE counts (step INTEGER, start INTEGER, camera TEXT, name TEXT, utc_offset INTEGER, until REAL,
        seconds REAL, went_in INTEGER, went_out INTEGER, person_seconds REAL, peak INTEGER, dwell_seconds REAL,
        PRIMARY KEY (step, start, camera, name)) WITHOUT ROWID;
    CREATE TABLE drawings (camera TEXT PRIMARY KEY, configured TEXT NOT NULL, drawn TEXT NOT NULL);
    """
]
_ADD_COUNT = """
    INSERT INTO counts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (step, start, camera, name) DO UPDATE SET
        until = max(until, excluded.until), seconds = seconds + excluded.seconds,
        went_in = went_in + excluded.went_in, went_out = went_out + excluded.went_out,
        person_seconds = person_seconds + excluded.person_seconds, peak = max(peak, excluded.peak),
        dwell_seconds = dwell_seconds + excluded.dwell_seconds
"""
_COUNT_COLUMNS = ("start", "end", "name", "in", "out", "mean", "peak", "dwell", "camera")
# A period is known by the time that the clock shows at its start. In the hour that repeats, short ones come twice.
_SUM_COUNTS = """
    SELECT (start + utc_offset) / :per * :per AS shown, CASE WHEN :per <= 3600 THEN utc_offset END AS ahead,
        max(until), name, sum(went_in), sum(went_out),
        round(sum(person_seconds) / sum(seconds), 6), max(peak), round(sum(dwell_seconds) / sum(went_out), 6), camera
    FROM counts WHERE step = :step AND start >= :since AND start < :until AND (:camera IS NULL OR camera = :camera)
    GROUP BY shown, ahead, camera, name ORDER BY shown - ifnull(ahead, 0), camera, max(peak) IS NOT NULL, name
"""
_LIST_VISITS = """
    SELECT visits.*, snapshot.name, clip.name FROM visits
    LEFT JOIN files AS snapshot ON snapshot.name = 'snapshots/' || id || '.jpg' AND snapshot.bytes IS NOT NULL
    LEFT JOIN files AS clip ON clip.name IN ('clips/' || id || '.mp4', 'clips/' || id || '.mkv')
        AND clip.bytes IS NOT NULL
    WHERE id < :before {} ORDER BY id DESC LIMIT :limit
"""
_EPOCH = datetime(1970, 1, 1)  # with no zone, so that what is added to it is local time
_FILE_NAME = re.compile(r"snapshots/[0-9]{1,20}\.jpg|clips/[0-9]{1,20}\.(mp4|mkv)")
_TICK, _CHORES = 0.5, 5  # Seconds between writes of sightings; and of counts, which would wear a memory card.
_PATIENCE = 1.0  # Seconds that an alert waits for its visit to be stored.
_PROBLEM_SHOWN = 600  # Seconds after the last failure.
_SECONDS_KEPT = 3600  # Counts are kept by the minute for good, and by the second for so long.
_MOST_VISITS, _MOST_COUNTS, _MOST_FILES = 10_000, 20_000, 256  # that wait for a full or slow disk

log = logging.getLogger(__name__)


class VisitRecord(NamedTuple):
    """A visit as it is stored, in Unix time. Its `id` is the millisecond at which it was announced."""

    id: int
    camera: str
    start: float
    last_seen: float
    people: int
    score: float
    is_open: bool

    def as_json(self, snapshot: str | None, clip: str | None) -> dict[str, Any]:
        return {
            "id": self.id,
            "camera": self.camera,
            "start": iso_time(self.start),
            "end": None if self.is_open else iso_time(self.last_seen),
            "people": self.people,
            "score": round(self.score, 4),
            "snapshot": snapshot and f"/{snapshot}",
            "clip": clip and f"/{clip}",
        }


def iso_time(unix_time: float, timespec: str = "milliseconds") -> str:
    """Return the local time in ISO 8601, with its offset."""
    return datetime.fromtimestamp(unix_time).astimezone().isoformat(timespec=timespec)


class Store:
    """The data folder. A write that fails sets `problem`, and raises nothing, so that alerts still go out."""

    def __init__(self, folder: Path, keep_days: float, keep_gigabytes: float) -> None:
        self.folder, self.problem = folder.absolute(), ""
        self._path = self.folder / "pedcore.db"
        self._keep_seconds, self._keep_bytes = keep_days * 86_400, keep_gigabytes * 1e9
        self._lock, self._wake, self._closing = threading.Lock(), threading.Event(), False
        self._visits: dict[int, VisitRecord] = {}
        self._counts: list[tuple[Any, ...]] = []
        self._files: deque[tuple[str, Callable[[Path], object]]] = deque(maxlen=_MOST_FILES)
        self._written = threading.Event()  # is set after the next round of writes
        self._last_id, self._failed_at = 0, 0.0
        self._writer: sqlite3.Connection | None = None
        self._connections = ExitStack()
        check_folder(self.folder)
        try:
            with self._noting_failure((OSError, sqlite3.OperationalError)):  # A full disk is no reason not to start.
                self._open()
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{self._path} is damaged ({error}); move it away to start anew") from None
        self._thread = threading.Thread(target=self._keep_writing, name="pedcore-store", daemon=True)
        self._thread.start()

    def new_id(self) -> int:
        """Return an id for a visit. It comes from the clock, so that it is new even if the store cannot be read."""
        with self._lock:
            self._last_id = max(self._last_id + 1, round(time.time() * 1000))
            return self._last_id

    def save_visit(self, visit: VisitRecord) -> None:
        with self._lock:
            if visit.id in self._visits or len(self._visits) < _MOST_VISITS:
                self._visits[visit.id] = visit

    def save_file(self, name: str, write: Callable[[Path], object]) -> None:
        """Have `write` called with a path to write, which becomes `name` in the folder until it is too old."""
        self._files.append((name, write))

    def add_count(self, camera: str, count: Count) -> None:
        """Add the count of one second of Unix time."""
        start = round(count.start)
        seconds, offset = max(count.end - count.start, 1e-6), time.localtime(start).tm_gmtoff
        person_seconds = None if count.mean is None else count.mean * seconds
        dwell_seconds = None if count.mean is None else (count.dwell or 0) * count.out
        values = camera, count.name, offset, start + seconds, seconds, count.in_, count.out, person_seconds, count.peak
        with self._lock:
            if len(self._counts) < _MOST_COUNTS:
                self._counts += [(step, start - start % step, *values, dwell_seconds) for step in (1, 60)]

    def flush(self) -> None:
        """Wait until what has been handed over is written, or has failed, but no longer than an alert can."""
        written = self._written
        self._wake.set()
        written.wait(_PATIENCE)

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(5)

    def visits(self, camera: str | None, limit: int, before: int) -> list[dict[str, Any]]:
        query = _LIST_VISITS.format("" if camera is None else "AND camera = :camera")
        rows = self._query(query, {"camera": camera, "limit": limit, "before": before})
        return [VisitRecord(*row[:-2]).as_json(*row[-2:]) for row in rows]

    def counts(self, camera: str | None, per: int, since: float, until: float) -> list[dict[str, Any]]:
        """Add up the counts by periods of `per` seconds, which follow the local clock."""
        self.flush()
        step = 60 if per % 60 == 0 else 1
        rows = self._query(_SUM_COUNTS, {"camera": camera, "per": per, "step": step, "since": since, "until": until})
        counts = []
        for shown, ahead, *sums in rows:
            start = round((_EPOCH + timedelta(seconds=shown)).timestamp()) if ahead is None else shown - ahead
            if start >= since:
                counts.append(dict(zip(_COUNT_COLUMNS, (start, *sums), strict=True), clock=iso_time(start, "seconds")))
        return counts

    def if_stored(self, name: str) -> str | None:
        """Return `name` if it is that of a snapshot or clip that is there."""
        return name if _FILE_NAME.fullmatch(name) and (self.folder / name).is_file() else None

    def drawing(self, camera: str, configured: str) -> str:
        """Return what was drawn on the page, unless the configuration's own drawing has changed since."""
        with self._noting_failure():
            for [drawn] in self._query(
                "SELECT drawn FROM drawings WHERE (camera, configured) = (?, ?)", (camera, configured)
            ):
                return str(drawn)
        return configured

    def save_drawing(self, camera: str, configured: str, drawn: str) -> None:
        """Write at once, and raise if that fails, since somebody is waiting to hear."""
        self._query("REPLACE INTO drawings VALUES (?, ?, ?)", (camera, configured, drawn))

    def _query(self, statement: str, parameters: Any) -> list[Any]:
        with closing(sqlite3.connect(self._path)) as connection, connection:
            return connection.execute(statement, parameters).fetchall()

    def _open(self) -> sqlite3.Connection:
        """Claim the folder, bring the store up to date, and finish what a crash left open."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            stack.enter_context(closing(_claim(self.folder)))
            writer = stack.enter_context(closing(sqlite3.connect(self._path, check_same_thread=False)))
            _migrate(writer, self._path)
            with writer:
                writer.execute("UPDATE visits SET is_open = 0 WHERE is_open")
                for [name] in writer.execute("SELECT name FROM files").fetchall():
                    self._measure(writer, name)
            self._last_id = max(self._last_id, writer.execute("SELECT max(id) FROM visits").fetchone()[0] or 0)
            for kind in ("snapshots", "clips"):
                for draft in (self.folder / kind).glob(".pedcore-*"):
                    draft.unlink()
            self._writer, self._connections = writer, stack.pop_all()
        return writer

    def _keep_writing(self) -> None:
        chores_due, last_round = 0.0, False
        while not last_round:
            asked = self._wake.wait(_TICK)
            self._wake.clear()
            last_round, written, self._written = self._closing, self._written, threading.Event()
            chores = time.monotonic() > chores_due
            with self._noting_failure():
                writer = self._writer or self._open()
                with self._noting_failure():  # Deleting may be what makes room.
                    self._write_rows(writer, counts_too=asked or chores or last_round)
                new_files = len(self._files)
                for _ in range(new_files):
                    with self._noting_failure():
                        self._write_file(writer, *self._files.popleft())
                if chores or new_files:
                    chores_due = time.monotonic() + _CHORES
                    self._delete_old(writer)
            written.set()
        self._connections.close()

    def _write_rows(self, writer: sqlite3.Connection, counts_too: bool) -> None:
        with self._lock:
            visits, counts = list(self._visits.values()), list(self._counts) if counts_too else []
        with writer:
            writer.executemany("REPLACE INTO visits VALUES (?, ?, ?, ?, ?, ?, ?)", visits)
            writer.executemany(_ADD_COUNT, counts)
        with self._lock:  # Only now, so that rows that failed are tried again.
            del self._counts[: len(counts)]
            for visit in visits:
                if self._visits[visit.id] is visit:
                    del self._visits[visit.id]

    def _write_file(self, writer: sqlite3.Connection, name: str, write: Callable[[Path], object]) -> None:
        with writer:  # First, so that no crash leaves a file that would never be deleted.
            writer.execute("INSERT OR IGNORE INTO files VALUES (?, ?, NULL)", (name, time.time()))
        try:
            with atomic_path(self.folder / name) as draft:
                write(draft)
        finally:
            with writer:
                self._measure(writer, name)

    def _measure(self, writer: sqlite3.Connection, name: str) -> None:
        try:
            status = (self.folder / name).stat()
        except FileNotFoundError:
            writer.execute("DELETE FROM files WHERE name = ?", (name,))
        else:
            writer.execute("REPLACE INTO files VALUES (?, ?, ?)", (name, status.st_mtime, status.st_size))

    def _delete_old(self, writer: sqlite3.Connection) -> None:
        now, deleted = time.time(), []
        [total] = writer.execute("SELECT total(bytes) FROM files").fetchone()
        with closing(writer.execute("SELECT name, written, bytes FROM files ORDER BY written")) as oldest_first:
            for name, written, size in oldest_first:
                if total <= self._keep_bytes and written >= now - self._keep_seconds:
                    break
                (self.folder / name).unlink(missing_ok=True)
                deleted.append((name,))
                total -= size or 0
        with writer:
            writer.executemany("DELETE FROM files WHERE name = ?", deleted)
            writer.execute("DELETE FROM counts WHERE step = 1 AND start < ?", (now - _SECONDS_KEPT,))

    @contextmanager
    def _noting_failure(self, kinds: Any = Exception) -> Iterator[None]:
        try:
            yield
        except kinds as error:
            if not self.problem:
                log.error("Cannot store everything in %s: %s. Alerts still go out", self.folder, describe(error))
            self.problem, self._failed_at = describe(error), time.monotonic()
        else:
            if self.problem and time.monotonic() > self._failed_at + _PROBLEM_SHOWN:
                self.problem = ""


def _claim(folder: Path) -> sqlite3.Connection:
    """Lock the folder with SQLite's lock, which works on every system and ends with the process."""
    claim = sqlite3.connect(folder / "pedcore.lock", timeout=1, check_same_thread=False)
    try:
        claim.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        claim.close()
        if "locked" in str(error):
            raise ValueError(f"another pedcore serve is using {folder}; stop it, or pass another --data") from None
        raise
    return claim


def _migrate(writer: sqlite3.Connection, path: Path) -> None:
    [version] = writer.execute("PRAGMA user_version").fetchone()
    if version > len(_MIGRATIONS):
        raise ValueError(f"{path} was written by a newer pedcore; upgrade, or pass another --data")
    writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    for number, script in enumerate(_MIGRATIONS[version:], version + 1):
        writer.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
