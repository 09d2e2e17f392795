"""Resuming: a cache of the detect stage, in a log that lasts until the run has succeeded.

A resumed run gets the same events as an unbroken one, so the later stages need no code for it. The log's first line
holds the settings. Each later one is ``[name, stamp, result]``, where the end of a video has its length for a result.
"""

from __future__ import annotations

import json
import os
import sys
from array import array
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pedcore._atomic import append
from pedcore.detections import Detections
from pedcore.media.frame import Frame, time_of
from pedcore.pipeline.tasks import RESET_INTERVAL, FrameResult, SourceEnded, Task, batches

_compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class _Logged:
    """What the log holds of one source."""

    def __init__(self, stamp: list[int]) -> None:
        self.stamp, self.offsets, self.next_frame, self.ended = stamp, array("q"), 0, False
        self.seconds: float | None = None


class ResultCache:
    """An open log, locked against a second run. Unless it is loaded, `begin` starts it afresh.

    Attributes
    ----------
    overwrite : bool
        Whether the run that began the log was allowed to replace files.
    """

    def __init__(self, path: Path, settings: dict[str, Any], overwrite: bool) -> None:
        self._path, self.overwrite, self._begun = path, overwrite, False
        self._settings = json.loads(json.dumps(settings | {"log format": 4}, default=repr))
        self._logged: dict[str, _Logged] = {}
        self._new_folders = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("a+b", buffering=0)
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._file.close()
                raise OSError(f"{path}: another run is writing this output") from None
            except OSError:
                pass  # some network drives have no locks

    def load(self, tasks: list[Task]) -> None:
        """Take up an earlier run's results as far as they are whole, but for files that have changed since."""
        with self._path.open("rb") as file:
            head = file.readline()
            if not head.endswith(b"\n"):
                return
            self._check_settings(head)
            end = len(head)
            with suppress(ValueError, TypeError):
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    self._index(line, end)
                    end += len(line)
        if gone := self._logged.keys() - {task.source.name for task in tasks}:
            raise ValueError(
                f"cannot resume: {min(gone)} is no longer among the sources, and its results would be lost; "
                "name the same sources from the same folder, or choose another --output"
            )
        for task in tasks:
            if (logged := self._logged.get(task.source.name)) and logged.stamp != _stamp(task):
                del self._logged[task.source.name]
        self._file.truncate(end)
        self._begun = True

    def begin(self) -> None:
        """Get ready for the first result."""
        if not self._begun:
            self._file.truncate(0)
            self._put(self._settings | {"overwrite": self.overwrite})
            self._begun = True

    def search(
        self, search: Callable[[list[Task]], Generator[Any]], stateful: bool, tasks: Iterable[Task]
    ) -> Generator[object]:
        """Yield what ``search(tasks)`` would. An event is logged once the outputs have had it."""
        tasks = list(tasks)
        unfinished = {task.source.name: task for task in self._to_search(tasks, stateful)}
        with closing(search(list(unfinished.values()))) as fresh:
            for task in tasks:
                logged = self._logged.get(task.source.name) or _Logged(_stamp(task))
                done = self._is_done(task)
                yield from self._replay(task, logged, done)
                for event in fresh if task.source.name in unfinished else ():
                    ended = isinstance(event, SourceEnded)
                    if not done and (ended or event.frame.index >= logged.next_frame):
                        yield event
                        self._log(event, logged.stamp)
                    if ended or task.is_photo:
                        break

    def close(self, *, succeeded: bool) -> None:
        """Close the log, and remove it if the run has `succeeded` or it holds nothing."""
        empty = not self._file.seek(0, os.SEEK_END)
        self._file.close()
        if succeeded or empty:
            self._path.unlink(missing_ok=True)
            with suppress(OSError):  # they hold results
                for folder in self._new_folders:
                    folder.rmdir()

    def _check_settings(self, head: bytes) -> None:
        try:
            earlier = dict(json.loads(head))
        except (ValueError, TypeError):
            raise ValueError(f"{self._path} is damaged; pass --overwrite to start again") from None
        self.overwrite = bool(earlier.pop("overwrite", False))
        if changed := sorted(key for key in earlier | self._settings if earlier.get(key) != self._settings.get(key)):
            raise ValueError(
                f"cannot resume: the earlier run had another {' and '.join(changed)}; "
                "repeat its options, or pass --overwrite to start again"
            )

    def _index(self, line: bytes, offset: int) -> None:
        name, stamp, result = json.loads(line)
        logged = self._logged.get(name)
        if logged is None or logged.stamp != stamp:
            logged = self._logged[name] = _Logged(stamp)
        logged.ended = not isinstance(result, list)
        if logged.ended:
            logged.seconds = result
        else:
            logged.next_frame = result[0] + 1
            logged.offsets.append(offset)

    def _is_done(self, task: Task) -> bool:
        logged = self._logged.get(task.source.name)
        return logged is not None and (task.is_photo or logged.ended)

    def _to_search(self, tasks: list[Task], stateful: bool) -> Iterator[Task]:
        """Yield the work that is left. A `stateful` detector must see its reset interval again from the start."""
        for batch in batches(tasks, RESET_INTERVAL if stateful else 1):
            first = batch[0]
            if all(map(self._is_done, batch)):
                continue
            if not first.is_photo and (logged := self._logged.get(first.source.name)):
                span = RESET_INTERVAL * first.every if stateful else 1
                batch = [first._replace(start=logged.next_frame // span * span)]
            yield from batch

    def _replay(self, task: Task, logged: _Logged, done: bool) -> Iterator[object]:
        if not logged.offsets:
            return
        task = task._replace(done=done)
        with self._path.open("rb") as file:
            for offset in logged.offsets:
                file.seek(offset)
                index, time, size, boxes, tracked = json.loads(file.readline())[2]
                if task.is_photo:  # others may have come before it since
                    index, time = task.position, time_of(task.position, task.source.fps)
                raw = found = Detections(*boxes)
                if tracked and logged.ended:  # only a sequence that goes on needs its tracker back
                    found = Detections(tracked[0], tracked[1], ids=tracked[2])
                yield FrameResult(task, Frame(index, time, task.source.name), tuple(size), raw, found, cached=True)
        if logged.ended:
            yield SourceEnded(task, seconds=logged.seconds)

    def _log(self, event: FrameResult | SourceEnded, stamp: list[int]) -> None:
        if isinstance(event, FrameResult):
            raw, found = event.raw, event.found
            boxes = [raw.xywh.tolist(), raw.scores.tolist()]
            tracked = None
            if found.ids is not None and event.tracks is None:  # analytics always follow the people themselves
                tracked = [found.xywh.tolist(), found.scores.tolist(), found.ids.tolist()]
            result = [event.frame.index, event.frame.time, event.size, boxes, tracked]
            self._put([event.task.source.name, stamp, result])
        elif self._begun and not event.error:
            self._put([event.task.source.name, stamp, event.seconds])

    def _put(self, value: object) -> None:
        append(self._file, _compact(value).encode() + b"\n")


def _stamp(task: Task) -> list[int]:
    """Return the file's size and age, by which a later run tells that it has changed."""
    with suppress(OSError):
        status = os.stat(task.source.location)  # noqa: PTH116 (a Path costs more than the call)
        return [status.st_size, status.st_mtime_ns]
    return []
