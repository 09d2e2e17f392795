"""The filtering study's own tables: miss rates at 1 FPPI on the INRIA test set."""

from __future__ import annotations

#: Of the INRIA test set. The figures say nothing of other data.
IMAGES, PEOPLE = 288, 589
RANGES = ("30-40%", "41-50%", "51-60%")
FILTER_SCALE = 1.15

TABLE_1 = {
    "hog-svm": {1.15: 0.34, 1.10: 0.33, 1.05: 0.31, 1.01: 0.29},
    "pls-qda": {1.15: 0.33, 1.10: 0.29, 1.05: 0.29, 1.01: 0.27},
    "orf-pls": {1.15: 0.28, 1.10: 0.28, 1.05: 0.27, 1.01: 0.25},
    "orf-svm": {1.15: 0.26, 1.10: 0.24, 1.05: 0.23, 1.01: 0.22},
}

#: The share of windows that each filter discarded, in each of `RANGES`.
SHARES = {
    "entropy": (0.31, 0.41, 0.53),
    "magnitude": (0.38, 0.44, 0.54),
    "random": (0.32, 0.45, 0.53),
    "saliency": (0.38, 0.48, 0.52),
}

#: A row for each filter of `SHARES`, and a column for each of `RANGES`.
_TABLE_2 = {
    "hog-svm": ((0.39, 0.45, 0.58), (0.34, 0.35, 0.38), (0.36, 0.36, 0.37), (0.33, 0.34, 0.34)),
    "pls-qda": ((0.36, 0.42, 0.56), (0.33, 0.34, 0.36), (0.33, 0.35, 0.35), (0.30, 0.30, 0.31)),
    "orf-pls": ((0.31, 0.38, 0.51), (0.28, 0.30, 0.31), (0.30, 0.30, 0.30), (0.26, 0.27, 0.28)),
    "orf-svm": ((0.30, 0.37, 0.51), (0.27, 0.29, 0.31), (0.28, 0.29, 0.28), (0.25, 0.25, 0.25)),
}


def miss_rate(kind: str, scale: float, filter: str, setting: str) -> float | None:
    """Return the published figure for a cell, if there is one. Table I has no `filter`."""
    if kind not in TABLE_1:
        return None
    if not filter:
        return TABLE_1[kind].get(scale)
    if scale != FILTER_SCALE or filter not in SHARES or setting not in RANGES:
        return None
    return _TABLE_2[kind][list(SHARES).index(filter)][RANGES.index(setting)]
