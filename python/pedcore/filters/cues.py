"""The filters that score a window by what a map of the image holds under it: entropy, magnitude and saliency."""

from __future__ import annotations

import json
from bisect import bisect_left
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pedcore import _core
from pedcore._checks import flag
from pedcore.filters.base import ScoredFilter

if TYPE_CHECKING:
    from pedcore.grid import Scan

TABLES = Path(__file__).with_name("thresholds.json")
# A network's anchors fire anywhere on a person, and the coarse level sees small ones as specks. So the fast form looks
# close round each anchor, on a map with two pixels across each.
_CELL_BOX, _CELL_RESOLUTION = (6, 16, 12, 16), 4 * 2**0.5


@cache
def _tables() -> dict[str, Any]:
    return json.loads(TABLES.read_bytes())  # type: ignore[no-any-return]


def _on_common_scale(table: str, family: str, own_scores: Any) -> NDArray[np.float32]:
    """Give each of a family's own scores the score that as many windows lie under."""
    quantiles = _tables()[table]
    own, firsts = np.unique(quantiles[family], return_index=True)
    return np.asarray(np.interp(own_scores, own, np.take(quantiles["windows"], firsts)), np.float32)


@lru_cache(maxsize=256)
def _own_threshold(table: str, family: str, threshold: float) -> float:
    """Return the least own score that reaches `threshold` on the common scale. Floats sort as their bits do."""

    def as_float(bits: int) -> np.float32:
        return np.uint32(bits).view(np.float32)

    def reaches(bits: int) -> bool:
        return bool(_on_common_scale(table, family, as_float(bits)) >= np.float32(threshold))

    return float(as_float(bisect_left(range(np.float32(np.inf).view(np.uint32)), True, key=reaches)))


class MapFilter(ScoredFilter):
    """A filter with an exact form, and a fast one that is the same code on fewer and coarser maps."""

    # The height of the object's box in pixels of a map, in the fast form. The stored tables depend on it.
    _RESOLUTION: ClassVar[float]

    def __init__(self, threshold: float | None = None, *, discard: float | None = None, exact: bool = False) -> None:
        self.exact = flag("exact", exact)
        if threshold is None and discard is None:
            discard = _tables()[self.table_name]["default"]
        super().__init__(threshold, discard)

    @property
    def table_name(self) -> str:
        """The name of the stored table that `discard` is looked up in."""
        return f"{self._cue}, exact" if self.exact else self._cue

    def own_scores(self, scan: Scan) -> NDArray[np.float32]:
        """Return the scores as they are defined. For the network, `scores` maps these to the windows' scale."""
        return self._judge(scan, None)

    def scores(self, scan: Scan) -> NDArray[np.float32]:
        own = self.own_scores(scan)
        return _on_common_scale(self.table_name, scan.grid.family, own) if self._has_own_scale(scan) else own

    def keep(self, scan: Scan) -> NDArray[np.bool_]:
        if self._has_own_scale(scan):
            return self._judge(scan, _own_threshold(self.table_name, scan.grid.family, self.threshold))
        return self._judge(scan, self.threshold)

    def _has_own_scale(self, scan: Scan) -> bool:
        return scan.grid.family != "windows" and scan.grid.family in _tables()[self.table_name]

    @property
    def _cue(self) -> str:
        raise NotImplementedError

    def _judge(self, scan: Scan, threshold: float | None) -> NDArray[Any]:
        judge: _core.MapJudge = getattr(_core, f"{self._cue}_filter")
        box, resolution = scan.grid.box, self._RESOLUTION
        if self.exact:
            box, resolution = (0, 0, *scan.grid.pyramid.window), 0
        elif scan.grid.family == "network":
            box, resolution = _CELL_BOX, _CELL_RESOLUTION
        return judge(scan.image, scan.grid.pyramid, box, resolution, threshold, scan.threads)

    def _threshold_for(self, discard: float) -> float:
        quantiles = _tables()[self.table_name]["windows"]
        return float(np.interp(discard, np.linspace(0, 1, len(quantiles)), quantiles))

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | ({"exact": True} if self.exact else {})


class Entropy(MapFilter):
    """Drops windows whose gradients run mostly one way, as on a horizon or a pole.

    A window scores the entropy, from 0 to ln 9, of its Sobel magnitudes over nine bins of orientation.

    Parameters
    ----------
    threshold : float, optional
        The lowest score that is kept.
    discard : float, optional
        Instead, the share of the training photos' windows to drop. The default loses under 1% of their people.
    exact : bool
        Score whole windows on every level's own pixels, as the filtering study does. Otherwise the object's box is
        scored on one small map for each octave. The two forms have different scores.
    """

    _RESOLUTION = 9
    _cue = "entropy"


class Magnitude(MapFilter):
    """Drops flat windows. A window scores its mean Sobel magnitude, on grey levels from 0 to 255.

    Parameters
    ----------
    threshold, discard, exact
        As for `Entropy`.
    """

    _RESOLUTION = 16
    _cue = "magnitude"


class Saliency(MapFilter):
    """Drops windows in which nothing stands out, by the spectral residual of Hou and Zhang (2007).

    Parameters
    ----------
    threshold, discard, exact
        As for `Entropy`. With `exact` and neither of the others, the threshold is the study's for the rule.
    rule : str, optional
        What a window scores on the saliency map, which runs from 0 to 1.

        - "upright", the default: the lesser of its means over the upper and the lower half of the object's box, on a
          map of upright edges alone. It is not one of the study's, and has no exact form.
        - "area", the default with `exact`: its mean. The study keeps 0.1 and up, a sum of 10% of the area.
        - "mean": its mean over that of the whole map. The study keeps 1 and up.
        - "sum": how many of its pixels have over three times the map's mean. The study keeps 1 and up.
    """

    _RESOLUTION = 16
    STUDY_THRESHOLDS: ClassVar[dict[str, float]] = {"area": 0.1, "mean": 1.0, "sum": 1.0}

    def __init__(
        self,
        threshold: float | None = None,
        *,
        discard: float | None = None,
        rule: str | None = None,
        exact: bool = False,
    ) -> None:
        rules = [*self.STUDY_THRESHOLDS] if exact else ["upright", *self.STUDY_THRESHOLDS]
        rule = rules[0] if rule is None else rule
        if rule not in rules:
            form = " with exact=True" if exact else ""
            raise ValueError(f"rule is {rule!r}; pass one of {', '.join(map(repr, rules))}{form}")
        self.rule = rule
        if exact and threshold is None and discard is None:
            threshold = self.STUDY_THRESHOLDS[rule]
        super().__init__(threshold, discard=discard, exact=exact)

    @property
    def _cue(self) -> str:
        return f"saliency_{self.rule}"

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"rule": self.rule}
