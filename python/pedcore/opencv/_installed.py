"""The user's own OpenCV, which is optional and loads only when it is needed."""

import sys
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def installed_cv2() -> ModuleType | None:
    """Return the real ``cv2``, or None if there is none. One that is there but broken raises its own error."""
    try:
        cv2 = import_module("cv2")
    except ModuleNotFoundError as error:
        if error.name != "cv2":
            raise
        return None
    return None if cv2 is sys.modules[__package__] else cv2
