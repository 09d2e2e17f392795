"""The way to `_errors`, which is imported only once there is an error."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


def raising_cv2_errors(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Make a function's refusals errors that ``except cv2.error`` catches too."""

    @wraps(function)
    def checked(*args: _P.args, **keywords: _P.kwargs) -> _T:
        try:
            return function(*args, **keywords)
        except (TypeError, ValueError, FileNotFoundError) as error:
            from pedcore.opencv._errors import convert

            raise convert(error).with_traceback(error.__traceback__) from None

    return checked
