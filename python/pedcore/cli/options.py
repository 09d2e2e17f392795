"""The options that commands share: those of `pedcore.Detector`, and files to write."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pedcore.outputs.guards import names_folder

Command = Callable[..., None]

MODEL_HELP = "default, cascade, opencv-hog, hog-svm, pls-qda, orf-pls, orf-svm, or a model file."

_OPTIONS: dict[str, dict[str, Any]] = {
    "model": {"metavar": "NAME", "help": MODEL_HELP},
    "filter": {
        "type": click.Choice(["entropy", "magnitude", "random", "saliency", "motion", "none"]),
        "multiple": True,
        "help": "Skip the places that this filter drops. May be repeated.",
    },
    "threshold": {"type": float, "help": "The lowest score reported, from 0 to 1.  [default: 0.5]"},
    "min_height": {
        "type": float,
        "metavar": "PIXELS",
        "help": "Of the smallest person sought.  [default: the model's choice]",
    },
    "max_height": {"type": float, "metavar": "PIXELS", "help": "Of the tallest person sought."},
    "scale": {"type": float, "help": "A window model's pyramid factor.  [default: the model's]"},
    "stride": {"type": int, "metavar": "PIXELS", "help": "A window model's step.  [default: the model's]"},
    "clustering": {
        "type": click.Choice(["nms", "overlap", "meanshift", "none"]),
        "help": "How raw boxes become people.  [default: nms]",
    },
    "roi": {
        "metavar": "REGION",
        "help": "Where a person's centre may be: X,Y,WIDTH,HEIGHT, a polygon X1,Y1,X2,Y2,X3,Y3..., "
        "or a picture that is white there.",
    },
    "threads": {"type": click.IntRange(min=1), "help": "[default: PEDCORE_THREADS, else every core]"},
}


class _FileName(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if names_folder(value):
            self.fail(f"{os.fspath(value)} is a folder, where a file name is needed", param, ctx)
        return super().convert(value, param, ctx)


FILE = _FileName(dir_okay=False, path_type=Path)
"""The type of an option that names a file to write. It refuses a folder, also a new one such as ``results/``."""


def detector_options(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Add the detector's options to a command, but for those named in `without`.

    The command receives one argument, ``options``: the keywords for `pedcore.Detector` that the user gave.
    """
    names = [name for name in _OPTIONS if name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> None:
            given = {name: value for name in names if (value := arguments.pop(name)) not in (None, ())}
            command(options={name: _convert(name, value) for name, value in given.items()}, **arguments)

        decorated: Command = gathered
        for name in reversed(names):
            decorated = click.option(f"--{name.replace('_', '-')}", **_OPTIONS[name])(decorated)
        return decorated

    return decorate


def option_files() -> list[str]:
    """Return what the running command was given as ``--model``, ``--roi`` and ``--boxes``, which may name files."""
    context = click.get_current_context(silent=True)
    given = context.params if context else {}
    return [name for name in (*map(given.get, ("model", "roi", "boxes")), *given.get("models", ())) if name]


def numbers_in(text: str) -> list[float]:
    """Return the coordinates in `text`, however they are set apart, or none if it holds anything else."""
    try:
        return [float(number) for number in text.translate(str.maketrans(",;()[]", "      ")).split()]
    except ValueError:
        return []


def _convert(name: str, value: Any) -> Any:
    if name == "filter":
        return [name for name in value if name != "none"] or None
    if name == "clustering" and value == "none":
        return None
    return _parse_roi(value) if name == "roi" else value


def _parse_roi(text: str) -> Any:
    if Path(text[:255]).is_file():
        from pedcore.media.images.files import read_image

        picture = read_image(text)
        grey = picture if picture.ndim == 2 else picture.max(axis=2)
        return grey > grey.max() // 2  # masks come as 0 and 1 as well as 0 and 255
    numbers = numbers_in(text)
    if len(numbers) < 4 or len(numbers) % 2:
        message = f"{text!r} is not X,Y,WIDTH,HEIGHT, three or more X,Y corners, or a picture file"
        raise click.BadParameter(message, param_hint="--roi")
    return tuple(numbers) if len(numbers) == 4 else list(zip(numbers[::2], numbers[1::2], strict=True))
