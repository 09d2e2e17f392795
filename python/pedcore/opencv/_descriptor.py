"""OpenCV's HOGDescriptor, on pedcore's kernels."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pedcore import _core
from pedcore.opencv._raising import raising_cv2_errors
from pedcore.opencv._settings import DEFAULT, Settings, as_detector
from pedcore.opencv._threads import getNumThreads

_Size: TypeAlias = "Sequence[int] | None"
_Path: TypeAlias = "str | os.PathLike[str]"
_T = TypeVar("_T")


class _State(NamedTuple):
    """Replaced as a whole, so that neither a failure nor another thread sees half of a change."""

    settings: Settings
    hog: _core.Hog
    detector: NDArray[np.float32]
    scorer: _core.Scorer | None


def _state_of(settings: Settings, values: ArrayLike | None = None, name: str = "svmdetector") -> _State:
    settings, detector = settings.checked(), as_detector(name, values)
    hog = _core.Hog(settings.winSize, **settings.features(), opencv_ties=True)
    if not detector.size:
        return _State(settings, hog, detector, None)
    if detector.size - hog.length not in (0, 1):
        raise ValueError(f"{name} has {detector.size} values; pass {hog.length} weights, and then a bias if any")
    scorer = _core.LinearScorer(hog, detector[: hog.length], float(detector[hog.length :].sum()))
    return _State(settings, hog, detector, scorer)


def _checked_path(filename: _Path, objname: str | None) -> Path:
    if not isinstance(filename, str | os.PathLike):
        raise TypeError(f"filename is {filename!r}; pass a path")
    if not isinstance(objname, str | None):
        raise TypeError(f"objname is {objname!r}; pass text")
    return Path(filename)


def parse_descriptor(text: str, objname: str = "") -> HOGDescriptor:
    """Return the HOGDescriptor in the text of a detector file."""
    from pedcore.opencv import _files

    hog = HOGDescriptor()
    hog._state = _state_of(*_files.parse(text, objname), "SVMDetector")
    return hog


def _read_state(filename: _Path, objname: str) -> _State:
    from pedcore.opencv import _files

    path = _checked_path(filename, objname)
    try:
        return parse_descriptor(_files.read_text(path), objname)._state
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _constructed(args: tuple[Any, ...], keywords: dict[str, Any]) -> _State:
    if not args and not keywords:
        return _state_of(DEFAULT)
    if (len(args) == 1 and not keywords) or (not args and list(keywords) == ["filename"]):
        return _read_state(args[0] if args else keywords["filename"], "")
    names = [f"_{name}" for name in Settings._fields]
    given = dict(zip(names, args, strict=False)) | keywords
    if len(given) != len(args) + len(keywords) or not set(names[:5]) <= given.keys() <= set(names):
        raise TypeError(
            f"HOGDescriptor got {len(args)} arguments and the keywords {list(keywords)}; pass none, a filename, or "
            f"{', '.join(names[:5])} and optionally {', '.join(names[5:])}"
        )
    optional = {name[1:]: given[name] for name in names[5:] if given.get(name) is not None}
    return _state_of(Settings(*(given[name] for name in names[:5]), **optional))


class _ReadOnly(Generic[_T]):
    """A read-only attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, hog: HOGDescriptor | None, owner: type | None = None) -> _T:
        return self if hog is None else getattr(hog._state.settings, self._name)  # type: ignore[return-value]

    def __set__(self, hog: HOGDescriptor, value: object) -> None:
        raise AttributeError(f"{self._name} is read-only; make a new HOGDescriptor")


class HOGDescriptor:
    """Histograms of oriented gradients, and a linear detector on them, as in OpenCV 4.14.

    With no arguments it has the 64x128 window of the default people detector, with gamma correction. It also takes a
    file to `load`, or OpenCV's parameters, of which the first five are required and gamma correction is off by default.
    It can be pickled and copied, and threads may share it.

    Images are uint8 arrays with one or three channels. Sizes and points are (x, y). Where a result would be an empty
    array it is ``()``, as in OpenCV.
    """

    winSize = _ReadOnly[tuple[int, int]]()
    blockSize = _ReadOnly[tuple[int, int]]()
    blockStride = _ReadOnly[tuple[int, int]]()
    cellSize = _ReadOnly[tuple[int, int]]()
    nbins = _ReadOnly[int]()
    derivAperture = _ReadOnly[int]()
    winSigma = _ReadOnly[float]()
    histogramNormType = _ReadOnly[int]()
    L2HysThreshold = _ReadOnly[float]()
    gammaCorrection = _ReadOnly[bool]()
    nlevels = _ReadOnly[int]()
    signedGradient = _ReadOnly[bool]()

    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, filename: _Path) -> None: ...
    @overload
    def __init__(
        self,
        _winSize: Sequence[int],
        _blockSize: Sequence[int],
        _blockStride: Sequence[int],
        _cellSize: Sequence[int],
        _nbins: int,
        _derivAperture: int = 1,
        _winSigma: float = -1,
        _histogramNormType: int = 0,
        _L2HysThreshold: float = 0.2,
        _gammaCorrection: bool = False,
        _nlevels: int = 64,
        _signedGradient: bool = False,
    ) -> None: ...
    @raising_cv2_errors
    def __init__(self, *args: Any, **keywords: Any) -> None:
        self._state = _constructed(args, keywords)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_state": (tuple(self._state.settings), self._state.detector)}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        settings, detector = attributes["_state"]
        vars(self).update(attributes, _state=_state_of(Settings(*settings), detector))

    def __repr__(self) -> str:
        return f"{type(self).__name__}{tuple(self._state.settings)}"

    @property
    def svmDetector(self) -> NDArray[np.float32] | tuple[()]:
        """A copy of the detector, or ``()`` if none is set."""
        return self._state.detector.copy() if self._state.detector.size else ()

    @staticmethod
    def getDefaultPeopleDetector() -> NDArray[np.float32]:
        """Return OpenCV's 3,780 weights and bias for people in a 64x128 window."""
        return np.load(Path(__file__).parent / "default-people.npy")  # type: ignore[no-any-return]

    @staticmethod
    def getDaimlerPeopleDetector() -> NDArray[np.float32]:
        """Return OpenCV's 1,980 weights and bias for people in a 48x96 window."""
        return np.load(Path(__file__).parent / "daimler-people.npy")  # type: ignore[no-any-return]

    @raising_cv2_errors
    def setSVMDetector(self, svmdetector: ArrayLike | None) -> None:
        """Set one weight for each value of a descriptor, and optionally a bias after them. None or empty clears it."""
        self._state = _state_of(self._state.settings, svmdetector)

    def getDescriptorSize(self) -> int:
        """Return the number of values for one window."""
        return self._state.hog.length

    def getWinSigma(self) -> float:
        """Return the deviation of the Gaussian in effect."""
        return self._state.settings.sigma

    def checkDetectorSize(self) -> bool:
        """Return True: a detector that does not fit is never accepted."""
        return True

    @raising_cv2_errors
    def compute(
        self, img: NDArray[Any], winStride: _Size = None, padding: _Size = None, locations: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """Return the descriptors of windows, end to end in one flat array.

        Parameters
        ----------
        img : ndarray of uint8
        winStride : (x, y), optional
            The step between windows, which come row by row. By default, or with (0, 0), `cellSize`.
        padding : (x, y), optional
            A mirrored border on each side.
        locations : (N, 2) array_like of int, optional
            Top left corners, in place of the grid. A window that leaves the padded image gives zeros.
        """
        return _core.opencv_compute(self._state.hog, img, winStride, padding, locations, getNumThreads())

    @raising_cv2_errors
    def detect(
        self,
        img: NDArray[Any],
        hitThreshold: float = 0,
        winStride: _Size = None,
        padding: _Size = None,
        searchLocations: ArrayLike | None = None,
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Return the (K, 2) corners and (K,) scores of the windows that score at least `hitThreshold`.

        The windows are those of `compute`.
        """
        _, hog, _, scorer = self._state
        return _core.opencv_detect(hog, scorer, img, hitThreshold, winStride, padding, searchLocations, getNumThreads())

    @raising_cv2_errors
    def detectMultiScale(
        self,
        img: NDArray[Any],
        hitThreshold: float = 0,
        winStride: _Size = None,
        padding: _Size = None,
        scale: float = 1.05,
        groupThreshold: float | None = None,
        useMeanshiftGrouping: bool = False,
        *,
        finalThreshold: float | None = None,
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Run `detect` on a pyramid of up to `nlevels` sizes, and group the hits.

        Parameters
        ----------
        img, hitThreshold, winStride, padding
            As in `detect`, but the default stride is `blockStride`.
        scale : float
            The factor between levels. Exactly 1 scans one.
        groupThreshold, finalThreshold : float, optional
            Two names for one value, 2 by default. A group is kept if it has more hits than this, and under 1 nothing is
            grouped. With mean shift, a group is kept if its density is above it.
        useMeanshiftGrouping : bool
            Group by mean shift, and not by overlap.

        Returns
        -------
        boxes : (K, 4) ndarray of int32
            Whole windows as x, y, width, height, clipped to the image.
        weights : (K,) ndarray of float64
            The best score in each group, or with mean shift its density.
        """
        settings, hog, _, scorer = self._state
        if finalThreshold is not None and groupThreshold is not None:
            raise TypeError("groupThreshold and finalThreshold are the same thing; pass one of them")
        least = groupThreshold if finalThreshold is None else finalThreshold
        search = hitThreshold, winStride, padding, scale, least, useMeanshiftGrouping
        return _core.opencv_detect_multi_scale(hog, scorer, settings.nlevels, img, *search, getNumThreads())

    @raising_cv2_errors
    def computeGradient(
        self,
        img: NDArray[Any],
        grad: NDArray[Any] | None,
        angleOfs: NDArray[Any] | None,
        paddingTL: _Size = None,
        paddingBR: _Size = None,
    ) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """Return each pixel's two votes and the bins that they go to, both of shape (H, W, 2).

        `grad` and `angleOfs` are filled and returned if they have the right shape and type. The paddings add a mirrored
        border at the top left and the bottom right, or crop if they are negative.
        """
        return _core.opencv_compute_gradient(self._state.hog, img, grad, angleOfs, paddingTL, paddingBR)

    @raising_cv2_errors
    def save(self, filename: _Path, objname: str = "") -> None:
        """Write XML for ``.xml``, JSON for ``.json`` and otherwise YAML. A further ``.gz`` compresses it."""
        from pedcore.opencv import _files

        settings, _, detector, _ = self._state
        _files.write(_checked_path(filename, objname), objname, settings, detector)

    @raising_cv2_errors
    def load(self, filename: _Path, objname: str = "") -> bool:
        """Replace the parameters and the detector with those of a file's first object, or of the one named."""
        self._state = _read_state(filename, objname)
        return True
