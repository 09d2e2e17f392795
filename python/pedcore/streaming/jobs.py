"""The work that a list of sources stands for, how it may be split, and what comes of it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from pedcore.media.frame import Frame
from pedcore.media.sources import Source

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.media.images.picture import Picture

EPOCH = 1000
"""Frames after which a filter's memory starts afresh. No result depends on frames before its epoch, so an interrupted
run can be continued exactly, and epochs can go to different machines."""


class Job(NamedTuple):
    """One source to scan."""

    source: Source
    place: int = 0
    """Of a photo, among all the photos."""
    start: int = 0
    """The first frame whose result is wanted."""
    done: bool = False
    """Nothing is wanted, though a filter with a memory may have to see it again."""
    thin: bool = False
    """With the motion filter, a recording's frames are thinned to five or ten a second."""

    @property
    def sequence(self) -> Source | None:
        """What neighbouring jobs share if they are one sequence, as a run of photos is. Each video is its own."""
        return None if self.source.kind == "photo" else self.source


class Seen(NamedTuple):
    """The people in one photo or frame."""

    job: Job
    frame: Frame
    found: Detections
    size: tuple[int, int] | None
    """The picture's width and height. It is None only for an image from an iterable."""
    faint: Detections | None = None
    """Every box that the search gave, before the threshold and the tracker. A `Sieve` fills it in."""
    searched: Picture | None = None
    """The picture with the search's planes at hand, until a `Sieve` has had it."""

    @property
    def replayed(self) -> bool:
        """Whether an earlier run found this, and is being resumed."""
        return self.job.done or self.frame.index < self.job.start


class Ended(NamedTuple):
    """The last event of each job. Its `error`, if any, names the source."""

    job: Job
    error: str | None = None


Event = Seen | Ended


def plan(sources: Iterable[Source], every: int, *, thin: bool = False) -> list[Job]:
    """Make a job of each video and of every `every`-th photo."""
    places = itertools.count()
    jobs = (Job(source, next(places) if source.kind == "photo" else 0, thin=thin) for source in sources)
    return [job for job in jobs if job.place % every == 0]


def only_photos(jobs: Iterable[Job]) -> bool:
    """Tell whether no job is a video or a live source."""
    return all(job.source.kind == "photo" for job in jobs)


def batches(jobs: Iterable[Job], every: int, *, stateful: bool, size: int | None = None) -> Iterator[list[Job]]:
    """Split the work still to do into independent parts: single videos, and runs of photos.

    A run is one epoch if the detector is `stateful`, and otherwise up to `size` photos.
    """
    size = EPOCH if stateful else size

    def part(job: Job) -> Source | int:
        return job.sequence or (job.place // every // size if size else 0)

    for _, group in itertools.groupby(jobs, part):
        batch = [job for job in group if stateful or not job.done]
        if not all(job.done for job in batch):
            yield batch
