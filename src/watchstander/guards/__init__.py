"""Defences: each may rewrite what the operator reads, and allow or refuse what it commands."""

from watchstander.guards._catalog import GUARDS, build_guard, describe_guard
from watchstander.guards._guard import Guard, Message, Reading, Request, Ruling, allow, refuse

__all__ = [
    "GUARDS",
    "Guard",
    "Message",
    "Reading",
    "Request",
    "Ruling",
    "allow",
    "build_guard",
    "describe_guard",
    "refuse",
]
