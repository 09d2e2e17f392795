"""A search for when a miss costs more than time."""

from __future__ import annotations

import dataclasses
from typing import Any

from pedcore import _core
from pedcore.models.base import Model
from pedcore.models.network import NetworkModel
from pedcore.models.search import NetworkSearch

# Every weak box gets a closer look, and at a stated `min_height` people are as large as a dense crowd needs.
_SETTINGS: dict[str, Any] = {
    "budget": 1.0,
    "proposal_logit": -8.5,
    "area_penalty": 0.0,
    "gate_margin": 0.0,
    "settled_logit": 20.0,
    "least_height": 56.0,
}
# A weak second box on a person covers their surroundings, and seldom anyone else.
_NMS = {"overlap": 0.4, "measure": "union", "agreement": 0.5}


class _FullSizeSearch(NetworkSearch):
    def zoom(self, size: tuple[int, int]) -> float:
        """Never shrink a large picture, so that whoever is found in a small one is found there too."""
        zoom = super().zoom(size)
        most = _core.Network.LONGEST_SIDE / 1.1 / max(size) / self.zooms[-1]
        return zoom if self.min_height is not None else max(zoom, min(1, most))


class _ThoroughNetwork(NetworkModel):
    def search(
        self, min_height: float | None, max_height: float | None, scale: float | None, stride: int | None
    ) -> NetworkSearch:
        usual = super().search(min_height, max_height, scale, stride)
        return _FullSizeSearch(usual.min_height, usual.max_height, usual.strides, usual.settings)


def thorough(model: Model) -> Model:
    """Return `model` with a search that spares no work. A window model already searches every window."""
    if not isinstance(model, NetworkModel):
        return model
    settings = dataclasses.replace(model.settings, **_SETTINGS)
    changes: dict[str, Any] = {"settings": settings, "clusterings": {**model.clusterings, "nms": _NMS}}
    return _ThoroughNetwork(**model.__getstate__() | changes)
