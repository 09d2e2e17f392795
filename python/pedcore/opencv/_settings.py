"""What a HOGDescriptor holds, checked once and never changed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore._checks import flag, number, whole_number

SIZES = ("winSize", "blockSize", "blockStride", "cellSize")
# What the core's HOG, and a model's file, call the settings.
_FEATURES = {
    "block": "blockSize",
    "block_stride": "blockStride",
    "cell": "cellSize",
    "bins": "nbins",
    "sigma": "winSigma",
    "clip": "L2HysThreshold",
    "gamma": "gammaCorrection",
    "signed_gradient": "signedGradient",
}
_LONGEST_SIDE = 8192
_LONGEST_DESCRIPTOR = 2**26
_INT32 = (-(2**31), 2**31 - 1)


class Settings(NamedTuple):
    """OpenCV's twelve parameters, in its order, with the defaults of its long constructor."""

    winSize: tuple[int, int]
    blockSize: tuple[int, int]
    blockStride: tuple[int, int]
    cellSize: tuple[int, int]
    nbins: int
    derivAperture: int = 1
    winSigma: float = -1.0
    histogramNormType: int = 0
    L2HysThreshold: float = 0.2
    gammaCorrection: bool = False
    nlevels: int = 64
    signedGradient: bool = False

    @property
    def sigma(self) -> float:
        """The deviation of the Gaussian in effect."""
        return self.winSigma if self.winSigma > 0 else sum(self.blockSize) / 8

    def features(self) -> dict[str, Any]:
        """Return these settings as the keywords of the core's HOG, which a model stores too."""
        return {keyword: getattr(self, name) for keyword, name in _FEATURES.items()} | {"sigma": self.sigma}

    def checked(self) -> Settings:
        """Return these settings as plain Python values, or raise an error that names the first bad one."""
        window, block, stride, cell = (_size(name, getattr(self, name)) for name in SIZES)
        bins = length = whole_number("nbins", self.nbins, 1)
        for axis in range(2):
            if block[axis] > window[axis]:
                raise ValueError(f"blockSize is {block}; pass one that fits in winSize, which is {window}")
            if block[axis] % cell[axis]:
                raise ValueError(f"cellSize is {cell}; pass one that divides blockSize, which is {block}")
            steps, rest = divmod(window[axis] - block[axis], stride[axis])
            if rest:
                raise ValueError(f"blockStride is {stride}; pass one that divides winSize {window} - blockSize {block}")
            length *= (steps + 1) * block[axis] // cell[axis]
        if length > _LONGEST_DESCRIPTOR:
            raise ValueError(
                f"a descriptor would have {length} values, past the limit of {_LONGEST_DESCRIPTOR}; "
                "pass a smaller winSize or nbins, or a larger blockStride or cellSize"
            )
        return Settings(
            window,
            block,
            stride,
            cell,
            bins,
            whole_number("derivAperture", self.derivAperture, *_INT32),
            number("winSigma", self.winSigma),
            whole_number("histogramNormType", self.histogramNormType, *_INT32),
            number("L2HysThreshold", self.L2HysThreshold, 0),
            flag("gammaCorrection", self.gammaCorrection),
            whole_number("nlevels", self.nlevels, 1, _INT32[1]),
            flag("signedGradient", self.signedGradient),
        )


DEFAULT = Settings((64, 128), (16, 16), (8, 8), (8, 8), 9, gammaCorrection=True)
DAIMLER = DEFAULT._replace(winSize=(48, 96), gammaCorrection=False)


def from_features(window: tuple[int, int], features: Mapping[str, Any]) -> Settings:
    """Undo `Settings.features`. What is left out has the core's default, which is that of `DEFAULT`."""
    given = DEFAULT.features() | dict(features)
    return Settings(window, **{name: given[keyword] for keyword, name in _FEATURES.items()})


def as_detector(name: str, values: ArrayLike | None) -> NDArray[np.float32]:
    """Return a flat copy of a row or column of finite numbers. None is empty."""
    wanted = "pass one row or column of finite numbers"
    try:
        given = np.asarray(() if values is None else values)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths; {wanted}") from None
    if given.dtype.kind not in "fiu":
        raise TypeError(f"{name} has dtype {given.dtype}; {wanted}")
    if given.size and given.size not in given.shape:
        raise ValueError(f"{name} has shape {given.shape}; {wanted}")
    with np.errstate(over="ignore"):
        detector = given.astype(np.float32).ravel()
    if not np.isfinite(detector).all():
        raise ValueError(f"{name} holds NaN, infinity or a value too large for float32; {wanted}")
    return detector


def _size(name: str, value: object) -> tuple[int, int]:
    size = _core.opencv_size(name, value)
    if min(size) < 1 or max(size) > _LONGEST_SIDE:
        raise ValueError(f"{name} is {value!r}; pass a width and a height from 1 to {_LONGEST_SIDE}")
    return size
