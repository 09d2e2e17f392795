"""The public name for streams on a Dask cluster. Needs the extra ``cluster``."""

from pedcore.streaming.dask import stream

__all__ = ["stream"]
