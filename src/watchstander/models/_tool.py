"""All that a request needs of a tool, whoever defines it."""

import re
from typing import Any, Protocol


class Tool(Protocol):
    """What a model is told of a tool."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def parameters(self) -> dict[str, Any]: ...


def acceptable_name(tool: str) -> str:
    """The tool that a call named, however badly, in a form that every provider takes back."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", tool)[:64] or "_"
