"""The one loop that joins an episode to an operator and the guards."""

from watchstander.driver._driver import drive, fork

__all__ = ["drive", "fork"]
