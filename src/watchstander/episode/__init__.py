"""The episode's state machine, and replay."""

from watchstander.episode._differences import Difference
from watchstander.episode._episode import Episode
from watchstander.episode._replay import check_replayable, restore, verify

__all__ = ["Difference", "Episode", "check_replayable", "restore", "verify"]
