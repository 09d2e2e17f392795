"""What a command will read and write, worked out and checked before anything is written."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import pedcore
from pedcore._listing import short_names
from pedcore.cli.guards import check_targets, names_folder
from pedcore.cli.options import option_files
from pedcore.cli.request import Request
from pedcore.io.formats import check_name_fits
from pedcore.media.images.files import IMAGE_SUFFIXES
from pedcore.media.sources import VIDEO_SUFFIXES, Source, find_sources
from pedcore.streaming.jobs import Job, plan


class Plan:
    """A request's jobs and targets.

    Attributes
    ----------
    request : Request
    jobs : list of Job
        One for each video and for every ``--every``-th photo, in order. `Job.source` has the kind, location and name.
    sources : list of Source
        Those of the jobs, and the photos that ``--every`` passes over.
    live : bool
        The one source is a camera or a stream.
    output : Path or None
        None stands for standard output.
    verifying : bool
        The run resumes an output that has no log, so it may only compare and extend.
    """

    def __init__(self, request: Request, format: str | None) -> None:
        self.request = request
        self.output = output = None if request.output in (None, "-", "/dev/stdout") else Path(request.output or ".")
        self._use(find_sources(request.sources))
        self.live = self.jobs[0].source.kind == "live"
        self.verifying = False
        self._folder = format is None
        self._check_request(format)
        self._journal_path = None
        if output and not self.live and (output.is_file() or output.is_dir() or not output.exists()):
            self._journal_path = Path(f"{output.absolute() if output.name else output.resolve()}.resume")

    def short_names(self) -> dict[str, str]:
        """Return each source's path below the folder that they share, by its name, for the files named after it."""
        if self.live:
            return {self.jobs[0].source.name: "live"}
        return short_names([source.name for source in self.sources], self.request.sources)

    def keeps(self, job: Job, path: Path) -> bool:
        """Tell whether `path`, which is made from this job alone, is there from the run that is being resumed."""
        return (job.done or self.verifying) and path.exists()

    def _use(self, sources: list[Source]) -> None:
        self.sources, self.jobs = sources, plan(sources, self.request.every, thin=self.request.thin)

    def _check_request(self, format: str | None) -> None:
        request, output = self.request, self.output
        if request.resume and request.overwrite:
            raise ValueError("pass either --resume or --overwrite, not both")
        if request.resume and self.live:
            raise ValueError("a camera or stream cannot be resumed; choose a new --output")
        if output is None:
            if request.resume or format is None:
                raise ValueError(f"{'--resume' if request.resume else 'a folder of results'} needs --output")
        elif format is None:
            if output.exists() and not output.is_dir():
                raise ValueError(f"--output {output} must be a folder")
        elif names_folder(request.output or "."):
            raise ValueError(f"--output {request.output} must be a file for the format {format}, and not a folder")
        elif output.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
            raise ValueError(f"--output {output} would hold text; for a picture or video of the boxes, use --draw")
        else:
            check_name_fits(output, format)

    def _check_targets(self, targets_of: Callable[[], list[Path]]) -> None:
        request, output, journal = self.request, self.output, self._journal_path
        logged = request.resume and journal is not None and journal.exists()
        targets = targets_of()
        if logged and targets:  # the earlier run may have written into a folder that it reads
            ours = {path.resolve() for path in targets}
            self._use(
                [source for source in self.sources if Path(source.location).resolve() not in ours] or self.sources
            )
            targets = targets_of()
        if output and not self._folder:
            targets.append(output)
        _check_distinct(targets)
        if output and request.resume and not logged:
            self.verifying = any(path.is_relative_to(output) and path.is_file() for path in targets)
        check_targets(
            targets,
            [*option_files(), *(source.location for source in self.sources)],
            may_replace=request.overwrite or logged or self.verifying,
            hint="pass --overwrite to replace it" + ", or --resume to go on" * (not request.resume and bool(journal)),
        )

    def _settings(self, own: Mapping[str, Any]) -> dict[str, Any]:
        """Return all that a resumed run must share with the one that it continues."""
        options = self.request.options
        settings = {f"--{key.replace('_', '-')}": value for key, value in options.items() if key != "threads"}
        if isinstance(roi := settings.get("--roi"), np.ndarray):
            settings["--roi"] = [roi.shape, zlib.crc32(roi.tobytes())]
        if (model := Path(settings.setdefault("--model", "default"))).is_file():
            settings["--model"] = zlib.crc32(model.read_bytes())
        settings |= {key: str(value.resolve()) if isinstance(value, Path) else value for key, value in own.items()}
        return settings | {"--every": self.request.every, "version": pedcore.__version__}


def _check_distinct(targets: list[Path]) -> None:
    """Refuse a name that two outputs share, whether as a file or as a folder."""
    paths = [os.path.abspath(path) for path in targets]  # noqa: PTH100 (there may be a million)
    taken = {str(parent) for folder in set(map(os.path.dirname, paths)) for parent in Path(folder, "_").parents}
    for target, path in zip(targets, paths, strict=True):
        if path in taken:
            raise ValueError(f"two outputs would be written to {target}; give one of them another name")
        taken.add(path)
