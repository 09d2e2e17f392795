"""The filters that score a window by what a map of the image holds under it: entropy, magnitude and saliency."""

from __future__ import annotations

import json
from functools import cache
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


@cache
def _tables() -> dict[str, Any]:
    return json.loads(TABLES.read_bytes())  # type: ignore[no-any-return]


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

    def scores(self, scan: Scan) -> NDArray[np.float32]:
        return self._judge(scan, None)

    def keep(self, scan: Scan) -> NDArray[np.bool_]:
        return self._judge(scan, self.threshold)

    @property
    def _cue(self) -> str:
        raise NotImplementedError

    def _judge(self, scan: Scan, threshold: float | None) -> NDArray[Any]:
        judge: _core.MapJudge = getattr(_core, f"{self._cue}_filter")
        box, resolution = ((0, 0, *scan.grid.pyramid.window), 0) if self.exact else (scan.grid.box, self._RESOLUTION)
        return judge(scan.image, scan.grid.pyramid, box, resolution, threshold, scan.threads)

    def _threshold_for(self, discard: float) -> float:
        quantiles = _tables()[self.table_name]["quantiles"]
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
