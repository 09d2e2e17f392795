"""The log behind ``--resume``: each result of an unfinished run, exact and in no particular format.

A resumed run plays it back into fresh writers, so it gives what an unbroken run gives wherever the break fell.
The first line holds the settings; each later one is ``[name, stamp, result]``, with a null result for a source's end.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pedcore.cli.text_file import append
from pedcore.detections import Detections
from pedcore.media.frame import Frame
from pedcore.streaming.jobs import Event, Job, Seen

_compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@dataclass
class _Entry:
    """What the log holds of one source."""

    stamp: list[int]
    spans: list[list[int]] = field(default_factory=list)  # byte ranges, one for each run that worked on it
    start: int = 0
    done: bool = False


class Journal:
    """An open log, locked against a second run. Unless it is loaded, `begin` starts it afresh."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self._path, self._settings, self._begun = path, settings | {"log format": 2}, False
        self._new_folders = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("a+b", buffering=0)
        self._entries: dict[str, _Entry] = {}
        self._stamps: dict[str, list[int]] = {}
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._file.close()
                raise OSError(f"{path}: another run is writing this output") from None
            except OSError:
                pass  # some network drives have no locks

    def load(self) -> bool:
        """Take up an earlier run's results as far as they are whole, and tell whether there was such a run."""
        with self._path.open("rb") as file:
            head = file.readline()
            if not head.endswith(b"\n"):
                return False
            try:
                earlier = dict(json.loads(head))
            except (ValueError, TypeError):
                raise ValueError(f"{self._path} is damaged; pass --overwrite to start again") from None
            now = json.loads(json.dumps(self._settings))
            if changed := sorted(key for key in earlier | now if earlier.get(key) != now.get(key)):
                raise ValueError(
                    f"cannot resume: the earlier run had another {' and '.join(changed)}; "
                    "repeat its options, or pass --overwrite to start again"
                )
            end = len(head)
            with suppress(ValueError, TypeError):
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    self._index(line, end)
                    end += len(line)
        self._file.truncate(end)
        self._begun = True
        return True

    def remaining(self, jobs: list[Job]) -> list[Job]:
        """Mark in `jobs` what is done already. A file that has changed since is done again."""
        if gone := self._entries.keys() - {job.source.name for job in jobs}:
            raise ValueError(
                f"cannot resume: {min(gone)} is no longer among the sources, and its results would be lost; "
                "name the same sources from the same folder, or choose another --output"
            )
        marked = []
        for job in jobs:
            entry = self._entries.get(job.source.name)
            if entry is not None and entry.stamp != self._stamp(job):
                del self._entries[job.source.name]
                entry = None
            marked.append(job if entry is None else job._replace(start=entry.start, done=entry.done))
        return marked

    def replay(self, job: Job) -> Iterator[Seen]:
        """Yield what earlier runs found for `job`, without pixels."""
        entry = self._entries.get(job.source.name)
        if entry is None:
            return
        with self._path.open("rb") as file:
            for start, end in entry.spans:
                file.seek(start)
                while file.tell() < end:
                    index, time, size, boxes, *tracked = json.loads(file.readline())[2]
                    frame = Frame(job.place if time is None else index, time, job.source.name)
                    seen = Seen(job, frame, _detections(*boxes), tuple(size))
                    # Only a sequence that goes on needs its tracker back, which costs decoding it again.
                    if tracked and job.sequence and job.done:
                        seen = seen._replace(found=_detections(*tracked[0]), faint=seen.found)
                    yield seen

    def begin(self) -> None:
        """Get ready for the first result."""
        if not self._begun:
            self._file.truncate(0)
            self._put(self._settings)
            self._begun = True

    def add(self, event: Event) -> None:
        """Log a result with all its boxes, or that a video is done."""
        result = None
        if isinstance(event, Seen):
            boxes = event.found if event.faint is None else event.faint
            result = [event.frame.index, event.frame.time, event.size, _lists(boxes)]
            if event.found.ids is not None:
                result.append([*_lists(event.found), event.found.ids.tolist()])
        self._put([event.job.source.name, self._stamp(event.job), result])

    def close(self, *, finished: bool) -> None:
        """Close the log, and remove it if the run has `finished` or it holds nothing."""
        empty = not self._file.seek(0, os.SEEK_END)
        self._file.close()
        if finished or empty:
            self._path.unlink(missing_ok=True)
            with suppress(OSError):  # they hold results
                for folder in self._new_folders:
                    folder.rmdir()

    def _index(self, line: bytes, offset: int) -> None:
        name, stamp, result = json.loads(line)
        entry = self._entries.get(name)
        if entry is None or entry.stamp != stamp:
            entry = self._entries[name] = _Entry(stamp)
        entry.done = result is None or result[1] is None  # a photo has no time, and just one result
        if result is not None:
            entry.start = result[0] + 1
            if not entry.spans or entry.spans[-1][1] != offset:
                entry.spans.append([offset, offset])
            entry.spans[-1][1] += len(line)

    def _stamp(self, job: Job) -> list[int]:
        """Return the file's size and age, as first seen in this run: a video may still be growing."""
        if job.source.name not in self._stamps:
            self._stamps = {job.source.name: []}
            with suppress(OSError):
                status = os.stat(job.source.location)  # noqa: PTH116 (a Path costs more than the call)
                self._stamps[job.source.name] = [status.st_size, status.st_mtime_ns]
        return self._stamps[job.source.name]

    def _put(self, value: object) -> None:
        append(self._file, _compact(value).encode() + b"\n")


def _lists(found: Detections) -> list[Any]:
    return [found.xywh.tolist(), found.scores.tolist()]


def _detections(xywh: list[list[float]], scores: list[float], ids: list[int] | None = None) -> Detections:
    return Detections(xywh, scores, ids=ids)
