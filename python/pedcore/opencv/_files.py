"""OpenCV's XML, YAML and JSON files of a HOGDescriptor."""

from __future__ import annotations

import errno
import gzip
import json
import os
import re
import zlib
from pathlib import Path
from textwrap import fill
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml
from numpy.typing import NDArray

from pedcore._atomic import write_atomically
from pedcore.opencv._settings import SIZES, Settings

_TYPE = "opencv-object-detector-hog"
_DETECTOR = "SVMDetector"
_REQUIRED = (*SIZES, "nbins", "nlevels")
_REAL = ("winSigma", "L2HysThreshold")
_MOST_BYTES = 2**26


def write(path: Path, name: str, settings: Settings, detector: NDArray[np.float32]) -> None:
    """Write the format that the suffix names, or leave the file as it was."""
    compressed = path.suffix.lower() == ".gz"
    inner = path.with_suffix("") if compressed else path
    as_text = {".xml": _as_xml, ".json": _as_json}.get(inner.suffix.lower(), _as_yaml)
    name = name or _default_name(inner)
    if not re.fullmatch(r"[A-Za-z_][\w-]*( +[\w-]+)*", name, flags=re.ASCII):
        raise ValueError(f"objname is {name!r}; pass letters, digits, '_' and '-', starting with a letter or '_'")
    if as_text is _as_xml and (name == "_" or " " in name):
        raise ValueError(f"objname is {name!r}; for XML, pass one that has no space and is not '_' alone")
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(path.parent))
    fields: dict[str, Any] = settings._replace(winSigma=settings.sigma)._asdict()
    fields = {key: int(value) if isinstance(value, bool) else value for key, value in fields.items()}
    if detector.size:
        fields[_DETECTOR] = [float(f"{value:.9g}") for value in detector.tolist()]  # Nine digits fix a float32.
    content = as_text(name, fields).encode()
    write_atomically(path, gzip.compress(content, mtime=0) if compressed else content)


def _default_name(path: Path) -> str:
    """Return OpenCV's name for the object in a file. It goes byte by byte, and reserves a lone underscore."""
    name = re.sub(rb"^(?![A-Za-z_])|[^\w-]", b"_", os.fsencode(path.stem)).decode()
    return "unnamed" if name == "_" else name


def _joined(value: Any, separator: str) -> str:
    """Return numbers on short lines, as OpenCV reads compressed files through a small buffer."""
    items = value if isinstance(value, list | tuple) else [value]
    return fill(separator.join(map(repr, items)), 100, subsequent_indent=" " * 7, break_on_hyphens=False)


def _as_xml(name: str, fields: dict[str, Any]) -> str:
    body = "".join(f"  <{key}>{_joined(value, ' ')}</{key}>\n" for key, value in fields.items())
    return f'<?xml version="1.0"?>\n<opencv_storage>\n<{name} type_id="{_TYPE}">\n{body}</{name}>\n</opencv_storage>\n'


def _as_json(name: str, fields: dict[str, Any]) -> str:
    return json.dumps({name: {"type_id": _TYPE, **fields}}, indent=2) + "\n"


def _as_yaml(name: str, fields: dict[str, Any]) -> str:
    body = "".join(
        f"   {key}: [ {_joined(value, ', ')} ]\n" if isinstance(value, list | tuple) else f"   {key}: {value!r}\n"
        for key, value in fields.items()
    )
    return f"%YAML:1.0\n---\n{name}: !!{_TYPE}\n{body}"


def read_text(path: str | os.PathLike[str]) -> str:
    """Return the text of a detector file, which may be compressed."""
    with Path(path).open("rb") as file:
        try:
            content = (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file).read(_MOST_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"the compressed data is damaged ({error})") from None
    if len(content) > _MOST_BYTES:
        raise ValueError(f"it is past the limit of {_MOST_BYTES // 2**20} MB for a detector file")
    try:
        return content.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise ValueError("this is not UTF-8 text; pass a file that HOGDescriptor.save wrote") from None


def parse(text: str, name: str = "") -> tuple[Settings, list[float]]:
    """Return the unchecked settings and detector of the object called `name`, or else of the first."""
    objects = _objects(text)
    if not isinstance(objects, dict) or not objects:
        raise ValueError("it holds no HOGDescriptor; pass a file that HOGDescriptor.save wrote")
    if name and name not in objects:
        raise ValueError(f"objname is {name!r}; pass one of {', '.join(map(repr, objects))}")
    name = name or next(iter(objects))
    fields = objects[name]
    for key in _REQUIRED:
        if not isinstance(fields, dict) or key not in fields:
            raise ValueError(f"{name!r} has no {key}; pass a file that HOGDescriptor.save wrote")
    values: list[Any] = []
    for key in Settings._fields:
        numbers = _numbers(key, fields.get(key, 0))
        if key not in _REAL:
            numbers = [int(number) if number.is_integer() else number for number in numbers]
        values.append(numbers[0] if len(numbers) == 1 else numbers)
    return Settings(*values), _numbers(_DETECTOR, fields.get(_DETECTOR, []))


def _objects(text: str) -> Any:
    try:
        if text.startswith("<"):
            root = ElementTree.fromstring(text)
            return {item.tag: {field.tag: " ".join(field.itertext()) for field in item} for item in root}
        if text.startswith("{"):
            return json.loads(text)
        # OpenCV's directive is not standard YAML. The base loader builds only text, lists and mappings.
        return yaml.load(re.sub(r"%YAML[: ][\d.]+", "", text, count=1), yaml.BaseLoader)
    except (ElementTree.ParseError, json.JSONDecodeError, yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"it cannot be read as XML, YAML or JSON ({' '.join(str(error).split())})") from None


def _numbers(key: str, value: Any) -> list[float]:
    items = value.split() if isinstance(value, str) else value if isinstance(value, list) else [value]
    try:
        return [float(item) for item in items]
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{key} holds something that is not a number ({error})") from None
