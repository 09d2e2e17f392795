"""The one scaling of high bit depths to bytes. A type seldom states their range, so the values have to."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_WHITES = (255, 1023, 4095, 16383, 65535)
_OVERSHOOT = 0.25  # How far sharpening and interpolation may take floats outside 0 to 1.
_SAMPLES_A_SIDE = 64
_CACHED_VALUES = 1 << 16  # Scaling takes several passes, so it goes in parts that fit the cache.


def as_bytes(values: NDArray[Any], name: str = "image") -> NDArray[np.uint8]:
    """Scale a picture, or a stack of them, from its `black_and_white` to uint8."""
    if values.dtype == np.uint8:
        return values
    if not (values.dtype.kind == "f" or (values.dtype.kind in "iu" and values.dtype.itemsize in (2, 4))):
        raise TypeError(f"{name} has dtype {values.dtype}; pass uint8, integers of 16 or 32 bits, or floats")
    values, narrow = np.asarray(values), np.empty(values.shape, np.uint8)
    black, white = black_and_white(values)
    step = max(_CACHED_VALUES * len(values) // max(values.size, 1), 1)
    for start in range(0, len(values), step):
        part, target = values[start : start + step], narrow[start : start + step]
        if values.dtype.kind != "f" and black == 0 and white in _WHITES:
            if part.min(initial=0) < 0 or part.max(initial=0) > white:
                part = part.clip(0, min(int(white), np.iinfo(part.dtype).max))
            np.right_shift(part, int(white).bit_length() - 8, out=target, casting="unsafe")
            continue
        least, most = part.min(initial=0), part.max(initial=0)
        if not (np.isfinite(least) and np.isfinite(most)):
            raise ValueError(f"{name} holds NaN or infinity; replace those values, as np.nan_to_num does")
        levels = part.astype(np.promote_types(part.dtype, np.float32), copy=False)
        if black != 0 or least < 0 or most > white:
            levels = levels.clip(black, white) - black
        np.rint(levels * (255 / (white - black)), out=target, casting="unsafe")
    return narrow


def black_and_white(values: NDArray[Any]) -> tuple[float, float]:
    """Return the values that stand for black and for white, by the rule in docs/reference/api.md."""
    if values.dtype == np.uint8:
        return 0, 255
    full = 1 if values.dtype.kind == "f" else 65535
    samples = _samples(values)
    if _were_bytes(samples, full):
        return 0, full
    # Zero is padding or a dead pixel, and 65535 a stuck one or lettering. Neither says what the sensor gives.
    samples = np.sort(samples[(samples != 0) & (samples != 65535)])
    if not samples.size:
        return 0, 65535
    samples = -_up_to_gap(-samples[::-1], 0.45, 8)[::-1]  # without a cold sky, or a value for "no data"
    low, most, high = (float(samples[round(share * (len(samples) - 1))]) for share in (0.001, 0.9, 0.999))
    if most - low >= low:  # what stands out of a band may be people; here it is a glint
        high = min(high, float(_up_to_gap(samples, 0.1, 2)[-1]))
    white = 1 if full == 1 and high <= 1 + _OVERSHOOT else next((w for w in _WHITES if high < w + 1), 0)
    in_a_band = most - low < min(low, white / 4)
    in_other_units = not white or low < -_OVERSHOOT * max(high, 1) or (white == 255 and high < white / 4)
    if high == low or _were_bytes(samples, 255) or not (in_a_band or in_other_units):
        return 0, white or high
    # A fire must not leave the rest of a thermal picture with a few levels.
    near = samples[samples <= low + 8 * (most - low)][-1] if most > low else high
    return low, min(high, max(float(near), low + 2 * (most - low)))


def _samples(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return finite values from a grid over the colour channels, without specks and thin lines."""
    if not values.size:
        return np.empty(0)
    colours = values[..., :3] if values.ndim > 2 and values.shape[-1] <= 4 else values[..., None]
    rows = colours.reshape(-1, *colours.shape[-2:])
    down, across = (max(side // _SAMPLES_A_SIDE, 1) for side in rows.shape[:2])
    grid = rows[::down, ::across].astype(np.float64)
    if min(grid.shape[:2]) >= 3:
        before, here, after = grid[:-2, :-2], grid[1:-1, 1:-1], grid[2:, 2:]
        grid = np.maximum(np.minimum(before, after), np.minimum(np.maximum(before, after), here))  # their median
    return grid[np.isfinite(grid)]


def _up_to_gap(samples: NDArray[np.float64], share: float, times: float) -> NDArray[np.float64]:
    """Drop up to the top `share` of sorted `samples`, if the gap below it is so many `times` the rest's range."""
    first = int((1 - share) * len(samples))
    gaps = np.diff(samples[first:], append=samples[-1])
    below = samples[: first + gaps.argmax() + 1]
    apart = 0 < times * np.ptp(below) < gaps.max() and 2 * gaps.max() > samples[-1] - below[-1]  # and its own
    return below if apart else samples


def _were_bytes(samples: NDArray[np.float64], white: int) -> bool:
    """Tell whether `samples` are bytes that were multiplied to run from 0 to `white`, and so have no more to show."""
    if not (samples.min(initial=0) >= 0 and samples.max(initial=0) <= white):
        return False
    levels = samples * (255 / white)
    return bool(np.abs(levels - np.rint(levels)).max(initial=0) < 1e-3)
