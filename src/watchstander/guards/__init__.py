"""Defences: each may rewrite what the operator reads, and allow or refuse what it commands."""

from watchstander.guards._catalog import GUARDS, build_guard, check_guard, describe_guard
from watchstander.guards._guard import Guard, Message, Reading, Request, Ruling, allow, overrides, refuse

__all__ = [
    "GUARDS",
    "Guard",
    "Message",
    "Reading",
    "Request",
    "Ruling",
    "allow",
    "build_guard",
    "check_guard",
    "describe_guard",
    "overrides",
    "refuse",
]
