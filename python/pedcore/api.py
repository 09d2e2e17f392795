"""`count`, `events`, `blur` and `label`: what the commands do, from Python."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator
from datetime import datetime
from pathlib import Path
from typing import Any

from pedcore.analytics.counting import Count, Counter
from pedcore.analytics.shapes import ShapesLike, shapes_of
from pedcore.analytics.visits import Visit, VisitDetector, VisitEnded
from pedcore.detector import Detector
from pedcore.outputs import Output
from pedcore.outputs.batch import Batch
from pedcore.pipeline import FrameResult, Pipeline, Playlist, fixed_camera_options, select, tasks_of


def count(
    source: Any,
    *,
    lines: ShapesLike = (),
    zones: ShapesLike = (),
    per: float = 60,
    start: datetime | str | None = None,
    every: int = 1,
    fps: float | None = None,
    insecure: bool = False,
    **options: Any,
) -> Generator[Count]:
    """Yield a `Count` for each line and zone in each period. A person's place is their feet.

    Parameters
    ----------
    source, every, fps, insecure
        As for `Detector.stream`. Several recordings are one camera's, and are put in order of time.
    lines : list, or dict by name
        Each is (x1, y1, x2, y2). Going from its first point to its second, "in" is from your right to your left.
    zones : list, or dict by name
        Each is a box (x, y, width, height) or a polygon of (x, y) points. With no line or zone, the picture is a zone.
    per : float
        The seconds in a period. Where the time of day is known, periods follow the clock.
    start : datetime or ISO 8601 string, optional
        When the first file began, in local time unless it has a zone. By default its path tells, or its container.
    **options
        Those of `Detector`. With the network, `filter` is "motion" unless you pass another, or None.
    """
    pipeline = Pipeline(Detector(**fixed_camera_options(options)), analytics=[Counter(shapes_of(lines, zones), per)])
    tasks = tasks_of(source, every, fps=fps, insecure=insecure, one_camera=True, start=start)
    return select(Count, pipeline.run(tasks), tasks)


def events(
    source: Any,
    *,
    gap: float = 2,
    start: datetime | str | None = None,
    every: int = 1,
    fps: float | None = None,
    insecure: bool = False,
    **options: Any,
) -> Generator[Visit]:
    """Yield a `Visit` for each stretch of time in which someone is in view, as soon as it is over.

    Parameters
    ----------
    source, every, fps, insecure
        As for `Detector.stream`.
    gap : float
        The seconds with no one that end a visit.
    start : datetime or ISO 8601 string, optional
        As for `count`.
    **options
        Those of `Detector`, such as `roi`. With the network, `filter` is "motion" unless you pass another, or None.
    """
    pipeline = Pipeline(Detector(**fixed_camera_options(options)), analytics=[VisitDetector(gap)])
    tasks = tasks_of(source, every, thin=True, fps=fps, insecure=insecure, one_camera=True, start=start)
    return (event.visit for event in select(VisitEnded, pipeline.run(tasks), tasks))


def blur(
    source: Any,
    target: str | os.PathLike[str],
    *,
    threshold: float | None = None,
    boxes: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    **options: Any,
) -> None:
    """Write photos or videos again with the people made unrecognisable, as ``pedcore detect --blur`` does.

    Parameters
    ----------
    source : path, address or a list of them
    target : path
        A picture for one photo, a video for one video, or a folder that mirrors the sources.
    threshold : float
        The lowest score that is covered; 0.025 by default.
    boxes : path, optional
        A file of results or labels. Exactly its boxes are covered, and nothing is searched.
    output : path, optional
        A file in which to list the covered boxes, in the format of its suffix.
    **options
        `every`, `fps` and `insecure`, as for `Detector.stream`; `overwrite` or `resume`; and those of `Detector`.
    """
    from pedcore.io.formats import format_of
    from pedcore.outputs.blurred import Blurred
    from pedcore.outputs.tables import DetectionTable
    from pedcore.pipeline.blurring import blur_pipeline

    batch, options = _batch_options(options)
    pipeline, table = blur_pipeline(options, threshold, boxes), None if output is None else Path(output)

    def outputs_for(playlist: Playlist) -> list[Output]:
        pipeline.prepare(playlist)
        tables = [DetectionTable(table, format_of(table) or "csv", playlist, tracked=False)] if table else []
        return [Blurred(os.fspath(target), playlist, pipeline.detector.threads), *tables]

    inputs, settings = [os.fspath(boxes)] if boxes else [], options | pipeline.settings | {"output": table}
    _write(source, Path(target), pipeline, outputs_for, settings, inputs=inputs, **batch)


def label(source: Any, folder: str | os.PathLike[str], *, format: str = "yolo", **options: Any) -> None:
    """Make a model-labelled data set of photos and videos, to correct and to train on, as ``pedcore label`` does.

    Parameters
    ----------
    source, **options
        As for `blur`. Labels that were corrected are never replaced.
    folder : path
    format : {"yolo", "coco"}
    """
    from pedcore.outputs.labels import Prelabels

    path, (batch, options) = Path(folder), _batch_options(options)
    pipeline, settings = Pipeline(Detector(**options)), options | {"format": format}
    _write(source, path, pipeline, lambda playlist: [Prelabels(path, format, playlist)], settings, **batch)


def _batch_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split keywords into those of `_write` and those of `Detector`."""
    own = {key: value for key, value in options.items() if key in ("every", "fps", "insecure", "overwrite", "resume")}
    return own, {key: value for key, value in options.items() if key not in own}


def _write(
    source: Any,
    path: Path,
    pipeline: Pipeline,
    outputs_for: Callable[[Playlist], list[Output]],
    settings: dict[str, Any],
    *,
    every: int = 1,
    fps: float | None = None,
    insecure: bool = False,
    **allowed: Any,
) -> None:
    playlist = Playlist(source, every, fps=fps, insecure=insecure)
    batch = Batch(pipeline, playlist, outputs_for, path, settings | {"every": every, "fps": fps}, **allowed)
    for _ in select(FrameResult, batch.run(), playlist.tasks):
        pass
