"""The one path of every command that reads sources.

It finds the sources, guards the outputs, searches here or on a cluster, names bad files, logs for ``--resume``, shows
progress and a summary, and ends cleanly on Ctrl-C and SIGTERM. A command adds only its own options and consumers::

    @click.command("tally")
    @click.option("--draw", type=click.Path())
    @reads_sources()                                  # from pedcore.cli.request
    def command(request: Request, draw: str | None) -> None:
        from pedcore.cli.run import Run               # here, so that --help stays quick

        run = Run(request, "csv", track=True, settings={"--draw": draw and Path(draw)})
        pictures = [Pictures(run, "--draw", draw, paint)] if draw else []   # from pedcore.cli.pictures
        run.feed(*pictures, Tally(run))

    class Tally(Consumer):
        def __init__(self, run): self._run = run
        def start(self): self._text = self._run.text(); self._text.write("frame,people\\n")
        def add(self, seen): self._text.write(f"{seen.frame.index},{len(seen.found)}\\n")

A consumer needs no code for ``--resume``. A resumed run plays the earlier results to it again from the first, and
`Run.text` passes over what the file holds already. So it only has to give the same text for the same results.
"""

from __future__ import annotations

import io
import itertools
import sys
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, cast

from pedcore._progress import note, progress
from pedcore.cli.plan import Plan
from pedcore.cli.request import Request
from pedcore.cli.signals import uninterrupted
from pedcore.cli.text_file import TextFile
from pedcore.detector import Detector
from pedcore.streaming.jobs import Ended, Event, Job, Seen, only_photos
from pedcore.streaming.reread import with_pictures
from pedcore.streaming.scan import scan
from pedcore.streaming.sifting import Sieve

if TYPE_CHECKING:
    from pedcore.cli.journal import Journal


class Consumer:
    """Makes one output from a run's results. Override the calls that you need; they come in the order below.

    No signal breaks into any but `targets`. An error from any of them ends the run with status 1.
    """

    def targets(self) -> Iterable[Path]:
        """List, once each, the files that this will write, other than `Run.text`.

        If their names are not known yet, list the existing files that could be replaced. The run refuses inputs, and
        existing files unless the user allows it. It may ask again with fewer `Run.jobs`, so read those here.
        """
        return ()

    def check(self, first: Seen) -> None:
        """Refuse options that do not suit the first result, before any file is touched."""

    def start(self) -> None:
        """Get ready for the first result. Touch no file sooner: a run without a result leaves all as it was."""

    def add(self, seen: Seen) -> None:
        """Take a result.

        ``seen.found`` holds the people, ``seen.faint`` also the boxes under the threshold, ``seen.size`` the picture's
        width and height, and ``seen.job.source`` the source. ``seen.frame`` has ``index``, ``time`` (None for a photo),
        ``name`` and ``image``. The pixels are always to be had, but they are only converted, or read again for a
        replayed result, when ``image`` is first used. So keep the frame, and look at it only if you must.
        """

    def end(self) -> None:
        """Finish a sequence that had a result: one video or camera, or a run of photos. It may have broken off."""

    def close(self, finished: bool) -> None:
        """Complete the output and let go of it. The run is not `finished` after Ctrl-C, SIGTERM or an error."""

    def summary(self) -> str:
        """Return a few words for the closing line, such as "3 events"."""
        return ""


class Run(Plan):
    """One command's pass over its sources. See `Plan` for more attributes, and for `short_names` and `keeps`.

    Parameters
    ----------
    request : Request
    format : str or None
        The format of the text in ``--output``, such as "csv" or "jsonl", or None if that is a folder.
    track : bool
        Give each result's people ``ids``, from a new tracker for each sequence.
    faint : float
        Search down to this score, for ``seen.faint``.
    settings : mapping
        The command's own options that a resumed run must repeat, such as ``{"--gap": 2.0}``: what JSON can hold, or a
        `Path`.

    Attributes
    ----------
    detector : Detector
        With the user's options.
    track : bool
    """

    def __init__(
        self,
        request: Request,
        format: str | None,
        *,
        track: bool = False,
        faint: float = 1,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.detector = Detector(**request.options)
        super().__init__(request, format)
        self.track = track
        self._sieve = Sieve.of(self.detector, track, faint)
        self._own_settings = {"--format": format, "--track": track or None, **(settings or {})}
        self._journal: Journal | None = None
        self._file: TextFile | None = None
        self._started: list[Consumer] = []
        self._in_sequence = False
        self._pictures = self._detections = self._replayed = self._failures = 0

    def text(self) -> TextIO:
        """Open ``--output``, or standard output, as UTF-8. Call it in `Consumer.start`; the run closes it.

        Call ``flush`` after what a reader should get at once.
        """
        if self.output is not None:
            self._file = TextFile(self.output, extend_only=self.verifying)
            return cast(TextIO, self._file)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
        return sys.stdout

    def feed(self, *consumers: Consumer) -> None:
        """Give every result to each consumer in turn, and sum up. If a source failed, exit with status 1."""
        self._check_targets(lambda: [path for consumer in consumers for path in consumer.targets()])
        unit, quiet = "photo" if only_photos(self.jobs) else "frame", self.request.quiet
        with ExitStack() as stack:
            self._open_journal(stack)
            if not quiet:
                stack.callback(self._sum_up, unit, time.perf_counter())
            events = stack.enter_context(closing(self._sieve.sift(with_pictures(self._events()))))
            stack.push(lambda error, *_: self._close(finished=error is None))
            total = None if quiet else self._pictures_left()
            for people in progress(
                self._steps(self._deliver(events, consumers)), total=total, unit=unit, show=not quiet
            ):
                self._pictures += 1
                self._detections += people
        if self._failures:
            raise SystemExit(1)

    def _steps(self, results: Iterable[Seen]) -> Iterator[int]:
        """Yield the number of people in each result, and a 0 for each frame that a thinned recording left out."""
        job, index = None, 0
        for seen in results:
            if seen.job.thin and seen.job == job and not self.live:
                yield from [0] * ((seen.frame.index - index) // self.request.every - 1)
            job, index = seen.job, seen.frame.index
            yield len(seen.found)

    def _open_journal(self, stack: ExitStack) -> None:
        if self.verifying:
            note(f"{self.output} has no log of an unfinished run, so everything is done again and checked against it")
        elif self._journal_path is not None:
            from pedcore.cli.journal import Journal

            log = self._journal = Journal(self._journal_path, self._settings(self._own_settings))
            stack.push(lambda error, *_: log.close(finished=error is None and not self._failures))
            if self.request.resume and log.load():
                self.jobs = log.remaining(self.jobs)

    def _events(self) -> Generator[Event]:
        """Yield each job's earlier results, then its new ones, and then its end."""
        request = self.request
        if request.scheduler:
            from pedcore.streaming.dask import scan_on_cluster

            fresh = scan_on_cluster(self._sieve, self.jobs, request.every, request.scheduler)
        else:
            fresh = scan(self._sieve.searcher, self.jobs, request.every)
        with closing(fresh):
            for job in self.jobs:
                yield from self._journal.replay(job) if self._journal else ()
                for event in [Ended(job)] if job.done else fresh:
                    yield event
                    if isinstance(event, Ended):
                        break

    def _deliver(self, events: Iterable[Event], consumers: Iterable[Consumer]) -> Iterator[Seen]:
        """Pass on each event and then log it, so that what is logged is written. Yield the new results."""
        journal, following = self._journal, itertools.islice(self.jobs, 1, None)
        for event in events:
            if isinstance(event, Ended):
                with uninterrupted:
                    self._end_job(event, next(following, None))
                continue
            with uninterrupted:
                if not self._started:
                    self._start(consumers, event)
                self._in_sequence = True
                for consumer in consumers:
                    consumer.add(event)
                if event.replayed:
                    self._replayed += 1
                    continue
                if journal:
                    journal.add(event)
            yield event

    def _start(self, consumers: Iterable[Consumer], first: Seen) -> None:
        for consumer in consumers:
            consumer.check(first)
        if self._journal:
            self._journal.begin()
        for consumer in consumers:
            consumer.start()
            self._started.append(consumer)

    def _end_job(self, event: Ended, following: Job | None) -> None:
        if event.job.sequence or following is None or following.sequence:
            self._end_sequence()
        if event.error:
            self._failures += 1
            note(f"Error: {event.error}")
        elif self._journal and self._started and event.job.sequence and not event.job.done:
            self._journal.add(event)

    def _end_sequence(self) -> None:
        if self._in_sequence:
            self._in_sequence = False
            for consumer in self._started:
                consumer.end()

    def _close(self, *, finished: bool) -> None:
        """Close every consumer, even if one fails. What broke a run off is the error to report, and no later one."""
        with uninterrupted, suppress(*() if finished else (OSError, ValueError)), ExitStack() as stack:
            if self._file is not None:
                stack.callback(self._file.close)
                if finished:
                    stack.push(lambda error, *_, file=self._file: None if error else file.end_here())
                else:
                    self._file.break_off()
            for consumer in reversed(self._started):
                stack.callback(consumer.close, finished)
            self._end_sequence()

    def _pictures_left(self) -> int | None:
        """Count the photos or frames to come, where that is cheap."""
        todo = [job for job in self.jobs if not job.done]
        if only_photos(todo):
            return len(todo)
        if len(todo) == 1 and Path(todo[0].source.location).is_file():
            from pedcore.media.video.reader import Capture

            with suppress(OSError, ImportError), closing(Capture(todo[0].source)) as capture:
                return len(range(todo[0].start, capture.count, self.request.every)) or None
        return None

    def _sum_up(self, unit: str, began: float) -> None:
        seconds = time.perf_counter() - began
        parts = [consumer.summary() for consumer in self._started]
        if self._pictures:
            found = f"{counted(self._detections, 'detection')} in {counted(self._pictures, unit)}"
            parts.append(f"{found}, {seconds:.2f} s ({self._pictures / seconds:.1f} a second)")
        if self._replayed:
            parts.append(f"{counted(self._replayed, unit)} done before")
        if self._failures and len(self.jobs) > 1:
            parts.append(f"{self._failures} of {len(self.jobs)} files failed")
        if any(parts):
            note("; ".join(filter(None, parts)))


def counted(number: int, noun: str) -> str:
    """Return "1 frame" or "2 frames"."""
    return f"{number} {noun}{'s' * (number != 1)}"
