"""The results of ``pedcore detect`` in the formats that fit one file."""

from __future__ import annotations

from pedcore.cli.run import Consumer, Run
from pedcore.io.formats import delimiter_of, distinct_ids
from pedcore.io.records import Record, StreamWriter, text_format
from pedcore.streaming.jobs import Seen, only_photos


class ResultText(Consumer):
    """Writes each result to ``--output``, or to standard output."""

    def __init__(self, run: Run, format: str) -> None:
        if format == "mot" and len(run.jobs) > 1 and not only_photos(run.jobs):
            raise ValueError("--format mot has no column for the video's name; give it one video, or only photos")
        self._run, self._format = run, format
        self._photo_ids: dict[str, int | str] = {}

    def start(self) -> None:
        run, photos = self._run, only_photos(self._run.jobs)
        if photos and self._format == "coco":
            names = [job.source.name for job in run.jobs]
            self._photo_ids = dict(zip(names, distinct_ids(names, [None] * len(names)), strict=True))
        layout = text_format(self._format, video=not photos, tracked=run.track, delimiter=delimiter_of(run.output))
        self._writer = StreamWriter(run.text(), layout)

    def add(self, seen: Seen) -> None:
        frame = seen.frame
        number = None if frame.time is None else frame.index
        image_id = self._photo_ids.get(frame.name)
        if image_id is None and len(self._run.jobs) > 1:  # no two pictures may share one
            image_id = frame.name if number is None else f"{frame.name}#{number}"
        self._writer.write(Record(frame.name, seen.found, seen.size, number, frame.time, frame.index, image_id))

    def close(self, finished: bool) -> None:
        self._writer.close()
