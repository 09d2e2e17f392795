"""The service's settings, from a YAML file whose mistakes are named by field and never quoted."""

from __future__ import annotations

import inspect
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import numpy as np
import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails

from pedcore._errors import USER_ERRORS, describe
from pedcore.detector import Detector
from pedcore.io.parsing.text import read_text

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_DETECTOR_OPTIONS = tuple(inspect.signature(Detector).parameters)


def _as_numbers(points: list[Any]) -> Any:
    try:
        return np.asarray(points, float).tolist()
    except (TypeError, ValueError, OverflowError):
        raise ValueError("pass numbers, or pairs of them") from None


Name = Annotated[str, StringConstraints(min_length=1, max_length=100)]
Points = Annotated[list[Any], Field(max_length=200), AfterValidator(_as_numbers)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_fields(cls, fields: Any) -> Any:
        """Take a heading with nothing under it for its default."""
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None or name not in cls.model_fields}


class Drawing(_Section):
    """A camera's lines, zones and region, which the page can change."""

    lines: Annotated[dict[Name, Points], Field(max_length=50)] = {}
    zones: Annotated[dict[Name, Points], Field(max_length=50)] = {}
    roi: Points | None = None

    @model_validator(mode="after")
    def _pair_the_corners(self) -> Drawing:
        """Take a polygon as the command line does too, as x1, y1, x2, y2, x3, y3..."""
        if self.roi and len(self.roi) > 4 and len(self.roi) % 2 == 0 and not isinstance(self.roi[0], list):
            self.roi = [self.roi[start : start + 2] for start in range(0, len(self.roi), 2)]
        return self

    def as_command(self) -> str:
        """Return the ``pedcore count`` command with these shapes, quoted for a POSIX shell."""
        words = ["pedcore", "count", "VIDEO"]
        for option, shapes in (("--line", self.lines), ("--zone", self.zones)):
            for name, points in shapes.items():
                words += [option, f"{name}={_joined(points)}"]
        return shlex.join([*words, "--roi", _joined(self.roi)] if self.roi else words)


class CameraSettings(Drawing):
    """One camera. Any further field is an option of `Detector`."""

    model_config = ConfigDict(extra="allow")

    source: str
    gap: float = Field(default=2, ge=0)
    insecure: bool = False

    @property
    def drawing(self) -> Drawing:
        return Drawing(lines=self.lines, zones=self.zones, roi=self.roi)


class Config(_Section):
    """All that the file may hold. docs/reference/service.md explains each field."""

    cameras: dict[Name, CameraSettings] = {}
    notify: list[str] = []
    mqtt: str | None = None
    keep_days: float = Field(default=14, gt=0)
    keep_gigabytes: float = Field(default=10, gt=0)
    offline_seconds: float = Field(default=30, ge=0)
    detection: dict[str, Any] = {}
    open_detection: bool = False
    hosts: list[str] = []


def load_config(path: Path | None, sources: Sequence[str] = ()) -> Config:
    """Read the file, if any, and add a camera for each of `sources`."""
    config = Config() if path is None else _read(path)
    for number, source in enumerate(sources, 1):
        if (name := f"camera{number}") in config.cameras:
            raise ValueError(f"{path}: cameras.{name} has the name of a source on the command line; rename it")
        config.cameras[name] = CameraSettings(source=source)
    return config


def detector_options(given: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords for `Detector`. It gets one thread, as the cameras and requests share out the cores."""
    for name in given:
        if not re.fullmatch(r"[\w -]+", name):  # Perhaps the rest of a password, after a comma.
            raise ValueError("a field has no plain name; inside [ ] or { }, put an address in quotes")
        if name not in _DETECTOR_OPTIONS:
            raise ValueError(f"{name} is no option; those of the detector are {', '.join(_DETECTOR_OPTIONS)}")
    return {"threads": 1} | {name: None if value == "none" else value for name, value in given.items()}


@contextmanager
def naming(field: str) -> Iterator[None]:
    """Put the name of a field before any mistake that the block finds."""
    try:
        yield
    except USER_ERRORS as error:
        raise ValueError(f"{field}: {describe(error)}") from None


def describe_mistakes(mistakes: Sequence[ErrorDetails]) -> str:
    """Put pydantic's findings in one line, without the values, which may be secrets."""
    plainer = {"extra_forbidden": "there is no such field", "model_type": "Input should be fields, as in name: value"}
    return "; ".join(
        f"{'.'.join(map(str, mistake['loc'])) or 'the top level'}: {plainer.get(mistake['type'], mistake['msg'])}"
        for mistake in mistakes
    )


def _joined(points: list[Any]) -> str:
    return ",".join(f"{number:g}" for number in np.ravel(points))


class _Loader(yaml.SafeLoader):
    """Keeps keys as text, so that a camera may be called 007 or off, and refuses one that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem="this name is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = self.DEFAULT_SCALAR_TAG
        return super().construct_mapping(node, deep)


def _read(path: Path) -> Config:
    text = read_text(path)
    with naming(str(path)):
        try:
            document = _expanded(yaml.load(text, _Loader) or {})
            config = Config.model_validate(document)
        except yaml.YAMLError as error:
            raise ValueError(_describe_syntax(error)) from None
        except ValidationError as error:
            raise ValueError(describe_mistakes(error.errors())) from None
    for camera in config.cameras.values():
        camera.source = _beside(path, camera.source)
    for options in (config.detection, *(camera.model_extra or {} for camera in config.cameras.values())):
        if isinstance(options.get("model"), str):
            options["model"] = _beside(path, options["model"])
    return config


def _describe_syntax(error: yaml.YAMLError) -> str:
    """PyYAML's own message shows the line, and with it any password."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return "this is not YAML text"
    hint = "; inside [ ] or { }, put an address in quotes" if "flow" in (error.context or "") else ""
    return f"line {error.problem_mark.line + 1}: {error.problem}{hint}"


def _expanded(value: Any, *field: str) -> Any:
    """Fill in each ${VARIABLE}. In an address's login or query, its value is escaped."""
    if isinstance(value, dict):
        return {key: _expanded(item, *field, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, *field, str(index)) for index, item in enumerate(value)]
    if not isinstance(value, str):
        return value

    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"{'.'.join(field)}: the environment variable {match[1]} is not set")
        secret, before, after = os.environ[match[1]], value[: match.start()], value[match.end() :]
        if (login := re.fullmatch(r"\w+://([^/@]*)", before)) and re.match("[^/]*@", after):
            return quote(secret, safe="" if ":" in login[1] else ":")  # One variable may hold user:password.
        in_field = re.fullmatch(r"\w+://.*\?.*=[^&]*", before)
        return quote(secret, safe="") if in_field else secret

    return _VARIABLE.sub(look_up, value)


def _beside(config: Path, name: str) -> str:
    """Return the path of the file that `name` names in the configuration's folder, or else `name`."""
    name = os.path.expanduser(name)  # noqa: PTH111 (it may be an address)
    path = config.parent / name
    return str(path) if "://" not in name and os.path.isfile(path) else name  # noqa: PTH113 (too long a name raises)
