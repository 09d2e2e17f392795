"""A pipeline's run over named sources into files: checked before anything is written, and resumable."""

from __future__ import annotations

import functools
import os
import zlib
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pedcore import __version__
from pedcore.models import Model
from pedcore.outputs import Output, WriteMode
from pedcore.outputs.guards import check_distinct, check_targets
from pedcore.pipeline import FrameResult, Pipeline, Playlist, SourceEnded

if TYPE_CHECKING:
    from pedcore.pipeline.cache import ResultCache


class Batch:
    """Checks the outputs' targets, and then gives them the pipeline's events.

    Parameters
    ----------
    pipeline : Pipeline
    playlist : Playlist
    outputs_for : callable
        Makes the outputs for a playlist.
    output : Path or None
        The main file or folder, beside which the log for resuming is kept.
    settings : mapping
        The detector's options and all others that a resumed run must repeat, by their names in Python.
    inputs : iterable of str
        Files other than the sources and the model, which must not be replaced either.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        playlist: Playlist,
        outputs_for: Callable[[Playlist], list[Output]],
        output: Path | None,
        settings: Mapping[str, Any],
        *,
        overwrite: bool = False,
        resume: bool = False,
        inputs: Iterable[str] = (),
    ) -> None:
        if resume and overwrite:
            raise ValueError("pass either --resume or --overwrite, not both")
        if resume and playlist.live:
            raise ValueError("a camera or stream cannot be resumed; choose a new --output")
        if resume and output is None:
            raise ValueError("--resume needs --output")
        self._pipeline, self._playlist, self._settings = pipeline, playlist, settings
        self._log = None if playlist.live else _log_path(output)
        logged = resume and self._log is not None and self._log.exists()
        if logged:  # the earlier run may have written into a folder that it reads
            ours = {path.resolve() for each in outputs_for(playlist) for path in each.targets()}
            others = [source for source in playlist.sources if Path(source.location).resolve() not in ours]
            playlist.use(others or playlist.sources)
        self._outputs = outputs_for(playlist)
        self.opened: list[Output] = []
        targets = [path for each in self._outputs for path in each.targets()]
        check_distinct(targets)
        begun = output is not None and resume and any(p.is_relative_to(output) and p.is_file() for p in targets)
        self.mode = WriteMode(overwrite, resume, extend_only=begun and not logged)
        hint = "pass --overwrite (in Python, overwrite=True) to replace it"
        if self._log and not resume:
            hint += ", or --resume to go on"
        inputs = [*inputs, str(settings.get("model")), *(source.location for source in playlist.sources)]
        check_targets(targets, inputs, may_replace=overwrite or logged or begun, hint=hint)

    def run(self) -> Generator[object]:
        """Yield each event once the outputs have had it."""
        pipeline, finished, failed = self._pipeline, False, False
        with ExitStack() as stack:
            if cache := self._new_cache():
                stack.callback(lambda: cache.close(succeeded=finished and not failed))
                if self.mode.resume:
                    cache.load(self._playlist.tasks)
                    self.mode = self.mode._replace(overwrite=cache.overwrite)
                pipeline.search = functools.partial(cache.search, pipeline.search, pipeline.detector.stateful)
            events = stack.enter_context(closing(pipeline.run(self._playlist.tasks)))
            try:
                for event in events:
                    if isinstance(event, SourceEnded) and event.error:
                        failed = True
                    elif isinstance(event, FrameResult) and not self.opened:
                        self._open(cache)
                    if not (pipeline.stopped and self.mode.extend_only):  # rows that are cut short would not agree
                        for output in self.opened:
                            output.handle(event)
                    yield event
            except BaseException:
                self._close(finished=False)  # what broke the run off is the error to report, and no later one
                raise
            complete = not pipeline.stopped
            if errors := self._close(finished=complete):
                raise errors[0]
            finished = complete

    def _new_cache(self) -> ResultCache | None:
        if self._log is None or self.mode.extend_only:
            return None
        from pedcore.pipeline.cache import ResultCache

        settings = {"model": "default", **self._settings}
        named = {f"--{key.replace('_', '-')}": _comparable(key, value) for key, value in settings.items()}
        return ResultCache(self._log, named | {"--threads": None, "version": __version__}, self.mode.overwrite)

    def _open(self, cache: ResultCache | None) -> None:
        if cache:
            cache.begin()
        for output in self._outputs:
            output.open(self.mode)
            self.opened.append(output)

    def _close(self, *, finished: bool) -> list[Exception]:
        """Close every output, even if one fails."""
        errors: list[Exception] = []
        for output in self.opened:
            try:
                output.close(finished and not errors)
            except (OSError, ValueError) as error:
                errors.append(error)
        return errors


def _log_path(output: Path | None) -> Path | None:
    if output is None or (output.exists() and not output.is_file() and not output.is_dir()):  # a pipe or a device
        return None
    return Path(f"{output.absolute() if output.name else output.resolve()}.resume")


def _comparable(key: str, value: Any) -> Any:
    """Return a setting in a form that is the same from any folder, and changes with a model's or mask's content."""
    if key == "model" and isinstance(value, str | os.PathLike) and Path(value).is_file():
        return zlib.crc32(Path(value).read_bytes())
    if isinstance(value, Model):
        return _comparable(key, value.__getstate__())
    if isinstance(value, Mapping):
        return {name: _comparable(name, item) for name, item in value.items()}
    if isinstance(value, np.ndarray):
        return [value.shape, zlib.crc32(value.tobytes())]
    return str(value.resolve()) if isinstance(value, Path) else value
