"""``pedcore serve``."""

from __future__ import annotations

import logging
from contextlib import suppress
from pathlib import Path

import click


@click.command("serve")
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option("--config", type=Path, metavar="FILE", help="A YAML file of cameras, alerts and limits.")
@click.option("--data", type=Path, metavar="DIR", default="pedcore-data", show_default=True, help="For what it stores.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs PEDCORE_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65535), default=32168, show_default=True, help="0 takes a free one.")
@click.option("--zmq", metavar="ADDRESS", help="Answer Frigate here, as in tcp://127.0.0.1:5555.")
def command(sources: tuple[str, ...], config: Path | None, data: Path, host: str, port: int, zmq: str | None) -> None:
    """Watch cameras, and be a recorder's detector.

    It keeps visits and counts, sends alerts, and shows them on a page. A SOURCE is a stream's address, a camera's
    number, or a recording, which is played in a loop. SIGTERM and Ctrl-C end it with status 0.
    """
    # Only errors from the libraries, whose warnings may quote an address.
    logging.basicConfig(level=logging.ERROR, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("pedcore").setLevel(logging.INFO)
    logging.getLogger("pedcore").handlers.clear()  # The other commands' printer would repeat each warning.
    with suppress(KeyboardInterrupt):
        from pedcore.serve.config import load_config
        from pedcore.serve.service import serve

        serve(load_config(config, sources), data, host, port, zmq)
