"""The ``pedcore`` command. Each subcommand is the `command` of the module with its name, imported on use."""

from __future__ import annotations

import signal
from importlib import import_module
from typing import Any

import click

from pedcore import __version__
from pedcore._errors import USER_ERRORS, describe
from pedcore._progress import printing_warnings
from pedcore.cli.run import handling_signals

_COMMANDS = ("demo", "detect", "count", "events", "serve", "label", "eval", "train", "study", "info")
_INTERRUPTED = 130  # what shells report for Ctrl-C


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows, click would expand $, % and wildcards in a password. A pattern of sources is ours to expand.
        options["windows_expand_args"] = False
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with handling_signals(signal.default_int_handler), printing_warnings():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # `pedcore ... | head`, which click ends quietly
        except USER_ERRORS as error:
            raise click.ClickException(describe(error)) from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(_INTERRUPTED)


@click.group("pedcore", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pedcore")
def main() -> None:
    """Find people in photos and video, fast, on an ordinary CPU."""
