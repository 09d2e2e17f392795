"""What the commands that measure models on a labelled data set share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pedcore._errors import OptionError
from pedcore.cli.options import Command

if TYPE_CHECKING:
    from pedcore.io.dataset import Dataset

EXISTING = click.Path(exists=True, path_type=Path)
_LISTS = ("--model", "--detections", "--filter", "--scale")
_OPTIONS = [
    click.option("--format", metavar="NAME", help="Of the labels, such as coco or yolo, if a folder holds several."),
    click.option("--images", type=EXISTING, help="The folder of images, or the video, if not beside the labels."),
    click.option("--split", metavar="NAME", help="One part of the data set, such as val."),
    click.option("--class", "classes", multiple=True, metavar="NAME", help="A labelled class that counts as people."),
    click.option("--ignore", type=EXISTING, help="A CSV of further ignore regions."),
    click.option("--every", type=click.IntRange(min=1), default=1, metavar="N", help="Use every Nth image or frame."),
]


class ListCommand(click.Command):
    """A command whose repeatable options also take several values at once."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Read ``DATASET --model a b`` as ``DATASET --model a --model b``, so that a shell pattern works."""
        valued = {name for param in self.params if not getattr(param, "is_flag", True) for name in param.opts}
        lists = {name for param in self.params if param.multiple for name in param.opts if name in _LISTS}
        spread: list[str] = []
        option, has_dataset = "", False
        for argument in args:
            if argument.startswith("-"):
                option = argument
            elif not (spread and spread[-1] in valued):
                if has_dataset and option in lists:
                    spread.append(option)
                has_dataset = True
            spread.append(argument)
        return super().parse_args(ctx, spread)


def label_options(command: Command) -> Command:
    """Add the options of `read_dataset`, and ``every``."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@contextmanager
def naming_options(class_option: str) -> Iterator[None]:
    """Make a reader's errors name the command's options, with `class_option` for ``classes``."""
    try:
        yield
    except OptionError as error:
        option = class_option if error.argument == "classes" else error.argument
        raise ValueError(error.naming(f"--{option}")) from error


def read_dataset(path: Path, *, classes: tuple[str, ...], ignore: Path | None, **options: Any) -> Dataset:
    """Load the data set that the options of `label_options` describe."""
    from pedcore.io.labels import load_dataset

    with naming_options("class"):
        data = load_dataset(path, classes=classes or None, **options)
        return data.with_ignore(ignore) if ignore else data
