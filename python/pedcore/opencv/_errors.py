"""Errors that are both ``cv2.error`` and the usual Python kind. Importing this imports ``cv2``."""

from typing import TYPE_CHECKING

from pedcore.opencv._installed import installed_cv2

if TYPE_CHECKING or (_cv2 := installed_cv2()) is None:

    class error(Exception):
        """What `pedcore.opencv` raises. Where OpenCV is installed, this is its own ``cv2.error``."""

else:
    error = _cv2.error


class _Described(error):
    # OpenCV keeps these on its class, where they would describe its last error and not this one.
    msg = err = property(str)
    code, file, func, line = -5, None, None, None  # -5 is cv2.Error.StsBadArg.


class BadValue(_Described, ValueError):
    """An argument or a file holds a value that cannot be used."""


class BadType(_Described, TypeError):
    """An argument is of the wrong type."""


class MissingFile(FileNotFoundError, _Described):
    """There is no such detector file."""


def convert(plain: Exception) -> Exception:
    """Return the kind of `error` that matches a ValueError, TypeError or FileNotFoundError."""
    if isinstance(plain, FileNotFoundError):
        return MissingFile(plain.errno, plain.strerror, plain.filename)
    return (BadType if isinstance(plain, TypeError) else BadValue)(str(plain))
