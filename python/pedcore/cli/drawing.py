"""``--draw``: the sources again, with their boxes, as pictures or videos."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pedcore.images.files import IMAGE_SUFFIXES, WRITABLE_SUFFIXES, read_image, write_image
from pedcore.streaming.jobs import Job, Seen, only_photos
from pedcore.video.frame import Frame
from pedcore.video.sources import VIDEO_SUFFIXES, WRITABLE_VIDEO_SUFFIXES, Source

if TYPE_CHECKING:
    from pedcore.video.writer import VideoWriter


def drawn_paths(target: Path, jobs: list[Job], short_names: dict[str, str]) -> dict[str, Path]:
    """Return the file that each source is drawn to: `target` itself if it has a suffix, or else one inside it."""
    suffix = "" if target.is_dir() else target.suffix.lower()
    if suffix in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        if suffix in WRITABLE_SUFFIXES and not (only_photos(jobs) and len(jobs) == 1):
            raise ValueError(f"--draw {target} can hold one photo only; name a folder or a video")
        if suffix in WRITABLE_VIDEO_SUFFIXES and not (only_photos(jobs) or len(jobs) == 1):
            raise ValueError(f"--draw {target} can hold one video only; name a folder")
        if suffix not in (writable := WRITABLE_SUFFIXES | WRITABLE_VIDEO_SUFFIXES):
            raise ValueError(f"--draw cannot write {suffix}; use one of {' '.join(sorted(writable))}")
        return {job.source.name: target for job in jobs}
    paths = {}
    for job in jobs:
        path = target / short_names[job.source.name]
        known, usual = (WRITABLE_SUFFIXES, ".jpg") if job.source.kind == "photo" else (WRITABLE_VIDEO_SUFFIXES, ".mp4")
        paths[job.source.name] = path if path.suffix.lower() in known else path.with_name(path.name + usual)
    if len(set(paths.values())) < len(paths):
        raise ValueError(f"two sources would be drawn to one file in {target}; draw them in separate runs")
    return paths


class Drawer:
    """Draws results in order. It reads the pixels again for those from a cluster or an earlier run."""

    def __init__(self, paths: dict[str, Path], every: int) -> None:
        self._paths, self._every = paths, every
        self._video: VideoWriter | None = None
        self._frames: Generator[Frame] | None = None

    def draw(self, job: Job, seen: Seen) -> None:
        """Draw one result."""
        source, path = job.source, self._paths.get(job.source.name)
        if path is None:
            return
        to_video = path.suffix.lower() in WRITABLE_VIDEO_SUFFIXES
        if job.done and path.exists() and not (to_video and source.kind == "photo"):
            return
        drawn = seen.found.draw(self._pixels(source) if seen.frame.image is None else seen.frame.image)
        if not to_video:
            write_image(path, drawn)
            return
        if self._video is None:
            from pedcore.video.writer import VideoWriter

            self._video = VideoWriter(path, source, self._every)
        self._video.write(drawn, seen.frame)

    def close(self) -> None:
        """Finish the video in hand."""
        video, frames, self._video, self._frames = self._video, self._frames, None, None
        if frames is not None:
            frames.close()
        if video is not None:
            video.close()

    def _pixels(self, source: Source) -> Any:
        if source.kind == "photo":
            return read_image(source.location)
        from pedcore.video.reader import recorded_frames

        self._frames = self._frames or recorded_frames(source, self._every)
        return next(self._frames).image
