"""MOTChallenge ground truth, for a folder of frames or a video."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pedcore.boxes import PEDESTRIAN_ASPECT
from pedcore.datasets.labels.annotation import Annotation, Annotations, labels_of
from pedcore.datasets.labels.folder import Request, peek
from pedcore.datasets.labels.frames import Video, VideoFrame
from pedcore.parsing.classes import class_tokens
from pedcore.parsing.mot_rows import looks_like_mot, read_mot_rows
from pedcore.parsing.rows import BoxRows
from pedcore.parsing.text import read_text
from pedcore.video.sources import VIDEO_SUFFIXES

_CLASSES = (
    *("pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "non-motorized vehicle", "static person"),
    *("distractor", "occluder", "occluder on the ground", "occluder full", "reflection", "crowd"),
)
_CLASS_NAMES = {str(number): name for number, name in enumerate(_CLASSES, 1)}
_DISTRACTORS = {"2", "7", "8", "12"}
_MOT20_DISTRACTORS = _DISTRACTORS | {"6"}
_MAX_FRAMES_WITHOUT_IMAGES = 1_000_000


def find(request: Request) -> list[Path]:
    """List the files named gt.txt, or else the text files of comma-separated numbers that are not detections."""
    files = request.candidates(".txt")
    named = [file for file in files if file.name.lower() == "gt.txt"]
    return named or [
        file
        for file in files
        if (file == request.path or file.parent.name != "det") and _has_rows(peek(file), given=file == request.path)
    ]


def _has_rows(text: str, given: bool) -> bool:
    # In a folder, rows with spaces are YOLO's, and rows whose id is -1 are detections.
    return looks_like_mot(text) and (given or bool(re.match(r"\s*\d+\s*[,;]\s*\d+\s*[,;]", text)))


def _frames(request: Request, path: Path, labelled: int) -> list[Annotation]:
    """Return an annotation without labels for every frame of the sequence."""
    if request.images_path is not None and request.images_path.is_file():
        images, videos = [], [request.images_path]
    else:
        root = request.images_path or (path.parent.parent if path.parent.name.lower() == "gt" else path.parent)
        images = [image for image in request.images.images if image.is_relative_to(root)]
        videos = [video for video in request.images.with_suffix(*VIDEO_SUFFIXES) if video.is_relative_to(root)]
        images = [image for image in images if image.parent.name == "img1"] or ([] if videos else images)
    if len(videos) > 1 and not images:
        raise ValueError(f"{path} could be about {videos[0].name} or {videos[1].name}; choose with images=")
    if len({image.parent for image in images}) > 1:
        raise ValueError(f"there are several folders of images beside {path}; choose the frames with images=")
    if images:
        stems = [int(image.stem) if image.stem.isdecimal() else 0 for image in images]
        # Files numbered from 1 say which frame they are, even where some are left out.
        numbers = stems if 0 < stems[0] <= max(labelled, 1) and all(stems) else range(1, len(images) + 1)
        return [Annotation(image, frame=number - 1) for image, number in zip(images, numbers, strict=True)]
    video = Video(videos[0]) if videos else None
    count = video.count() if video else _stated_length(path) or labelled
    return [
        Annotation(
            VideoFrame(video, frame) if video else None,
            name=f"{videos[0].stem + '_' if video else ''}{frame + 1:06d}",
            frame=frame,
        )
        for frame in range(count if video else min(count, _MAX_FRAMES_WITHOUT_IMAGES))
    ]


def _stated_length(path: Path) -> int:
    info = path.parent.parent / "seqinfo.ini"
    match = re.search(r"^seqLength\s*=\s*(\d+)", peek(info), re.I | re.M) if info.is_file() else None
    return int(match[1]) if match else 0


def _describe(rows: BoxRows, rest: NDArray[np.float64]) -> None:
    """Fill in class and visibility. MOT15 has -1 or three world coordinates in their place."""
    classes = rest[:, 0] if rest.shape[1] in (1, 2) else np.full(len(rest), -1.0)
    rows.places.refuse((classes != np.floor(classes)) | (classes < -1), "the class must be a whole number")
    rows.kinds = [str(int(number)) for number in np.where(classes == -1, 1, classes)]
    if rest.shape[1] == 2:
        rows.visibility = np.where(rest[:, 1] < 0, 1.0, rest[:, 1])
    if rows.scores is not None:
        rows.ignored = rows.scores == 0


def read(request: Request, files: list[Path]) -> Annotations:
    """Read one sequence. Every frame counts, whether or not it has rows."""
    path = request.one_of(files)
    rows, rest = read_mot_rows(path, read_text(path))
    _describe(rows, rest)
    numbers = [] if rows.frames is None else rows.frames.tolist()
    frames = {frame.frame: frame for frame in _frames(request, path, max(numbers, default=-1) + 1)}
    chosen = [] if request.classes is None else class_tokens(request.classes)
    distractors = _MOT20_DISTRACTORS if "MOT20" in "/".join(path.parts[-3:]) else _DISTRACTORS
    distractors = {kind for kind in distractors if kind not in chosen and _CLASS_NAMES[kind] not in chosen}
    for row, (number, label) in enumerate(zip(numbers, labels_of(rows), strict=True)):
        if number not in frames:
            raise rows.places.error(row, f"frame {number + 1} is not among the sequence's {len(frames)} frames")
        frames[number].labels.append(label._replace(kind=None) if label.kind in distractors else label)
    return Annotations(list(frames.values()), _CLASS_NAMES, PEDESTRIAN_ASPECT)
