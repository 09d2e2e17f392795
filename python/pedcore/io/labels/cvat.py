"""CVAT's own XML, "for images" or "for video"."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element

from pedcore.io.labels import shapes
from pedcore.io.labels.annotation import MOST_FRAMES, Annotation, Annotations, Label, stated_size
from pedcore.io.labels.folder import LabelRequest
from pedcore.io.parsing.names import frame_name
from pedcore.io.parsing.text import blaming, read_xml


def _box(shape: Element) -> shapes.Box:
    def numbers(keys: str) -> list[float]:
        return [float(shape.attrib[key].replace(",", ".")) for key in keys.split()]

    if shape.tag == "box":
        left, top, right, bottom = numbers("xtl ytl xbr ybr")
        return shapes.rectangle((left, top, right - left, bottom - top), shape.get("rotation"))
    if shape.tag == "mask":
        return shapes.rectangle(numbers("left top width height"))
    if shape.tag == "ellipse":
        x, y, radius_x, radius_y = numbers("cx cy rx ry")
        return shapes.ellipse(x, y, radius_x, radius_y, shape.get("rotation"))
    parts = {"polygon": [shape], "skeleton": shape.findall("points")}.get(shape.tag, [])
    points = [point for part in parts if part.get("outside") != "1" for point in part.attrib["points"].split(";")]
    return shapes.bounds(point.split(",") for point in points) if points else shapes.NO_BOX


def _shape(path: Path, shape: Element, owner: Element) -> tuple[Label, str | None]:
    """Return a label and its group. The `owner` names the class: the shape itself, or its track."""
    with blaming(path, f"line {shape.attrib['line']}"):
        ignored = shapes.flagged({flag.get("name", ""): flag.text for flag in shape.findall("attribute")})
        group = owner.get("group_id") if shape.tag in ("polygon", "mask") else None
        return Label(_box(shape), owner.attrib["label"], ignored), None if group == "0" else group


def _is_drawn(shape: Element) -> bool:
    return shape.tag not in ("tag", "attribute") and shape.get("outside") != "1"


def _image(request: LabelRequest, path: Path, image: Element) -> Annotation:
    with blaming(path, f"line {image.attrib['line']}"):
        name = "/".join(filter(None, [image.get("subset"), image.attrib["name"]]))
        size = stated_size(float(image.get("width", 0)), float(image.get("height", 0)))
    labels = shapes.join_parts(_shape(path, shape, shape) for shape in image if _is_drawn(shape))
    return Annotation(request.images.image_named(name, path), labels, name, size)


def _frames(request: LabelRequest, path: Path, root: Element) -> list[Annotation]:
    """Deal the shapes of the tracks out to the frames of the task, which may be every Nth of a part of the video."""
    with blaming(path):
        if len(root.findall("meta//task")) > 1:
            raise ValueError("it holds several videos; export each task by itself, or the project as 'CVAT for images'")
        drawn = [(int(s.attrib["frame"]), s, track) for track in root.findall("track") for s in track if _is_drawn(s)]
        start = int(root.findtext("meta//start_frame") or 0)
        step = int((root.findtext("meta//frame_filter") or "1").rpartition("=")[2])
        stop = int(root.findtext("meta//stop_frame") or start + step * (int(root.findtext("meta//size") or 0) - 1))
        numbers = range(start, max([stop, *(frame for frame, _, _ in drawn)]) + 1, step)[:MOST_FRAMES]
        size = stated_size(*(float(root.findtext(f"meta//original_size/{side}") or 0) for side in ("width", "height")))
    parts: dict[int, list[tuple[Label, str | None]]] = {number: [] for number in numbers}
    for frame, shape, track in drawn:
        if frame not in parts:
            raise ValueError(f"{path}, line {shape.attrib['line']}: frame {frame} is not among the task's frames")
        parts[frame].append(_shape(path, shape, track))
    sources = [request.images.image_named(frame_name("", number), path) for number in numbers]
    if not any(sources) and len(request.images.images) == len(numbers):  # a task of pictures keeps their names
        sources = list(request.images.images)
    return [
        Annotation(source, shapes.join_parts(parts[number]), None if source else frame_name("", number), size)
        for number, source in zip(numbers, sources, strict=True)
    ]


def read(request: LabelRequest, files: list[Path]) -> Annotations:
    """Read every image or frame that the file lists."""
    path = request.one_of(files)
    root = read_xml(path, "annotations")
    images = [_image(request, path, image) for image in root.findall("image")] or _frames(request, path, root)
    names = [name.text for name in root.findall("meta//label/name") if name.text]
    return Annotations(images, {name: name for name in names})
