"""Pictures of a count: its lines and zones on a frame, and its rows over time."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from pedcore.analytics.shapes import Line, Shape

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pedcore.analytics.counting import Count, Counter

_COLOURS = ("#ffd500", "#00d5ff", "#ff7ad9", "#ff9640", "#b9a0ff", "#ffffff")
_MOST_BARS = 100


def draw_shapes(image: NDArray[np.uint8], counter: Counter, *, totals: bool = True) -> NDArray[np.uint8]:
    """Return `image` with the counter's shapes on it, their names, and if asked for their running totals."""
    canvas = Image.fromarray(image).convert("RGB")
    canvas = canvas.resize(counter.size) if counter.size and canvas.size != counter.size else canvas
    pen, unit = ImageDraw.Draw(canvas), max(2, round(min(canvas.size) / 250))
    for index, shape in enumerate(counter.shapes):
        colour = _COLOURS[index % len(_COLOURS)]
        pen.line([*shape.points, shape.points[0]], colour, unit, "curve")
        if isinstance(shape, Line):
            _draw_arrow(pen, shape, canvas.size, colour, unit)
    for index, (shape, total) in enumerate(zip(counter.shapes, counter.totals, strict=True)):
        figures = f": {total.in_} in, {total.out} out" + ("" if isinstance(shape, Line) else f", {total.people} now")
        tag = _tag(shape.name + figures if totals else shape.name, _COLOURS[index % len(_COLOURS)], unit)
        canvas.paste(tag, (2 * unit, 2 * unit + index * (tag.height + unit)))
    return np.asarray(canvas)


def with_axes(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return `image` in a frame of pixel coordinates."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    height, width = image.shape[:2]
    inches = 10 / max(width, height)
    figure = Figure(figsize=(width * inches + 0.9, height * inches + 0.7), dpi=120, layout="compressed")
    axes = figure.add_subplot(xlabel="x", ylabel="y")
    axes.imshow(image, extent=(0, width, height, 0))
    axes.locator_params(nbins=16, steps=[1, 2, 5, 10])
    axes.minorticks_on()
    axes.grid(color="white", alpha=0.35, linewidth=0.6)
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def plot_counts(counts: Sequence[Count], shapes: Sequence[Shape]) -> Figure:
    """Plot each line's crossings, and each zone's people, period by period."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    seconds = counts[-1].end
    unit, name = (3600, "hours") if seconds > 3 * 3600 else (60, "minutes") if seconds > 300 else (1, "seconds")
    figure = Figure(figsize=(8, 0.7 + 2.1 * len(shapes)), layout="constrained")
    for index, (axes, shape) in enumerate(
        zip(figure.subplots(len(shapes), sharex=True, squeeze=False)[:, 0], shapes, strict=True)
    ):
        rows = counts[index :: len(shapes)]
        edges = np.array([(row.start, row.end) for row in rows]) / unit
        if isinstance(shape, Line):
            series = {"in": [row.in_ for row in rows], "out": [row.out for row in rows]}
        else:
            series = {"mean": [row.mean for row in rows], "peak": [row.peak for row in rows]}  # type: ignore[misc]
        for side, (label, values) in enumerate(series.items()):
            if len(rows) <= _MOST_BARS:
                widths = np.diff(edges)[:, 0]
                axes.bar(edges[:, 0] + (0.3 + 0.4 * side) * widths, values, 0.4 * widths, label=label)
            else:
                outages = 2 * np.flatnonzero(edges[1:, 0] > edges[:-1, 1]) + 2
                steps = np.column_stack([edges.ravel(), np.repeat(values, 2)])
                axes.plot(*np.insert(steps, outages, np.nan, axis=0).T, label=label, linewidth=1.2, zorder=3 - side)
        axes.set_title(shape.name, loc="left", parse_math=False)
        axes.set(ylabel="crossings" if isinstance(shape, Line) else "people", xlim=(0, seconds / unit))
        axes.set_ylim(0, max(axes.get_ylim()[1], 1))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    figure.axes[-1].set_xlabel(name)
    return figure


def _draw_arrow(pen: ImageDraw.ImageDraw, line: Line, size: tuple[int, int], colour: str, unit: int) -> None:
    """Show which way is in, half way along what is seen of the line."""
    along = np.linspace(line.points[0], line.points[1], 101)
    seen = along[((along >= 0) & (along <= size)).all(axis=1)]
    if len(seen):
        middle, inward = seen.mean(axis=0), np.array(line.inward) * unit
        across = np.array([-inward[1], inward[0]])
        corners = [middle + 8 * inward, middle + 4 * across, middle - 4 * across]
        pen.polygon([tuple(corner) for corner in corners], colour)
        pen.text(tuple(middle + 14 * inward), "in", colour, _font(unit), "mm", stroke_width=unit, stroke_fill="black")


@functools.lru_cache(64)
def _tag(text: str, colour: str, unit: int) -> Image.Image:
    text = " ".join(text.split())
    tag = Image.new("RGB", (round(_font(unit).getlength(text)) + 6 * unit, 13 * unit), "#181818")
    ImageDraw.Draw(tag).text((3 * unit, tag.height / 2), text, colour, _font(unit), "lm")
    return tag


@functools.cache
def _font(unit: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has few letters beyond ASCII, and users name their lines."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 9 * unit)
