"""The convolutional network: its graph and integer weights, and the zooms at which it searches."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import number, whole_number
from pedcore._progress import warn
from pedcore.clustering import NMS, Clustering, MeanShift, Overlap
from pedcore.grid import Grid, Hits, Scan, Search
from pedcore.models.base import Arrays, Model, read_only
from pedcore.models.file import Stored

_PARTS = {"weight": np.int8, "bias": np.int32, "scale": np.float32}
_CLUSTERINGS = {
    "nms": NMS(0.6, "union", agreement=0.7),
    "overlap": Overlap(0.12, 1, weighted=True, keep_nested=True, floor=0.001),
    "meanshift": MeanShift(0.04, 0.04, 1.12, floor=0.001),
}
# How far the mean square of a map's pixel may drift, on a fixed camera, before its readers are computed again.
_TOLERANCE = 2.0

_USUAL_PIXELS = 640 * 480
# `min_height` is zoomed to this many pixels.
LEAST_HEIGHT = 40
# A box is reported until it is this many times beyond `min_height` or `max_height`.
_HEIGHT_SLACK = 1.5
# Boxes grow loose beyond the second length, so a further pass supplies those from the first.
_HANDOVER, _LOOSE, _SHRINK = 340, 400, 3
# To a filter, a head is a level with this stride, and a cell is a window about as large as the people that it finds.
_CELL, _WINDOW = 8, (24, 48)


class Layer(NamedTuple):
    """One convolution. It reads "image" or an earlier layer, and one that no other reads is a head."""

    name: str
    source: str
    outputs: int
    kernel: int
    stride: int
    added: str | None


class Glance(NamedTuple):
    """A cheap guess at where the heads or later glances named in `guides` are worth computing.

    That is where the channels of the layer `source`, times `weights`, plus `bias`, are not negative.
    """

    name: str
    source: str
    guides: Sequence[str]
    weights: Sequence[int]
    bias: int


class Zoom(NamedTuple):
    """One pass, as ``cpp/network/search.hpp`` describes it."""

    size: tuple[int, int]
    first_head: int
    least: float
    most: float
    calling_length: float


@dataclasses.dataclass(frozen=True)
class NetworkSearch(Search):
    """A search by heads of these `strides`."""

    strides: tuple[int, ...]

    def __post_init__(self) -> None:
        self._check_heights(LEAST_HEIGHT)

    def zoom(self, size: tuple[int, int]) -> float:
        """Return the factor by which the first pass scales a picture of `size`."""
        if self.min_height is not None:
            return LEAST_HEIGHT / self.min_height
        share = _USUAL_PIXELS / math.prod(size)
        zoom: float = min(math.sqrt(share), 2) if share > 1 else share**0.36
        if self.max_height is not None:  # The people are known to be small.
            zoom = max(zoom, min(2 * LEAST_HEIGHT / self.max_height, 1))
        zoom = min(zoom, _core.Network.LONGEST_SIDE / 1.1 / max(size))
        halving = 2.0 ** round(math.log2(zoom))
        # A halving needs no interpolation, and is what a JPEG decoder offers.
        return halving if abs(zoom / halving - 1) < (0.07 if halving < 1 else 0.03) else zoom

    @lru_cache(maxsize=64)  # noqa: B019
    def zooms(self, size: tuple[int, int]) -> list[Zoom]:
        """Return the passes over a picture of `size`."""
        zoom, zooms = self.zoom(size), list[Zoom]()
        while True:
            own = max(round(size[0] * zoom), 1), max(round(size[1] * zoom), 1)
            last = max(own) <= _LOOSE or (self.max_height or math.inf) * _HEIGHT_SLACK * zoom <= _HANDOVER
            most = math.inf if last else _LOOSE
            if not zooms:
                zooms.append(Zoom(own, 0, 0, most, 0))
            else:
                # Whoever fits the last pass leaves at least a faint, large box in the one before.
                calling = _LOOSE * 0.6 if last else 0
                zooms.append(Zoom(own, min(1, len(self.strides) - 1), _HANDOVER / _SHRINK, most, calling))
            if last:
                return zooms
            zoom /= _SHRINK

    def admits(self, xywh: NDArray[np.float64]) -> NDArray[np.bool_] | bool:
        if self.min_height is None and self.max_height is None:
            return True
        least, most = (self.min_height or 0) / _HEIGHT_SLACK, (self.max_height or math.inf) * _HEIGHT_SLACK
        return (xywh[:, 3] >= least) & (xywh[:, 3] <= most)

    def _lay_out(self, size: tuple[int, int]) -> Grid:
        zooms = self.zooms(size)
        width, height = zooms[0].size
        if max(width, height) > _core.Network.LONGEST_SIDE or width * height > _core.Network.MOST_PIXELS:
            raise ValueError(
                f"this {size[0]}x{size[1]} image would be searched at {width}x{height}, past the limit of "
                f"{_core.Network.MOST_PIXELS:.0e} pixels or {_core.Network.LONGEST_SIDE} a side; "
                "pass a larger min_height"
            )
        heads = [(*zoom.size, stride) for zoom in zooms for stride in self.strides[zoom.first_head :]]
        levels = [(-(-w * _CELL // stride), -(-h * _CELL // stride)) for w, h, stride in heads]
        cells = [(-(-w // stride), -(-h // stride)) for w, h, stride in heads]
        pyramid = _core.Pyramid.of_cells(_WINDOW, levels, cells, _CELL)
        least = min(width, size[0]), min(height, size[1])
        return Grid(size, least, pyramid, (0, 0, *_WINDOW), "network", self, reach=0.75)


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkModel(Model):
    """A network in 8 bits. Its raw score is a cell's logit.

    Attributes
    ----------
    layers : tuple of Layer
    arrays : mapping of str to ndarray
        For each layer, "NAME.weight" by output, input, row and column, and a "NAME.bias" and "NAME.scale" by output.
    glances : tuple of Glance
        They are fitted to these very weights, so whatever changes `arrays` must drop them or fit them again.
    """

    kind: str = "network"
    floor: float = -6.0
    layers: tuple[Layer, ...]
    arrays: Arrays
    glances: tuple[Glance, ...] = ()

    _watcher = cast("_core.Watcher | None", None)  # Not a field: only `for_fixed_camera` sets it.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            layers=tuple(Layer(*layer) for layer in self.layers),
            arrays=read_only(self.arrays),
            glances=tuple(Glance(*glance) for glance in self.glances),
        )

    @classmethod
    def from_stored(cls, stored: Stored) -> NetworkModel:
        """Build the model of a file, in which each part of all the layers is one flat array."""
        layers, arrays = tuple(Layer(*layer) for layer in stored.settings["layers"]), {}
        for part, shapes in _shapes(layers).items():
            ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
            if stored.arrays[part].shape != (ends[-1],):
                raise ValueError(
                    f"its array {part!r} has shape {stored.arrays[part].shape}, and needs {ends[-1]} values"
                )
            for (name, shape), values in zip(shapes.items(), np.split(stored.arrays[part], ends[:-1]), strict=True):
                arrays[name] = values.reshape(shape)
        model = cls(layers=layers, arrays=arrays, glances=stored.settings["glances"], **stored.header)
        _ = model.network
        return model

    def contents(self) -> tuple[dict[str, Any], Arrays]:
        _ = self.network
        return {"layers": self.layers, "glances": self.glances}, _flattened(self.layers, self.arrays)

    @cached_property
    def network(self) -> _core.Network:
        """The model inside the core, which checks the graph and every size."""
        return _core.Network(*self.graph())

    def graph(self) -> tuple[Any, ...]:
        """Return the layers and glances as ``cpp/network/graph.hpp`` has them, and their three flat arrays."""
        layers = [*self.layers, *(Layer(glance.name, glance.source, 1, 1, 1, None) for glance in self.glances)]
        arrays = dict(self.arrays)
        for name, _, _, weights, bias in self.glances:
            arrays[f"{name}.weight"] = np.array(
                [whole_number("a glance's weight", each, -128, 127) for each in weights], np.int8
            ).reshape(1, -1, 1, 1)
            arrays[f"{name}.bias"] = np.array([whole_number("a glance's bias", bias, -(2**30), 2**30)], np.int32)
            arrays[f"{name}.scale"] = np.ones(1, np.float32)
        maps = {None: -1, "image": 0} | {layer.name: index + 1 for index, layer in enumerate(layers)}
        guide = {maps[name]: maps[glance.name] for glance in self.glances for name in glance.guides}
        rows = [
            (maps[source], outputs, kernel, stride, maps[added], guide.get(maps[name], -1))
            for name, source, outputs, kernel, stride, added in layers
        ]
        return rows, *_flattened(layers, arrays).values()

    def search(
        self, min_height: float | None, max_height: float | None, scale: float | None, stride: int | None
    ) -> NetworkSearch:
        if scale is not None:
            number("scale", scale, 1)
            _warn_unused("scale")
        if stride is not None:
            whole_number("stride", stride, 1)
            _warn_unused("stride")
        return NetworkSearch(min_height, max_height, self.network.strides)

    def find(self, scan: Scan, mask: NDArray[np.bool_] | None, floor: float) -> Hits:
        image, grid, threads = scan
        assert isinstance(grid.search, NetworkSearch)
        zooms = grid.search.zooms(grid.size)
        sites, xywh, logits, share = self.network.find(image, grid.size, zooms, mask, floor, threads, self._watcher)
        return Hits(sites, xywh, logits, 1.0, 1.0 if self._watcher is None else share)

    def clustering(self, name: str, search: Search) -> Clustering:
        return _CLUSTERINGS[name]

    def for_fixed_camera(self) -> NetworkModel:
        watcher, model = _core.Watcher(self.network, _TOLERANCE), copy.copy(self)
        model._settle(network=self.network, _watcher=watcher)
        return model


def _flattened(layers: Sequence[Layer], arrays: Arrays) -> dict[str, NDArray[Any]]:
    """Join each part of all the layers into one flat array."""
    flat = {}
    for part, shapes in _shapes(layers).items():
        for name, shape in shapes.items():
            if arrays[name].shape != shape or arrays[name].dtype != _PARTS[part]:
                raise ValueError(f"the array {name!r} must have the shape {shape}, and hold {_PARTS[part].__name__}")
        flat[part] = np.concatenate([arrays[name].ravel() for name in shapes])
    return flat


def _shapes(layers: Sequence[Layer]) -> dict[str, dict[str, tuple[int, ...]]]:
    """Return, for each part, the name and the shape of each layer's array."""
    channels, shapes = {"image": 3}, {part: dict[str, tuple[int, ...]]() for part in _PARTS}
    for name, source, outputs, kernel, _, _ in layers:
        if not isinstance(name, str) or name in channels:
            raise ValueError(f"a layer is named {name!r}; each needs a name of its own")
        side = whole_number("a layer's kernel", kernel, 1, 3)
        channels[name], inputs = whole_number("a layer's outputs", outputs, 1, 512), channels[source]
        for part in _PARTS:
            shapes[part][f"{name}.{part}"] = (outputs, inputs, side, side) if part == "weight" else (outputs,)
    return shapes


@lru_cache
def _warn_unused(option: str) -> None:
    """Say, once, that an option of window models does nothing here."""
    warn(f'the network has no windows, so setting {option} has no effect; model="cascade" has windows')
