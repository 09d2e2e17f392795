"""People over time: their ids, their counts across lines and in zones, and their visits."""

from pedcore.tracking.tracker import Tracker

__all__ = ["Tracker"]
