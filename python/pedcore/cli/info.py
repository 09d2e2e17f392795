"""``pedcore info``."""

from __future__ import annotations

import click

import pedcore

_EXTRAS = {"video": "av", "heic": "pillow_heif", "train": "torch", "cluster": "distributed", "serve": "apprise"}


@click.command("info")
def command() -> None:
    """Show the version, the instruction set in use, the models and the extras."""
    import platform
    from importlib.util import find_spec

    from pedcore._checks import thread_count
    from pedcore.models import SHIPPED

    click.echo(f"pedcore {pedcore.__version__}")
    click.echo(f"instruction set: {pedcore.instruction_set()}")
    click.echo(f"threads: {thread_count(None)}")
    click.echo(f"models: {', '.join(SHIPPED)}")
    click.echo(f"python: {platform.python_version()} on {platform.system()} {platform.machine()}")
    for extra, module in _EXTRAS.items():
        click.echo(
            f"{extra}: " + ("installed" if find_spec(module) else f'needs pip install ".[{extra}]" in the clone')
        )
