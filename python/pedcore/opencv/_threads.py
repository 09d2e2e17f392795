"""The thread count, which OpenCV keeps for the whole process."""

import os
import sys

from pedcore._checks import thread_count, whole_number
from pedcore.opencv._installed import installed_cv2
from pedcore.opencv._raising import raising_cv2_errors

_MOST_THREADS = 1024

_count = 0  # Not yet known.
_inherited_cv2 = False


def getNumThreads() -> int:
    """Return the number of threads that a call may use: by default PEDCORE_THREADS, or else the usable cores."""
    global _count
    _count = _count or thread_count(None)
    return _count


@raising_cv2_errors
def setNumThreads(nthreads: int) -> None:
    """Set the number of threads, here and in the installed OpenCV. 0 means one, and a negative number the default.

    A forked child leaves the OpenCV that it inherited alone, because that can hang when its count changes.
    """
    global _count
    count = min(whole_number("nthreads", nthreads, -(2**31)), _MOST_THREADS)
    _count = 0 if count < 0 else max(count, 1)
    if not _inherited_cv2 and (cv2 := installed_cv2()):
        cv2.setNumThreads(count)


def _note_fork() -> None:
    global _inherited_cv2
    _inherited_cv2 = "cv2" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
