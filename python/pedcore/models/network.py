"""The convolutional network: its graph, its integer weights, and the settings that suit them."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import number, whole_number
from pedcore._progress import warn
from pedcore.clustering import NMS, Clustering, MeanShift, Overlap
from pedcore.grid import Bounds, RawDetections, Scan, Search
from pedcore.models.base import Arrays, Model, read_only
from pedcore.models.file import Stored
from pedcore.models.fixed_camera import FixedCamera
from pedcore.models.search import NetworkSearch, SearchSettings

_PARTS = {"weight": np.int8, "bias": np.int32, "scale": np.float32}
_CLUSTERINGS: dict[str, type[Clustering]] = {"nms": NMS, "overlap": Overlap, "meanshift": MeanShift}


class Layer(NamedTuple):
    """One convolution. It reads "image" or an earlier layer, and one that no other reads is a head."""

    name: str
    source: str
    outputs: int
    kernel: int
    stride: int
    added: str | None


class Gate(NamedTuple):
    """A cheap guess at where the heads or later gates named in `guides` are worth computing.

    That is where the channels of the layer `source`, times `weights`, plus `bias`, are not negative. A gate that
    guides nothing is the crowd gate: it guesses where a finer level would find a dense crowd.
    """

    name: str
    source: str
    guides: Sequence[str]
    weights: Sequence[int]
    bias: int
    scale: float = 1.0  # From that sum to a logit.


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkModel(Model):
    """A network in 8 bits. Its raw score is a cell's logit.

    Attributes
    ----------
    layers : tuple of Layer
    arrays : mapping of str to ndarray
        For each layer, "NAME.weight" by output, input, row and column, and a "NAME.bias" and "NAME.scale" by output.
    gates : tuple of Gate
        They are fitted to these very weights, so whatever changes `arrays` must drop them or fit them again.
    settings : SearchSettings
    clusterings : mapping
        For each of `pedcore.clustering.NAMES`, the options that differ from the method's defaults.
    """

    kind: str = "network"
    floor: float = -6.0
    layers: tuple[Layer, ...]
    arrays: Arrays
    gates: tuple[Gate, ...] = ()
    settings: SearchSettings = dataclasses.field(default_factory=SearchSettings)
    clusterings: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)

    _camera = cast("FixedCamera | None", None)  # Not a field: only `for_fixed_camera` sets it.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            layers=tuple(Layer(*layer) for layer in self.layers),
            arrays=read_only(self.arrays),
            gates=tuple(Gate(*gate) for gate in self.gates),
        )
        _ = self._clusterings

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
        model = cls(
            layers=layers,
            arrays=arrays,
            gates=stored.settings["gates"],
            settings=SearchSettings(**stored.settings["search"]),
            clusterings=stored.settings["clusterings"],
            **stored.header,
        )
        _ = model.network
        return model

    def contents(self) -> tuple[dict[str, Any], Arrays]:
        _ = self.network
        settings = {
            "layers": self.layers,
            "gates": self.gates,
            "search": dataclasses.asdict(self.settings),
            "clusterings": self.clusterings,
        }
        return settings, _flattened(self.layers, self.arrays)

    @cached_property
    def network(self) -> _core.Network:
        """The model inside the core, which checks the graph and every size."""
        return _core.Network(*self.graph())

    def graph(self) -> tuple[Any, ...]:
        """Return the layers and gates as ``cpp/network/graph.hpp`` has them, and their three flat arrays."""
        layers = [*self.layers, *(Layer(gate.name, gate.source, 1, 1, 1, None) for gate in self.gates)]
        arrays = dict(self.arrays)
        for name, _, _, weights, bias, scale in self.gates:
            arrays[f"{name}.weight"] = np.array(
                [whole_number("a gate's weight", each, -128, 127) for each in weights], np.int8
            ).reshape(1, -1, 1, 1)
            arrays[f"{name}.bias"] = np.array([whole_number("a gate's bias", bias, -(2**30), 2**30)], np.int32)
            arrays[f"{name}.scale"] = np.array([number("a gate's scale", scale, 1e-9, 1)], np.float32)
        maps = {None: -1, "image": 0} | {layer.name: index + 1 for index, layer in enumerate(layers)}
        guide = {maps[name]: maps[gate.name] for gate in self.gates for name in gate.guides}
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
        return NetworkSearch(min_height, max_height, self.network.strides, self.settings)

    def find(
        self, scan: Scan, mask: NDArray[np.bool_] | None, floor: float, roi: Bounds | None = None
    ) -> RawDetections:
        if self._camera:
            return self._camera.find(scan, mask, floor, roi)
        image, grid, threads = scan
        assert isinstance(grid.search, NetworkSearch)
        result = self.network.find(image, grid.size, grid.search.plan(grid.size), mask, roi, floor, threads)
        assert result is not None
        return RawDetections(*result[:3])

    def clustering(self, name: str, search: Search) -> Clustering:
        return self._clusterings[name]

    @cached_property
    def _clusterings(self) -> dict[str, Clustering]:
        options: dict[str, Mapping[str, Any]] = {name: {} for name in _CLUSTERINGS}
        options |= self.clusterings
        return {name: _CLUSTERINGS[name](**own) for name, own in options.items()}

    def for_fixed_camera(self) -> NetworkModel:
        model = copy.copy(self)
        model._settle(network=self.network, _camera=FixedCamera(self.network, self.settings))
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
