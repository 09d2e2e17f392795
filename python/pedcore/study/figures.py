"""The pictures. Their numbers are the filtering study's."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter
from numpy.typing import NDArray

from pedcore._atomic import atomic_path
from pedcore.detector import Detector
from pedcore.evaluation import IdealRecall
from pedcore.study.cells import Cell

_MARKERS = "osD^vP<>Xph"
_RULES = {"mean": "over the map's mean", "sum": "sum of at least 1", "area": "sum over 10% of area"}
_LONGEST_SIDE = 640
_VEIL_COLOUR, _VEIL_OPACITY = np.array([215, 40, 60]), 0.75


def save(figure: Figure, path: Path) -> None:
    """Write a figure, whole or not at all."""
    with atomic_path(path) as draft:
        figure.savefig(draft, dpi=110)


def discarded_regions(image: NDArray[np.uint8], detectors: Mapping[str, Detector]) -> Figure:
    """Veil each spot of an image as much as the windows that are centred on it are discarded."""
    step = math.ceil(max(image.shape[:2]) / _LONGEST_SIDE)
    small = np.atleast_3d(image[::step, ::step])
    small = np.broadcast_to(small[..., :3] if small.shape[2] > 2 else small[..., :1], (*small.shape[:2], 3))
    columns = min(len(detectors), 2 if len(detectors) <= 4 else 3)
    rows = math.ceil(len(detectors) / columns)
    shape = float(np.clip(small.shape[0] / small.shape[1], 0.3, 1.5))
    figure = Figure(figsize=(3.6 * columns, (3.6 * shape + 0.35) * rows), layout="constrained")
    for place, (name, detector) in enumerate(detectors.items(), 1):
        veil = _VEIL_OPACITY * _discarded_shares(detector, image, step)[..., None]
        axes = figure.add_subplot(rows, columns, place, xticks=[], yticks=[])
        axes.imshow(((1 - veil) * small + veil * _VEIL_COLOUR).astype(np.uint8))
        axes.set_title(name, parse_math=False)
    return figure


def _discarded_shares(detector: Detector, image: NDArray[np.uint8], step: int) -> NDArray[np.float64]:
    """Give every `step`th pixel the fate of its nearest window, averaged over the levels by their windows."""
    scan = detector.prepare(image)
    ys, xs = (np.arange(0, side, step) for side in image.shape[:2])
    shares = np.zeros((len(ys), len(xs)))
    discarded = ~detector.filter.keep(scan) if detector.filter else np.zeros(len(scan.grid), bool)
    for level in (level for level in scan.grid.pyramid.levels if level.windows):
        numbers = level.first + np.arange(level.windows).reshape(level.grid[::-1])
        down, across = scan.grid.boxes(numbers[:, 0].copy()), scan.grid.boxes(numbers[0])
        rows = np.abs(ys[:, None] - (down[:, 1] + down[:, 3] / 2)).argmin(axis=1)
        columns = np.abs(xs[:, None] - (across[:, 0] + across[:, 2] / 2)).argmin(axis=1)
        shares += discarded[numbers[np.ix_(rows, columns)]] * (level.windows / len(discarded))
    return shares


def windows_by_scale(counts: Sequence[tuple[float, int, int]]) -> Figure:
    """Plot rows of scale factor, levels and windows."""
    figure, axes = _plot(xlabel="scale factor", ylabel="windows in a 640x480 image")
    scales, _, windows = zip(*counts, strict=True)
    axes.plot(scales, windows, marker="o")
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return figure


def saliency_rules(rules: Mapping[str, IdealRecall]) -> Figure:
    """Set each rule's discarded share beside its ideal recall."""
    figure, axes = _plot(ylim=(0, 1.2), yticks=np.linspace(0, 1, 6))
    places = np.arange(len(_RULES))
    for shift, figure_name, label in ((-0.2, "discarded", "windows discarded"), (0.2, "recall", "ideal recall")):
        bars = axes.bar(places + shift, [getattr(rules[rule], figure_name) for rule in _RULES], 0.4, label=label)
        axes.bar_label(bars, fmt="{:.0%}")
    axes.set_xticks(places, [f'"{rule}"\n{meaning}' for rule, meaning in _RULES.items()])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(visible=False, axis="x")
    axes.legend(loc="upper center", ncols=2)
    return figure


def ideal_recalls(curves: Mapping[str, Sequence[IdealRecall]]) -> Figure:
    """Plot each filter's ideal recall against the share that it discards."""
    figure, axes = _plot(xlabel="windows discarded", ylabel="recall of an ideal detector", xlim=(0, 1), ylim=(0, 1.02))
    lines = [axes.plot([p.discarded for p in curve], [p.recall for p in curve])[0] for curve in curves.values()]
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _legend(axes, lines, curves, loc="lower left")
    return figure


def miss_rate_by_time(cells: Sequence[Cell]) -> Figure:
    """Plot every cell: a colour for each model, a line through its scale factors, and a marker for each filter."""
    figure, axes = _plot(xlabel="milliseconds for an image", ylabel="miss rate at 1 FPPI", xscale="log")
    figure.set_size_inches(8.4, 4.8)
    colours = {model: f"C{n}" for n, model in enumerate(dict.fromkeys(cell.model for cell in cells))}
    filters = dict.fromkeys(cell.filter for cell in cells if cell.filter)
    markers = {name: _MARKERS[n % len(_MARKERS)] for n, name in enumerate(filters)}
    handles = []
    for model, colour in colours.items():
        own = sorted((cell for cell in cells if cell.model == model), key=lambda cell: cell.scale or 0)
        for name, marker in (markers | {"": "."}).items():
            points = [(1000 * cell.seconds, cell.miss_rate) for cell in own if cell.filter == name]
            line = axes.plot(*zip(*points, strict=True), color=colour, marker=marker, markersize=5 if name else 9)[0]
            if name:
                line.set(linestyle="", fillstyle="none")
        handles.append(line)
    handles += [Line2D([], [], color="0.3", marker=m, linestyle="", fillstyle="none") for m in markers.values()]
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    labels = [*(f"{model}, no filter" for model in colours), *markers]
    _legend(axes, handles, labels, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _plot(**settings: Any) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.add_subplot(axisbelow=True, **settings)
    axes.grid(color="0.88")
    return figure, axes


def _legend(axes: Axes, handles: Sequence[Line2D], labels: Iterable[str], **place: Any) -> None:
    if handles:
        legend = axes.legend(handles, ["-"] * len(handles), fontsize="small", **place)
        for text, label in zip(legend.get_texts(), labels, strict=True):  # As a label, "_name" would be left out.
            text.set(text=label, parse_math=False)
