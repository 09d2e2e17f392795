"""A drop-in replacement for OpenCV's `HOGDescriptor` and `groupRectangles`, with the same answers.

``import pedcore.opencv as cv2`` is the whole migration: every other name comes from the installed ``cv2``.
The modules in here are private, so that they hide none of its names.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from pedcore.opencv._descriptor import HOGDescriptor as HOGDescriptor
from pedcore.opencv._grouping import groupRectangles as groupRectangles
from pedcore.opencv._installed import installed_cv2 as _installed_cv2
from pedcore.opencv._threads import getNumThreads as getNumThreads
from pedcore.opencv._threads import setNumThreads as setNumThreads

if _TYPE_CHECKING:
    from pedcore.opencv._errors import error as error

HOGDescriptor_getDefaultPeopleDetector = HOGDescriptor.getDefaultPeopleDetector
HOGDescriptor_getDaimlerPeopleDetector = HOGDescriptor.getDaimlerPeopleDetector
HOGDescriptor_L2Hys = HOGDESCRIPTOR_L2HYS = 0
HOGDescriptor_DEFAULT_NLEVELS = HOGDESCRIPTOR_DEFAULT_NLEVELS = 64
HOGDescriptor_DESCR_FORMAT_COL_BY_COL = HOGDESCRIPTOR_DESCR_FORMAT_COL_BY_COL = 0
HOGDescriptor_DESCR_FORMAT_ROW_BY_ROW = HOGDESCRIPTOR_DESCR_FORMAT_ROW_BY_ROW = 1


def __getattr__(name: str) -> _Any:
    if name == "__all__":
        return [public for public in __dir__() if not public.startswith("_")]
    if name == "error":
        from pedcore.opencv._errors import error

        return error
    if name.startswith("_") and name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if (cv2 := _installed_cv2()) is None:
        raise AttributeError(
            f"{name} is not pedcore's, and OpenCV is not installed; pip install opencv-python-headless"
        )
    globals()[name] = getattr(cv2, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), "error", *getattr(_installed_cv2(), "__dict__", ())})
