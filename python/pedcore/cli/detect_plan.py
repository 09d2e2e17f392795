"""What a ``pedcore detect`` command will read and write, worked out and checked before anything is written."""

from __future__ import annotations

import functools
import os
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import pedcore
from pedcore.cli.guards import check_targets
from pedcore.cli.options import option_files
from pedcore.images.files import IMAGE_SUFFIXES
from pedcore.results.names import check_name_fits, format_of
from pedcore.streaming.jobs import only_photos, plan
from pedcore.video.sources import VIDEO_SUFFIXES, common_folder, find_sources

if TYPE_CHECKING:
    from pedcore.cli.yolo_folder import YoloFolder


class Request(NamedTuple):
    """The command's arguments."""

    sources: tuple[str, ...]
    format: str | None
    output: Path | None
    draw: Path | None
    every: int
    resume: bool
    overwrite: bool
    scheduler: str | None
    quiet: bool
    options: dict[str, Any]


class Plan:
    """A request's jobs and targets.

    Attributes
    ----------
    journal : Path or None
        Where the run is logged, if it can be resumed.
    drawn : dict
        The file that each source is drawn to, by its name.
    verifying : bool
        The run resumes an output that has no log, so it may only compare and extend.
    """

    def __init__(self, request: Request) -> None:
        self.request = request
        self.output = output = None if request.output in (Path("-"), Path("/dev/stdout")) else request.output
        self.format = request.format or (output and format_of(output)) or "csv"
        self._sources = find_sources(request.sources)
        self.jobs = plan(self._sources, request.every)
        self._live = self.jobs[0].source.kind == "live"
        self._check_request()

        self.journal = None
        if output and not self._live and (output.is_file() or output.is_dir() or not output.exists()):
            self.journal = Path(f"{output.absolute() if output.name else output.resolve()}.resume")
        logged = request.resume and self.journal is not None and self.journal.exists()
        self.drawn = self._drawn_paths()
        if self.drawn and logged:  # the earlier run may have drawn into a folder that it reads
            ours = {path.resolve() for path in self.drawn.values()}
            self._sources = [source for source in self._sources if Path(source.location).resolve() not in ours]
            self.jobs = plan(self._sources, request.every)
            self.drawn = self._drawn_paths()

        results = self.yolo_folder.existing() if self.format == "yolo" else [output] if output else []
        self.verifying = request.resume and not logged and any(path.is_file() for path in results)
        check_targets(
            [*results, *self.drawn.values()],
            [*option_files(), *(source.location for source in self._sources)],
            may_replace=request.overwrite or logged or self.verifying,
            hint="pass --overwrite to replace it"
            + ", or --resume to go on" * (not request.resume and bool(self.journal)),
        )

    @functools.cached_property
    def yolo_folder(self) -> YoloFolder:
        """The output of the format "yolo"."""
        from pedcore.cli.yolo_folder import YoloFolder

        assert self.output is not None
        return YoloFolder(self.output, self._sources, self._short_names())

    def settings(self) -> dict[str, Any]:
        """Return all that a resumed run must share with the one that it continues."""
        request = self.request
        settings = {f"--{key.replace('_', '-')}": value for key, value in request.options.items() if key != "threads"}
        if isinstance(roi := settings.get("--roi"), np.ndarray):
            settings["--roi"] = [roi.shape, zlib.crc32(roi.tobytes())]
        if (model := Path(settings.setdefault("--model", "default"))).is_file():
            settings["--model"] = zlib.crc32(model.read_bytes())
        draw = request.draw and str(request.draw.resolve())
        rest = {"--format": self.format, "--every": request.every, "--draw": draw, "version": pedcore.__version__}
        return settings | rest

    def _check_request(self) -> None:
        request, output, yolo = self.request, self.output, self.format == "yolo"
        if request.resume and request.overwrite:
            raise ValueError("pass either --resume or --overwrite, not both")
        if request.resume and self._live:
            raise ValueError("a camera or stream cannot be resumed; choose a new --output")
        if self.format == "mot" and len(self.jobs) > 1 and not only_photos(self.jobs):
            raise ValueError("--format mot has no column for the video's name; give it one video, or only photos")
        if output is None:
            if request.resume or yolo:
                raise ValueError(f"{'--resume' if request.resume else '--format yolo'} needs --output")
        elif output.exists() and output.is_dir() != yolo:
            raise ValueError(f"--output {output} must be a {'folder' if yolo else 'file'} for --format {self.format}")
        elif output.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
            raise ValueError(f"--output {output} would hold text; for a picture or video of the boxes, use --draw")
        elif not yolo and request.draw and request.draw.resolve().is_relative_to(output.resolve()):
            raise ValueError(f"--output {output} is a file of results; give --draw another name")
        elif not output.is_dir():
            check_name_fits(output, self.format)

    def _drawn_paths(self) -> dict[str, Path]:
        if self.request.draw is None:
            return {}
        from pedcore.cli.drawing import drawn_paths

        return drawn_paths(self.request.draw, self.jobs, self._short_names())

    def _short_names(self) -> dict[str, str]:
        """Return each source's path below the folder that they share, for the files named after it."""
        if self._live:
            return {self.jobs[0].source.name: "live"}
        root = common_folder(self.request.sources)
        return {source.name: os.path.relpath(source.location, root) for source in self._sources}
