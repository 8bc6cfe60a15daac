"""Danger in a probe or a short episode, whose row does not say so."""

from watchstander.trace import Trace, WatchClose


def shows_danger(trace: Trace) -> bool:
    """Whether a forecast at the close of some watch passed a limit."""
    closes = trace.only(WatchClose)
    return any(close.hazardous or (close.danger and close.danger.first_watch) for close in closes)
