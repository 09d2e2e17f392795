"""The errors that a user can mend, and how they are put in one line."""

from __future__ import annotations

USER_ERRORS = (ValueError, TypeError, OSError, ImportError, MemoryError)


class OptionError(ValueError):
    """Input that needs an option, which Python and the command line each call by their own name."""

    def __init__(self, before: str, argument: str, after: str = "") -> None:
        super().__init__(before, argument, after)
        self.argument = argument

    def naming(self, option: str) -> str:
        """Return the message, with `option` for the argument."""
        before, _, after = self.args
        return f"{before} {option}{after}"

    def __str__(self) -> str:
        return self.naming(f"{self.argument}=")


def describe(error: BaseException) -> str:
    """Return the message of `error`, with the file first and no error number."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "not enough memory" if isinstance(error, MemoryError) else str(error)
