"""Carries out a plan of ``pedcore detect``, passing each result on as it comes."""

from __future__ import annotations

import functools
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pedcore._progress import note, progress
from pedcore.cli import sinks
from pedcore.cli.detect_plan import Plan
from pedcore.detector import Detector
from pedcore.streaming.jobs import Ended, Event, Seen, only_photos
from pedcore.streaming.scan import scan

if TYPE_CHECKING:
    from pedcore.cli.drawing import Drawer
    from pedcore.cli.journal import Journal


def run(detector: Detector, plan: Plan) -> bool:
    """Write all results, sum up, and tell whether every source was read."""
    with ExitStack() as stack:
        outputs = _Outputs(plan, stack)
        request, jobs = plan.request, outputs.jobs
        if request.scheduler:
            from pedcore.streaming.dask import scan_on_cluster

            events = scan_on_cluster(detector, jobs, request.every, request.scheduler)
        else:
            events = scan(detector, jobs, request.every)
        stack.enter_context(closing(events))
        unit = "photo" if only_photos(jobs) else "frame"
        total = None if request.quiet else outputs.pictures_left()
        pictures, people, began = 0, 0, time.perf_counter()
        try:
            for seen in progress(outputs.write(events), total=total, unit=unit, show=not request.quiet):
                pictures, people = pictures + 1, people + len(seen.found)
        finally:
            seconds = time.perf_counter() - began
            summary = []
            if pictures:
                found = f"{people} {'person' if people == 1 else 'people'} in {pictures} {unit}{'s' * (pictures != 1)}"
                summary.append(f"{found}, {seconds:.2f} s ({pictures / seconds:.1f} a second)")
            if outputs.replayed:
                summary.append(f"{outputs.replayed} {unit}s were done before")
            if outputs.failures and len(jobs) > 1:
                summary.append(f"{outputs.failures} of {len(jobs)} files failed")
            if summary and not request.quiet:
                note("; ".join(summary))
    return not outputs.failures


class _Outputs:
    """The results, drawings and log of a run. None is touched until there is a result to put in it."""

    def __init__(self, plan: Plan, stack: ExitStack) -> None:
        self.jobs = plan.jobs
        self.failures = self.replayed = 0
        self._plan, self._stack, self._every = plan, stack, plan.request.every
        self._journal: Journal | None = None
        self._drawer: Drawer | None = None
        if plan.verifying:
            note(f"{plan.output} has no log of an unfinished run, so everything is done again and checked against it")
        elif plan.journal is not None:
            self._open_journal(plan.journal)
        drawn = {name: path for name, path in plan.drawn.items() if not (plan.verifying and path.exists())}
        if drawn:
            from pedcore.cli import drawing

            self._drawer = stack.enter_context(closing(drawing.Drawer(drawn, self._every)))

    def write(self, events: Generator[Event]) -> Iterator[Seen]:
        """Write each job's earlier results and then its new ones, and yield the new ones."""
        journal, drawer = self._journal, self._drawer
        for job in self.jobs:
            for seen in journal.replay(job) if journal else ():
                if drawer:
                    drawer.draw(job, seen)
                self._write(seen)
                self.replayed += 1
            error = None
            for event in () if job.done else events:
                if isinstance(event, Ended):
                    error = event.error
                    break
                # In this order, a logged result has been drawn, and a written one has been logged.
                if drawer:
                    drawer.draw(job, event)
                if journal:
                    journal.add(job, event)
                self._write(event)
                yield event
            if drawer and job.source.kind != "photo":
                drawer.close()
            if error:
                self.failures += 1
                note(f"Error: {error}")
            elif journal and job.source.kind == "video" and not job.done:
                journal.add(job, None)

    def pictures_left(self) -> int | None:
        """Count the photos or frames to come, where that is cheap."""
        todo = [job for job in self.jobs if not job.done]
        if only_photos(todo):
            return len(todo)
        if len(todo) == 1 and Path(todo[0].source.location).is_file():
            from pedcore.video.reader import open_capture

            with suppress(OSError, ImportError), open_capture(todo[0].source) as capture:
                return len(range(todo[0].start, capture.count, self._every)) or None
        return None

    @functools.cached_property
    def _write(self) -> sinks.Write:
        plan = self._plan
        policy: sinks.Policy = "extend" if plan.verifying else "replace"
        if plan.format == "yolo":
            return self._stack.enter_context(plan.yolo_folder.open(policy))
        return self._stack.enter_context(sinks.open_text(plan.output, plan.format, plan.jobs, policy))

    def _open_journal(self, path: Path) -> None:
        from pedcore.cli import journal

        log = self._journal = journal.Journal(path, self._plan.settings())
        self._stack.push(lambda error, *_: log.close(finished=error is None and not self.failures))
        if self._plan.request.resume and log.load():
            self.jobs = log.remaining(self.jobs)
