"""Pascal VOC XML, whose corners are 1-based and inclusive."""

from __future__ import annotations

import math
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from pedcore.datasets.labels.annotation import Annotation, Annotations, Label, paired, stated_size, with_background
from pedcore.datasets.labels.folder import Request, peek
from pedcore.parsing.text import line_error

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def find(request: Request) -> list[Path]:
    """List the XML files of the folders that hold annotations, so that a damaged one is read and reported."""
    files = request.candidates(".xml")
    signed = {file for file in files if any(f"<annotation{end}" in peek(file) for end in "> /\n")}
    folders = {file.parent for file in signed}
    return [file for file in files if file in signed or (file.parent in folders and request.images.image_beside(file))]


def _parse(path: Path) -> Element:
    """Build the tree with each element's line in its ``line`` attribute, which ElementTree's parser does not keep."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, _: builder.start(tag.lower(), {"line": str(parser.CurrentLineNumber)})
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(path.read_bytes(), True)
    except expat.ExpatError as error:
        raise line_error(path, error.lineno, f"bad XML ({expat.ErrorString(error.code)})") from None
    except (ValueError, LookupError) as error:
        raise line_error(path, 1, f"{error}; save the file as UTF-8") from None
    return builder.close()


def _number(parent: Element, tag: str) -> float:
    try:
        return float(parent.findtext(tag, "").replace(",", "."))
    except ValueError:
        return math.nan


def _label(element: Element, path: Path) -> Label:
    kind, box = element.findtext("name", "").strip(), element.find("bndbox")
    if not kind or box is None:
        raise line_error(path, int(element.attrib["line"]), "an object needs a name and a bndbox")
    corners = left, top, right, bottom = [_number(box, corner) for corner in _CORNERS]
    if not all(map(math.isfinite, corners)):
        raise line_error(path, int(box.attrib["line"]), f"a bndbox needs the numbers {', '.join(_CORNERS)}")
    if right < left or bottom < top:
        raise line_error(path, int(box.attrib["line"]), "a box's width and height must be above 0")
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "1.0", "true", "yes")
    return Label((left - 1, top - 1, right - left + 1, bottom - top + 1), kind, difficult)


def _read_file(request: Request, path: Path) -> Annotation:
    root = _parse(path)
    if root.tag != "annotation":
        raise line_error(path, int(root.attrib["line"]), f"expected <annotation>, not <{root.tag}>")
    size = stated_size(_number(root, "size/width"), _number(root, "size/height"))
    labels = [_label(element, path) for element in root.findall("object")]
    return paired(request, path, root.findtext("filename", "").strip(), labels, size)


def read(request: Request, files: list[Path]) -> Annotations:
    """Read one XML file for each image."""
    return with_background(request, [(file, _read_file(request, file)) for file in files])
