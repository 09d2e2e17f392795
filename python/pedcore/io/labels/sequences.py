"""Labelled images that are the frames of a video: which frame each is, and which frames were labelled at all."""

from __future__ import annotations

import dataclasses
import posixpath
from collections import defaultdict
from pathlib import Path

from pedcore._errors import OptionError
from pedcore._listing import natural_key
from pedcore._progress import warn
from pedcore.io.formats import distinct_ids
from pedcore.io.labels.annotation import Annotation, spaced_out
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.parsing.names import frame_name, named_frame, numbered_frames
from pedcore.media.rereading import Video, VideoFrame

_LONG_SEQUENCE = 50
_LEAST_STEP = 5


def labelled_frames(frames: list[Annotation], where: object) -> list[Annotation]:
    """Leave out the frames of a whole sequence that nobody looked at, whose people would pass for background."""
    labelled = [place for place, frame in enumerate(frames) if frame.labels]
    if kept := spaced_out(labelled):
        which = f"one frame in {kept.step} is" if isinstance(kept, range) else "scattered frames are"
        warn(f"{where}: only {which} labelled, so the other {len(frames) - len(kept)} of {len(frames)} are left out")
        return [frames[place] for place in kept]
    if labelled and len(frames) > max(2 * (labelled[-1] - labelled[0] + 1), _LONG_SEQUENCE):
        span = f"{labelled[0] + 1} to {labelled[-1] + 1} of {len(frames)}"
        warn(f"{where}: the labels cover only frames {span}; the rest count as empty")
    return frames


def _regular_sample(images: list[Annotation], where: object) -> list[Annotation]:
    """Do as `labelled_frames` where people need not stay from one picture to the next, so only a rhythm tells."""
    labelled = [place for place, image in enumerate(images) if image.labels]
    kept = spaced_out(labelled)
    regular = isinstance(kept, range) and kept.step >= _LEAST_STEP and len(labelled) > 2
    return labelled_frames(images, where) if regular else images


def _looked_at(photos: list[Annotation], where: object) -> list[Annotation]:
    """Leave out the unlabelled ones of numbered pictures, which may be frames that some tool named its own way."""
    runs = _by_video(photos, numbered_frames([image.name or "" for image in photos])).values()
    left_out = {id(image) for run in runs for image in run.values()}
    left_out -= {id(image) for run in runs for image in _regular_sample(list(run.values()), where)}
    return [image for image in photos if id(image) not in left_out]


def _by_video(images: list[Annotation], places: list[tuple[str, int] | None]) -> dict[str, dict[int, Annotation]]:
    videos: dict[str, dict[int, Annotation]] = defaultdict(dict)
    for image, place in zip(images, places, strict=True):
        if place and videos[place[0]].setdefault(place[1], image) is not image:
            return {}
    return {name: dict(sorted(videos[name].items())) for name in sorted(videos, key=natural_key)}


def _from_video(frames: dict[int, Annotation], path: Path, request: LabelRequest) -> list[Annotation]:
    video, listed = Video(path), list(frames)
    first, count = frames[listed[0]], video.count()
    if listed[-1] >= count:
        last = frames[listed[-1]]
        raise ValueError(f"{last.file or last.name} is about frame {listed[-1] + 1}, but {path} has {count} frames")
    if first.file and not spaced_out(listed):  # tools write no file for an empty frame
        # CVAT's task may be a part of the video.
        from_cvat = named_frame(first.name or "") is not None
        for number in range(listed[0], listed[-1] + 1) if from_cvat else range(count):
            name = frame_name("", number) if from_cvat else f"{path.stem}_{number + 1:06d}"
            frames.setdefault(number, Annotation(None, name=name))
    elif first.file:
        warn(f"{request.path}: only {len(listed)} scattered frames of {count} are labelled; the others are left out")
    height, width = video.read(0).shape[:2]
    known = {"stated_size": (width, height), "sequence": path.stem}
    return [
        dataclasses.replace(frames[number], source=VideoFrame(video, number), frame=number, **known)  # type: ignore[arg-type]
        for number in sorted(frames)
    ]


def _in_videos(images: list[Annotation], request: LabelRequest) -> dict[str, list[Annotation]]:
    """Give labels without pictures the frames of the video that was given, or that they are named after."""
    names = [image.name or "" for image in images]
    places, given = numbered_frames(names), request.videos == [request.images_path]
    groups = {} if None in places else _by_video(images, places)
    if given and not groups:
        raise ValueError(f"{request.path}: to go with a video, each name must end in a frame number of its own")
    paths = {path.stem: path for path in request.videos}
    if len(groups) == len(request.videos) == 1 and (given or named_frame(names[0])):
        paths = dict.fromkeys(map(posixpath.basename, groups), request.videos[0])
    missing = [name for name in groups if posixpath.basename(name) not in paths]
    if given and missing:
        raise OptionError(f"{request.path} also labels {missing[0]!r}; pass", "images", " the folder of all its videos")
    return {} if missing else {n: _from_video(f, paths[posixpath.basename(n)], request) for n, f in groups.items()}


def _in_pictures(images: list[Annotation]) -> dict[str, list[Annotation]]:
    """Number the pictures that are named as frames."""
    groups = _by_video(images, [named_frame(image.name or "") for image in images])
    if groups and images[0].image_id is None:  # they keep the ids that `pedcore detect` gives to pictures
        ids = distinct_ids([image.name or "" for image in images], [None] * len(images))
        for image, image_id in zip(images, ids, strict=True):
            image.image_id = image_id
    for name, frames in groups.items():
        first = int(min(frames) == 1)  # as FFmpeg counts
        for number, image in frames.items():
            image.frame, image.sequence = number - first, name.rstrip("/")
    return {name: list(frames.values()) for name, frames in groups.items()}


def as_sequences(images: list[Annotation], request: LabelRequest) -> list[Annotation]:
    """Put the frames among named `images` first and in order, with their numbers and, if need be, their video."""
    if not images or images[0].frame is not None:
        return images
    sequences = _in_videos(images, request) if not any(image.source for image in images) and request.videos else {}
    photos = []
    if not sequences:
        sequences = _in_pictures(images)
        photos = [image for image in images if image.frame is None]
    ordered = []
    for name, frames in sequences.items():
        whole = frames[-1].frame == (frames[0].frame or 0) + len(frames) - 1
        # What `pedcore label` names after its video is all labelled, the empty frames too.
        prelabelled = posixpath.basename(name) and named_frame(frames[0].name or "")
        ordered += frames if prelabelled else (labelled_frames if whole else _regular_sample)(frames, request.path)
    return ordered + _looked_at(photos, request.path)
