"""The public names for labels and results on disk."""

from pedcore.io import labels, results

__all__ = ["labels", "results"]
