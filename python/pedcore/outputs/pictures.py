"""The sources again, painted over, as pictures or videos."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pedcore._progress import warn
from pedcore.media.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from pedcore.media.images.files import WRITABLE_SUFFIXES, for_video, write_image
from pedcore.media.sources import WRITABLE_VIDEO_SUFFIXES
from pedcore.outputs import Output
from pedcore.outputs.guards import names_folder
from pedcore.pipeline import FrameResult, Playlist, SourceEnded

if TYPE_CHECKING:
    from pedcore.media.video.writer import VideoWriter


class Pictures(Output):
    """Writes ``paint(result)``, an RGB or grey array, for each result that is not in a finished file already.

    `target` is as the user typed it: a picture, for one photo; a video, for one video or for photos; or a folder that
    mirrors the sources. Messages call it `option`.
    """

    def __init__(
        self, option: str, target: str, playlist: Playlist, threads: int, paint: Callable[[FrameResult], Any]
    ) -> None:
        if not target:  # as from a shell variable that is not set
            raise ValueError(f"{option} is empty; name a picture, a video or a folder")
        self._option, self._target, self._threads, self._paint = option, Path(target), threads, paint
        self._single = self._target.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES and not names_folder(target)
        self._paths = self._one_file(playlist) if self._single else self._mirror(playlist)
        self._video: VideoWriter | None = None
        self._unchecked: Path | None = None

    def targets(self) -> list[Path]:
        return [self._target] if self._single else list(self._paths.values())

    def handle(self, event: object) -> None:
        if isinstance(event, FrameResult):
            self.write(event)
        elif isinstance(event, SourceEnded) and not event.task.is_photo:
            self.end_video()

    def write(self, result: FrameResult) -> None:
        """Write one picture."""
        task = result.task
        path = self._paths[task.source.name]
        to_video = path.suffix.lower() not in WRITABLE_SUFFIXES
        done = task.done and not (task.is_photo and to_video)  # a video of photos is no one source's
        if self._video is None and self.mode.keeps(path, done):
            self._unchecked = path if self.mode.extend_only else None
        elif to_video:
            from pedcore.media.video.writer import VideoWriter

            self._video = self._video or VideoWriter(path, task.source, task.every, self._threads)
            pixels = self._paint(result)
            self._video.write(for_video(pixels, task.source.location) if task.is_photo else pixels, result.frame)
        else:
            write_image(path, self._paint(result), like=task.source.location)

    def end_video(self) -> None:
        """Finish the video in hand, if any."""
        video, self._video = self._video, None
        if video is not None:
            video.close()

    def close(self, finished: bool) -> None:
        self.end_video()
        if self._unchecked:
            warn(f"{self._option} kept the files that were there, such as {self._unchecked}, without checking them")

    def _one_file(self, playlist: Playlist) -> dict[str, Path]:
        suffix, given, several = self._target.suffix.lower(), f"{self._option} {self._target}", len(playlist.tasks) > 1
        if suffix in WRITABLE_SUFFIXES and (several or not playlist.only_photos):
            raise ValueError(f"{given} can hold one photo only; name a folder or a video")
        if suffix in WRITABLE_VIDEO_SUFFIXES and several and not playlist.only_photos:
            raise ValueError(f"{given} can hold one video only; name a folder")
        if suffix not in (writable := WRITABLE_SUFFIXES | WRITABLE_VIDEO_SUFFIXES):
            raise ValueError(f"{self._option} cannot write {suffix}; use one of {' '.join(sorted(writable))}")
        return {task.source.name: self._target for task in playlist.tasks}

    def _mirror(self, playlist: Playlist) -> dict[str, Path]:
        paths, short_names = {}, playlist.short_names()
        for task in playlist.tasks:
            path = self._target / short_names[task.source.name]
            known, usual = (WRITABLE_SUFFIXES, ".jpg") if task.is_photo else (WRITABLE_VIDEO_SUFFIXES, ".mp4")
            paths[task.source.name] = path if path.suffix.lower() in known else path.with_name(path.name + usual)
        return paths
