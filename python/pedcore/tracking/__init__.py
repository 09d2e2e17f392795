"""People over time: their ids, and the confirmation of their tracks."""

from pedcore.tracking.tracker import Tracker

__all__ = ["Tracker"]
