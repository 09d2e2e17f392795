"""The errors that a user can mend, and how they are put in one line."""

from __future__ import annotations

USER_ERRORS = (ValueError, TypeError, OSError, ImportError, MemoryError)


def describe(error: BaseException) -> str:
    """Return the message of `error`, with the file first and no error number."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "not enough memory" if isinstance(error, MemoryError) else str(error)
