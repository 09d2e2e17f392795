"""`stream`: from what a user passes to pairs of frames and people."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from pedcore._checks import flag, whole_number
from pedcore._progress import warn
from pedcore.media.frame import Frame
from pedcore.media.sources import find_sources
from pedcore.streaming.jobs import Event, Job, Seen, plan
from pedcore.streaming.scan import scan, scan_images
from pedcore.streaming.sifting import Sieve

if TYPE_CHECKING:
    from pedcore.detections import Detections
    from pedcore.detector import Detector

_ERRORS_QUOTED = 10


def stream(
    detector: Detector, source: Any, *, every: int = 1, track: bool = False, thin: bool = False
) -> Generator[tuple[Frame, Detections]]:
    """Find the people in each picture of a source, in order.

    Parameters
    ----------
    detector : Detector
    source : path, str, int or iterable
        A photo, folder, glob pattern, video, camera number or stream address; a list of those; or an iterable of
        images or of files' paths, which is not read ahead.
    every : int
        Take frames 0, `every`, ... of each video, and likewise of the photos.
    track : bool
        Give the people `ids`. Each video has its own, and a run of photos or images counts as one video.
    thin : bool
        With the motion filter, take about ten frames a second of a recording, and five while nothing changes.

    Yields
    ------
    frame : Frame
    found : Detections

    Raises
    ------
    OSError
        After all else is done, if a file could not be read or a video broke off. Each is also logged as it is met.
    """
    sieve = Sieve.of(detector, flag("track", track))
    if (jobs := jobs_for(source, every, thin=thin)) is not None:
        return pairs(sieve.sift(scan(sieve.searcher, jobs, every)), several=len(jobs) > 1)
    one_image = isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4))
    if one_image or isinstance(source, bytes) or not isinstance(source, Iterable):
        raise TypeError(
            f"source must be a path, address, camera number or iterable of images, not one {type(source).__name__}; "
            "for a single image, call the detector"
        )
    return pairs(sieve.sift(scan_images(sieve.searcher, source, every)))


def jobs_for(source: Any, every: int, *, thin: bool = False) -> list[Job] | None:
    """Return the jobs for a source that names its inputs, or None for anything else."""
    whole_number("every", every, 1)
    specs = source if isinstance(source, Sequence) and not isinstance(source, str | bytes) else [source]
    if not all(isinstance(spec, str | int | os.PathLike) and not isinstance(spec, bool) for spec in specs):
        return None
    return plan(find_sources(specs), every, thin=thin)


def pairs(events: Generator[Event], *, several: bool = True) -> Generator[tuple[Frame, Detections]]:
    """Pass on the results, and keep the errors for the end. Among `several` sources, log each error at once too."""
    errors = []
    with closing(events):
        for event in events:
            if isinstance(event, Seen):
                yield event.frame, event.found
            elif event.error:
                errors.append(event.error)
                if several:
                    warn(event.error)
    if errors:
        head = [f"{len(errors)} of the files failed, and the rest are done:"] if several else []
        raise OSError("\n".join(head + errors[:_ERRORS_QUOTED]))
