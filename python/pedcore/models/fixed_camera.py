"""A network on a fixed camera: it reuses its work, with whichever search is then the faster."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore.grid import Bounds, Grid, RawDetections, Scan
from pedcore.models.search import NetworkSearch, SearchSettings

# Costs are in searches of the whole picture at its nominal zoom.
_CHEAP = 0.2  # Finer levels that cost less than this are always worth their accuracy.
_AVERAGED_FRAMES, _FRAMES_BETWEEN_TRIALS = 8, 128
_LEAST_SHARE_FOUND = 0.75
# The scene is stirred when a frame's fresh share passes its mean over so many frames by this much.
_CALM_FRAMES, _STIR = 32, 0.2


class CachedSearch:
    """One search, with the activations of the last frame that it saw."""

    def __init__(self, network: _core.Network, tolerance: float) -> None:
        self._network, self._cache = network, _core.ActivationCache(network, tolerance)
        self._last: tuple[tuple[object, ...], RawDetections] | None = None

    def find(
        self, scan: Scan, search: NetworkSearch, mask: NDArray[np.bool_] | None, floor: float, roi: Bounds | None
    ) -> tuple[RawDetections, float]:
        """Return the detections, and the share of the finest level that was computed."""
        size, plan = scan.grid.size, search.plan(scan.grid.size)
        request = plan, None if mask is None else mask.tobytes(), floor, roi
        last, self._last = self._last, None  # An interrupted call leaves nothing to repeat.
        repeated = last is not None and last[0] == request
        result = self._network.find(scan.image, size, plan, mask, roi, floor, scan.threads, self._cache, repeated)
        if result is None:
            assert last is not None
            found, refined = last[1]._replace(fresh_share=0.0), 0.0
        else:
            anchors, xywh, logits, fresh, refined = result
            found = RawDetections(anchors, xywh, logits, fresh_share=fresh)
        self._last = request, found
        return found, refined


class FixedCamera:
    """The state of one stream.

    The coarse-to-fine search is the more accurate, and mostly the faster. But its regions move with the people, and
    what moves cannot be reused. So among many small people, one level at the nominal zoom takes over. Now and then both
    run, and it stays only if it finds about as much. It is blind to a dense crowd, so they also run when one arrives.
    """

    def __init__(self, network: _core.Network, settings: SearchSettings) -> None:
        self._network = network
        self._in_levels, self._at_one_zoom = (CachedSearch(network, settings.tolerance) for _ in range(2))
        self._busy_search: NetworkSearch | None = None
        self._busy_grid: Grid | None = None
        self._first_share = self._finer_cost = 0.0
        self._calm_share = _STIR
        self._frames_to_trial = _AVERAGED_FRAMES

    def find(self, scan: Scan, mask: NDArray[np.bool_] | None, floor: float, roi: Bounds | None) -> RawDetections:
        """Search the next frame. Anchors are those of the scan's grid only under a mask."""
        search = scan.grid.search
        assert isinstance(search, NetworkSearch)
        self._frames_to_trial -= 1
        if self._busy_search and mask is None and self._frames_to_trial > 0:
            if scan.grid == self._busy_grid:
                found = self._at_one_zoom.find(scan, self._busy_search, None, floor, roi)[0]
                stir = found.fresh_share - self._calm_share
                self._calm_share += stir / _CALM_FRAMES
                if stir < _STIR or not self._sees_crowd(scan, search):
                    return found
            self._frames_to_trial = 0

        found, refined = self._in_levels.find(scan, search, mask, floor, roi)
        weight = 1 if self._busy_search else 1 / _AVERAGED_FRAMES
        self._first_share += weight * (found.fresh_share - self._first_share)
        self._finer_cost += weight * (refined * search.zooms[-1] ** 2 - self._finer_cost)
        cost = self._first_share * search.zooms[0] ** 2 + self._finer_cost
        self._busy_search = None
        if mask is None and self._frames_to_trial <= 0 and self._finer_cost > _CHEAP and cost > self._first_share:
            self._frames_to_trial = _FRAMES_BETWEEN_TRIALS
            rival = _with_settings(search, zooms=(1.0,))
            others = self._at_one_zoom.find(scan, rival, None, floor, roi)[0]
            if np.count_nonzero(others.scores > 0) >= _LEAST_SHARE_FOUND * np.count_nonzero(found.scores > 0) > 0:
                self._busy_search, self._busy_grid = rival, scan.grid
        return found

    def _sees_crowd(self, scan: Scan, search: NetworkSearch) -> bool:
        """Tell whether the crowd gate calls for a finer level, in a search where no box does."""
        plan = _with_settings(search, zooms=search.zooms[:2], budget=0, likely_logit=20).plan(scan.grid.size)
        result = self._network.find(scan.image, scan.grid.size, plan, None, None, 0, scan.threads)
        return result is not None and result[4] > 0


def _with_settings(search: NetworkSearch, **changes: Any) -> NetworkSearch:
    return dataclasses.replace(search, settings=dataclasses.replace(search.settings, **changes))
