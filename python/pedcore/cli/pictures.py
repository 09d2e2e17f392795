"""The sources again, painted over, as pictures or videos: ``--draw`` and ``--blur``."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pedcore._progress import warn
from pedcore.cli.guards import names_folder
from pedcore.cli.run import Consumer, Run
from pedcore.media.images.files import IMAGE_SUFFIXES, WRITABLE_SUFFIXES, write_image
from pedcore.media.sources import VIDEO_SUFFIXES, WRITABLE_VIDEO_SUFFIXES
from pedcore.streaming.jobs import Seen, only_photos

if TYPE_CHECKING:
    from pedcore.media.video.writer import VideoWriter


class Pictures(Consumer):
    """Writes ``paint(seen)``, an RGB or grey array, for each result.

    Parameters
    ----------
    run : Run
    option : str
        What messages call it, such as "--draw".
    target : str
        As the user typed it: a picture, for one photo; a video, for one video or for photos; or a folder that mirrors
        the sources.
    paint : callable
        It is not called for files that a resumed run has finished.
    """

    def __init__(self, run: Run, option: str, target: str, paint: Callable[[Seen], Any]) -> None:
        if not target:  # as from a shell variable that is not set
            raise ValueError(f"{option} is empty; name a picture, a video or a folder")
        self._run, self._option, self._target, self._paint = run, option, Path(target), paint
        suffix = self._target.suffix.lower()
        self._single = suffix in IMAGE_SUFFIXES | VIDEO_SUFFIXES and not names_folder(target)
        self._slides = self._single and suffix in WRITABLE_VIDEO_SUFFIXES and only_photos(run.jobs)
        self._video: VideoWriter | None = None
        self._unchecked: Path | None = None

    def targets(self) -> list[Path]:
        self._paths = self._one_file() if self._single else self._mirror()
        return [self._target] if self._single else list(self._paths.values())

    def add(self, seen: Seen) -> None:
        job = seen.job._replace(done=False) if self._slides else seen.job  # a video of photos is no one job's
        path = self._paths[job.source.name]
        if self._video is None and self._run.keeps(job, path):
            self._unchecked = path if self._run.verifying else None
        elif path.suffix.lower() in WRITABLE_SUFFIXES:
            self._write_photo(path, seen)
        else:
            from pedcore.media.video.writer import VideoWriter

            self._video = self._video or VideoWriter(
                path, job.source, self._run.request.every, self._run.detector.threads
            )
            self._video.write(self._paint(seen), seen.frame)

    def end(self) -> None:
        video, self._video = self._video, None
        if video is not None:
            video.close()

    def close(self, finished: bool) -> None:
        Pictures.end(self)
        if self._unchecked:
            warn(f"{self._option} kept the files that were there, such as {self._unchecked}, without checking them")

    def _write_photo(self, path: Path, seen: Seen) -> None:
        write_image(path, self._paint(seen))

    def _one_file(self) -> dict[str, Path]:
        jobs, suffix, given = self._run.jobs, self._target.suffix.lower(), f"{self._option} {self._target}"
        if suffix in WRITABLE_SUFFIXES and not (only_photos(jobs) and len(jobs) == 1):
            raise ValueError(f"{given} can hold one photo only; name a folder or a video")
        if suffix in WRITABLE_VIDEO_SUFFIXES and not (only_photos(jobs) or len(jobs) == 1):
            raise ValueError(f"{given} can hold one video only; name a folder")
        if suffix not in (writable := WRITABLE_SUFFIXES | WRITABLE_VIDEO_SUFFIXES):
            raise ValueError(f"{self._option} cannot write {suffix}; use one of {' '.join(sorted(writable))}")
        return {job.source.name: self._target for job in jobs}

    def _mirror(self) -> dict[str, Path]:
        paths, short_names = {}, self._run.short_names()
        for job in self._run.jobs:
            path = self._target / short_names[job.source.name]
            known, usual = (WRITABLE_VIDEO_SUFFIXES, ".mp4") if job.sequence else (WRITABLE_SUFFIXES, ".jpg")
            paths[job.source.name] = path if path.suffix.lower() in known else path.with_name(path.name + usual)
        return paths
