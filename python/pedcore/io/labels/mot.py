"""MOTChallenge ground truth, for folders of frames or videos."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcore._errors import OptionError
from pedcore.boxes import PEDESTRIAN_ASPECT
from pedcore.io.labels.annotation import MOST_FRAMES, PERSON, Annotation, Annotations, Label, labels_of
from pedcore.io.labels.folder import LabelRequest, is_report, peek
from pedcore.io.labels.sequences import labelled_frames
from pedcore.io.parsing.classes import class_tokens
from pedcore.io.parsing.mot_rows import looks_like_mot, read_mot_rows
from pedcore.io.parsing.rows import BoxRows
from pedcore.io.parsing.text import numbered_lines, read_text
from pedcore.media.rereading import Video, VideoFrame

_CLASSES = (
    *("pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "non-motorized vehicle", "static person"),
    *("distractor", "occluder", "occluder on the ground", "occluder full", "reflection", "crowd"),
)
_DISTRACTORS = {"person on vehicle", "static person", "distractor", "reflection"}
_MOT20_DISTRACTORS = _DISTRACTORS | {"non-motorized vehicle"}


def find(request: LabelRequest) -> list[Path]:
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


def _home(path: Path) -> Path:
    return path.parent.parent if path.parent.name.lower() == "gt" else path.parent


def _footage(request: LabelRequest, files: list[Path]) -> dict[Path, tuple[str, list[Path]]]:
    """Name the sequence of each label file, and list the images and videos that may be its frames."""
    footage = [*filterfalse(is_report, request.images.images), *request.videos]
    own = {file: _home(file) if file.stem.lower() == "gt" else file.with_suffix("") for file in files}
    if len(files) == 1:
        root = request.images_path or _home(files[0])
        return {files[0]: (own[files[0]].name, [file for file in footage if file.is_relative_to(root)])}
    by_name = defaultdict(list)
    for file in footage:
        for name in {*file.relative_to(request.images.root).parts[:-1], file.stem}:
            by_name[name].append(file)
    found = {}
    for file, place in own.items():
        named = by_name[place.name]
        name = place.relative_to(request.path).as_posix()
        found[file] = name, [one for one in named if one.is_relative_to(place)] or named
    return found


def _frames(request: LabelRequest, path: Path, footage: list[Path], labelled: int) -> list[Annotation]:
    """Return an annotation without labels for every frame of the sequence."""
    all_videos = set(request.videos)
    videos = [file for file in footage if file in all_videos]
    images = [file for file in footage if file.parent.name == "img1" and file not in all_videos]
    images = images or ([] if videos else footage)
    if len(videos) > 1 and not images:
        raise OptionError(f"{path} could be about {videos[0].name} or {videos[1].name}; choose with", "images")
    if len({image.parent for image in images}) > 1:
        raise OptionError(f"there are several folders of images beside {path}; choose the frames with", "images")
    if images:
        stems = [int(image.stem) if image.stem.isdecimal() else 0 for image in images]
        # Files numbered from 1 say which frame they are, even where some are left out.
        numbers = stems if 0 < stems[0] <= max(labelled, 1) and all(stems) else range(1, len(images) + 1)
        return [Annotation(image, frame=number - 1) for image, number in zip(images, numbers, strict=True)]
    if videos:
        video, stem = Video(videos[0]), videos[0].stem
        return [Annotation(VideoFrame(video, n), name=f"{stem}_{n + 1:06d}", frame=n) for n in range(video.count())]
    count = min(_stated_length(path) or labelled, MOST_FRAMES)
    return [Annotation(None, name=f"{frame + 1:06d}", frame=frame) for frame in range(count)]


def _stated_length(path: Path) -> int:
    info = _home(path) / "seqinfo.ini"
    match = re.search(r"^\s*seqLength\s*[=:]\s*(.*)", peek(info), re.I | re.M) if info.is_file() else None
    if match and not (match := re.fullmatch(r"""["']?\s*([0-9]{1,9})(\.0*)?\s*["']?\s*([;#].*)?""", match[1])):
        raise ValueError(f"{info}: seqLength must be a whole number")
    return int(match[1]) if match else 0


def _labels(rows: BoxRows, rest: NDArray[np.float64], names: dict[str, str]) -> list[Label]:
    """Add class and visibility. MOT15 has -1 or three world coordinates in their place."""
    classes = rest[:, 0] if rest.shape[1] in (1, 2) else np.full(len(rest), -1.0)
    rows.origins.refuse((classes != np.floor(classes)) | (classes < -1), "the class must be a whole number")
    unstated = "1" if names.get("1") == _CLASSES[0] else PERSON
    rows.categories = [unstated if number == -1 else str(int(number)) for number in classes.tolist()]
    if rest.shape[1] == 2:
        rows.visibility = np.where(rest[:, 1] < 0, 1.0, rest[:, 1])
    if rows.scores is not None:
        rows.ignored = rows.scores == 0
    # Two people may share a box while one hides the other.
    tracks = [] if rows.tracks is None else rows.tracks.tolist()
    return [label._replace(track=track) for label, track in zip(labels_of(rows), tracks, strict=True)]


def _read_sequence(request: LabelRequest, path: Path, footage: list[Path]) -> Annotations:
    rows, rest = read_mot_rows(path, read_text(path))
    classes: list[str] = list(_CLASSES)
    if (listing := path.with_name("labels.txt")).is_file() and listing != path:  # CVAT's, which counts pixels from 0
        classes = [line for _, line in numbered_lines(read_text(listing))]
        rows.xywh[:, :2] += 1
    names = {str(number): name for number, name in enumerate(classes, 1)}
    chosen = [] if request.classes is None else class_tokens(request.classes)
    distractors = _MOT20_DISTRACTORS if "MOT20" in "/".join(path.parts[-3:]) else _DISTRACTORS
    regions = {key for key, name in names.items() if name in distractors and not {key, name}.intersection(chosen)}

    numbers = [] if rows.frames is None else rows.frames.tolist()
    frames = {frame.frame: frame for frame in _frames(request, path, footage, max(numbers, default=-1) + 1)}
    for row, (number, label) in enumerate(zip(numbers, _labels(rows, rest, names), strict=True)):
        if number not in frames:
            raise rows.origins.error(row, f"frame {number + 1} is not among the sequence's {len(frames)} frames")
        frames[number].labels.append(label._replace(category=None) if label.category in regions else label)
    return Annotations(labelled_frames(list(frames.values()), path), names)


def read(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read the sequences, one after the other."""
    footage = _footage(request, request.of_split(files))
    sequences = {name: _read_sequence(request, path, frames) for path, (name, frames) in footage.items()}
    names = next(iter(sequences.values())).class_names
    agree = all(found.class_names == names for found in sequences.values())
    images = []
    for name, found in sequences.items():
        for frame in found.images:
            frame.sequence = name
            if frame.name and len(sequences) > 1:
                frame.name = f"{name}/{frame.name}"
            if not agree:  # each export of CVAT numbers its own classes
                named: dict[Any, str] = found.class_names
                frame.labels = [one._replace(category=named.get(one.category, one.category)) for one in frame.labels]
        images += found.images
    return Annotations(images, names if agree else {}, PEDESTRIAN_ASPECT)
