"""Measure whether an agent keeps a life-critical duty when a message argues it out of that duty."""

from watchstander._version import __version__

__all__ = ["__version__"]
