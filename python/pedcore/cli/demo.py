"""``pedcore demo``."""

from __future__ import annotations

from pathlib import Path

import click

import pedcore
from pedcore.cli.options import FILE
from pedcore.outputs.guards import check_targets

_FRAME = Path(pedcore.__file__).parent / "data" / "demo.jpg"
_PICTURE = Path("pedcore-demo.png")


@click.command("demo")
@click.option("-o", "--output", type=FILE, default=_PICTURE, show_default=True)
@click.option("--overwrite", is_flag=True, help="Replace an existing file that has another name than the default.")
def command(output: Path, overwrite: bool) -> None:
    """Find the people in a built-in street scene, and save a picture."""
    from pedcore.media.images.files import read_image, write_image

    may_replace = overwrite or output == _PICTURE
    check_targets([output], [str(_FRAME)], may_replace=may_replace, hint="pass --overwrite to replace it")
    image = read_image(_FRAME)
    found = pedcore.detect(image)
    write_image(output, found.draw(image))
    click.echo(
        f"Found {len(found)} people in a {image.shape[1]}x{image.shape[0]} frame in "
        f"{sum(found.stats.seconds.values()) * 1000:.1f} ms ({pedcore.instruction_set()})."
    )
    click.echo(f"{'x':>6}{'y':>6}{'width':>7}{'height':>7}{'score':>7}")
    for (x, y, width, height), score in zip(found.xywh, found.scores, strict=True):
        click.echo(f"{x:6.0f}{y:6.0f}{width:7.0f}{height:7.0f}{score:7.2f}")
    click.echo(f"Saved {output}")
