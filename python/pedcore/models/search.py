"""The levels at which a network searches a picture, and the settings that suit its weights."""

from __future__ import annotations

import dataclasses
import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import number
from pedcore.grid import Grid, Search

_USUAL_PIXELS = 640 * 480
# A box is reported until it is this many times beyond `min_height` or `max_height`.
_HEIGHT_SLACK = 1.5
# To a filter, a head is a level with this stride, and an anchor is a window about as large as the people that it finds.
_CELL, _WINDOW = 8, (24, 48)
# A finer level also reports people this many times too large to have proposed it, so that nobody falls between the two.
_OVERLAP = 1.25
_LIMITS = {
    **dict.fromkeys(("proposal_logit", "likely_logit", "settled_logit", "trigger_logit"), (-20, 20)),
    **dict.fromkeys(("size_penalty", "part_penalty", "area_penalty", "crowd_bonus", "gate_margin"), (0, 20)),
    **dict.fromkeys(("context", "roi_context"), (0, 4096)),
    "least_height": (8, 256),
    "small": (1, 4096),
    "budget": (0, 1),
    "handover": (1, 65536),
    "loose": (64, 65536),
    "shrink": (2, 8),
    "tolerance": (0, 127**2),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """What is tuned to a set of weights, and stored with them. A length is a box's longer side, in pixels of its level.

    Attributes
    ----------
    least_height : float
        The height to which a stated `min_height` is zoomed. The whole picture is then searched at that one zoom.
    zooms : tuple of float
        Without `min_height`, the zoom of each level over the picture's nominal one. The first level sees the whole
        picture, and each later one runs only where the one before proposes.
    small, size_penalty, proposal_logit : float
        A box shorter than `small` may propose its place to the next level. Its promise is its logit, less the penalty
        for each doubling beyond an eighth of `small`, and must reach `proposal_logit`.
    part_penalty : float
        What a promise loses on the body of a settled person longer than `small`, where it is mostly a part of them.
    area_penalty : float
        What it loses for each doubling of the area that it adds to the search, beyond a square of four `context`.
    settled_logit : float
        A person of a third of `small` who reaches this needs no closer look. Each doubling takes off `size_penalty`.
    context : float
        The margin that is searched round a proposal, in pixels of the finer level.
    budget, likely_logit : float
        Proposals are taken by promise until they cover this share of the picture, and the likely ones regardless.
    crowd_bonus : float
        What is added to the logits where the crowd gate called for the finer level. The network is too timid there.
    gate_margin : float
        The logit that a gate must reach at each of the `zooms` but a first one whose faint boxes propose.
    handover, loose, shrink : float
        Boxes grow loose beyond the length `loose`. So a level `shrink` times smaller supplies those from `handover`.
    trigger_logit : float
        The last such level runs only if the one before has a long box with this logit.
    roi_context : float or None
        The margin that the first level sees round a region of interest. None is the whole picture.
    tolerance : float
        How far the mean square of a map's pixel may drift, on a fixed camera, before its readers are computed again.
    """

    least_height: float = 40
    zooms: tuple[float, ...] = (1.0,)
    proposal_logit: float = -6.7
    small: float = 112
    size_penalty: float = 0.65
    part_penalty: float = 1.5
    area_penalty: float = 0.75
    context: float = 28
    budget: float = 0.42
    likely_logit: float = -4.4
    settled_logit: float = 1.4
    crowd_bonus: float = 0.0
    gate_margin: float = 0.0
    handover: float = 340
    loose: float = 400
    shrink: float = 3
    trigger_logit: float = -8
    roi_context: float | None = None
    tolerance: float = 2.0

    def __post_init__(self) -> None:
        zooms = tuple(number("a level's zoom", zoom, 1 / 8, 4) for zoom in self.zooms)
        if not 1 <= len(zooms) <= 4 or any(coarse >= fine for coarse, fine in pairwise(zooms)):
            raise ValueError(f"zooms is {self.zooms}; pass from one to four, in rising order")
        object.__setattr__(self, "zooms", zooms)
        for name, limits in _LIMITS.items():
            if name != "roi_context" or self.roi_context is not None:
                object.__setattr__(self, name, number(name, getattr(self, name), *limits))  # JSON takes no NumPy float.
        number("handover", self.handover, 1, self.loose)


class SearchLevel(NamedTuple):
    """One size of the picture, as ``cpp/network/search.hpp`` describes it."""

    size: tuple[int, int]
    first_head: int
    end_head: int
    least: float
    most: float
    trigger_length: float


@dataclasses.dataclass(frozen=True)
class NetworkSearch(Search):
    """A search by heads of these `strides`."""

    strides: tuple[int, ...]
    settings: SearchSettings

    def __post_init__(self) -> None:
        self._check_heights(self.settings.least_height)

    @property
    def zooms(self) -> tuple[float, ...]:
        """The zooms of the first level and the finer ones, over the nominal zoom."""
        return self.settings.zooms if self.min_height is None else (1.0,)

    def zoom(self, size: tuple[int, int]) -> float:
        """Return the nominal zoom of a picture of `size`. No level sees more detail than that keeps."""
        least_height = self.settings.least_height
        if self.min_height is not None:
            return least_height / self.min_height
        share = _USUAL_PIXELS / math.prod(size)
        zoom: float = min(math.sqrt(share), 2) if share > 1 else share**0.36
        if self.max_height is not None:  # The people are known to be small.
            zoom = max(zoom, min(2 * least_height / self.max_height, 1))
        zoom = min(zoom, _core.Network.LONGEST_SIDE / 1.1 / max(size) / self.zooms[-1])
        halving = 2.0 ** round(math.log2(zoom))
        # A halving needs no interpolation, and is what a JPEG decoder offers.
        return halving if abs(zoom / halving - 1) < (0.07 if halving < 1 else 0.03) else zoom

    def levels(self, size: tuple[int, int]) -> list[SearchLevel]:
        """Return the levels that see the whole of a picture of `size`: the first, and coarser ones for large people."""
        settings, heads = self.settings, len(self.strides)
        zoom, levels = self.zoom(size) * self.zooms[0], list[SearchLevel]()
        while True:
            own = _zoomed(size, zoom)
            tallest = (self.max_height or math.inf) * _HEIGHT_SLACK * zoom
            last = max(own) <= settings.loose or tallest <= settings.handover
            most = math.inf if last else settings.loose
            if not levels:
                levels.append(SearchLevel(own, 0, heads, 0, most, 0))
            else:
                # Whoever fits the last level leaves at least a faint, large box in the one before.
                trigger = settings.loose * 0.6 if last else 0
                levels.append(
                    SearchLevel(own, min(1, heads - 1), heads, settings.handover / settings.shrink, most, trigger)
                )
            if last:
                return levels
            zoom /= settings.shrink

    def finer_levels(self, size: tuple[int, int]) -> list[SearchLevel]:
        """Return the levels that run only where the one before proposes."""
        levels = []
        for coarse, fine in pairwise(self.zooms):
            most = _OVERLAP * self.settings.small * fine / coarse
            heads = max(sum(4 * stride < most for stride in self.strides), 1)  # A head's boxes are about four strides.
            levels.append(SearchLevel(_zoomed(size, self.zoom(size) * fine), 0, heads, 0, most, 0))
        return levels

    @lru_cache(maxsize=64)  # noqa: B019
    def plan(self, size: tuple[int, int]) -> _core.SearchPlan:
        """Return the search of a picture of `size`, for the core."""
        own = self.settings
        logits = own.trigger_logit, own.proposal_logit, own.likely_logit, own.settled_logit
        roi_context = math.inf if own.roi_context is None else own.roi_context
        rules = (
            *logits,
            own.crowd_bonus,
            own.gate_margin if self.min_height is None else 0,
            own.small,
            own.size_penalty,
            own.part_penalty,
            own.area_penalty,
            own.context,
            own.budget,
            roi_context,
        )
        return _core.SearchPlan(self.levels(size), self.finer_levels(size), rules)

    def admits(self, xywh: NDArray[np.float64]) -> NDArray[np.bool_] | bool:
        if self.min_height is None and self.max_height is None:
            return True
        least, most = (self.min_height or 0) / _HEIGHT_SLACK, (self.max_height or math.inf) * _HEIGHT_SLACK
        return (xywh[:, 3] >= least) & (xywh[:, 3] <= most)

    def _lay_out(self, size: tuple[int, int]) -> Grid:
        width, height = _zoomed(size, self.zoom(size) * self.zooms[-1])
        if max(width, height) > _core.Network.LONGEST_SIDE or width * height > _core.Network.MOST_PIXELS:
            raise ValueError(
                f"this {size[0]}x{size[1]} image would be searched at {width}x{height}, past the limit of "
                f"{_core.Network.MOST_PIXELS:.0e} pixels or {_core.Network.LONGEST_SIDE} a side; "
                "pass a larger min_height"
            )
        heads = [(*level.size, stride) for level in self.levels(size) for stride in self.strides[level.first_head :]]
        sizes = [(-(-w * _CELL // stride), -(-h * _CELL // stride)) for w, h, stride in heads]
        cells = [(-(-w // stride), -(-h // stride)) for w, h, stride in heads]
        pyramid = _core.Pyramid.of_cells(_WINDOW, sizes, cells, _CELL)
        least = _zoomed(size, min(self.zoom(size), 1))
        return Grid(size, least, pyramid, (0, 0, *_WINDOW), "network", self, reach=0.75)


def _zoomed(size: tuple[int, int], zoom: float) -> tuple[int, int]:
    return max(round(size[0] * zoom), 1), max(round(size[1] * zoom), 1)
