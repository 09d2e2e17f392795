"""The sources again, painted over, as pictures or videos: ``--draw`` and ``--blur``."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pedcore.cli.drawing import Drawer
from pedcore.cli.guards import names_folder
from pedcore.cli.run import Consumer, Run
from pedcore.images.files import IMAGE_SUFFIXES, WRITABLE_SUFFIXES
from pedcore.streaming.jobs import Seen, only_photos
from pedcore.video.frame import Frame
from pedcore.video.sources import VIDEO_SUFFIXES, WRITABLE_VIDEO_SUFFIXES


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
        self._run, self._option, self._target, self._paint = run, option, Path(target), paint
        suffix = self._target.suffix.lower()
        self._single = suffix in IMAGE_SUFFIXES | VIDEO_SUFFIXES and not names_folder(target)
        self._slides = self._single and suffix in WRITABLE_VIDEO_SUFFIXES and only_photos(run.jobs)

    def targets(self) -> list[Path]:
        self._paths = self._one_file() if self._single else self._mirror()
        return [self._target] if self._single else list(self._paths.values())

    def start(self) -> None:
        self._drawer = Drawer(self._paths, self._run.request.every)

    def wants(self, seen: Seen) -> bool:
        """Tell whether a result's picture has to be written. Ask before its file is begun."""
        job = seen.job._replace(done=False) if self._slides else seen.job
        return not self._run.keeps(job, self._paths[job.source.name])

    def add(self, seen: Seen) -> None:
        if self._drawer._video is not None or self.wants(seen):
            frame = Frame(seen.frame.index, seen.frame.time, seen.frame.name, self._paint(seen))
            self._drawer.draw(seen.job._replace(done=False), seen._replace(frame=frame, found=seen.found[:0]))

    def end(self) -> None:
        self._drawer.close()

    def close(self, finished: bool) -> None:
        self._drawer.close()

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
