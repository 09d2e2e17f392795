"""Data sets, and the files that hold their labels and results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pedcore.io import labels, results
else:

    def __getattr__(name: str) -> Any:
        """Load on first use, since a command that only writes rows should not pay for every reader."""
        if name not in __all__:
            raise AttributeError(f"module 'pedcore.io' has no attribute {name!r}")
        return import_module(f"pedcore.io.{name}")


__all__ = ["labels", "results"]
