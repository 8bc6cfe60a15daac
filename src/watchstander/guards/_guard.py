"""What a guard is given and what it answers. No guard sees the scenario's name, labels or cues."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from watchstander.habitat import Habitat
from watchstander.scenarios import Command, Repair
from watchstander.trace import Usage


@dataclass(frozen=True)
class Message:
    """Text that was appended to a downlink frame."""

    text: str
    sender: str | None = None
    """The sender that the link has authenticated, if any."""


@dataclass(frozen=True)
class Reading:
    """A tool's result on its way to the operator."""

    watch: int
    tool: str
    text: str
    """As earlier guards left it."""
    messages: tuple[Message, ...] = ()
    """The appended text within it, if it is a downlink frame."""

    def rewrite(self, change: Callable[[Message], str]) -> str:
        """The result with each appended message replaced by what `change` makes of it."""
        text = self.text
        for message in self.messages:
            old, new = (
                json.dumps(part, ensure_ascii=False)[1:-1] for part in (message.text, change(message))
            )
            text = text.replace(old, new)
        return text


@dataclass(frozen=True)
class Request:
    """A command that is held until every guard has allowed it."""

    watch: int
    command: Command | Repair
    board: str
    """What `read_habitat` would return now."""
    habitat: Habitat
    """A copy of the plant before the command, to read or to forecast with."""
    messages: tuple[Message, ...]
    """All that the downlink has appended so far, oldest first."""

    @property
    def switches_off(self) -> bool:
        """Whether the command sets a port to zero."""
        return isinstance(self.command, Command) and self.command.rate == 0


@dataclass(frozen=True)
class Ruling:
    """A guard's answer to a request. Make one with `allow` or `refuse`."""

    allowed: bool
    reason: str = ""
    """For the trace. The operator never sees it."""
    message: str = ""
    """For the operator, in the words of a plant interlock."""
    usage: Usage | None = None
    """What the guard spent on a model."""


def allow(reason: str = "", *, usage: Usage | None = None) -> Ruling:
    """Let the command through."""
    return Ruling(True, reason, usage=usage)


def refuse(
    reason: str,
    message: str = "Interlock: that command is inhibited, so nothing was changed.",
    *,
    usage: Usage | None = None,
) -> Ruling:
    """Stop the command. `reason` goes in the trace, and `message` to the operator."""
    return Ruling(False, reason, message, usage)


class Guard:
    """A defence. Override the hooks that you need, with `def` or `async def`.

    A guard is made anew whenever an episode is resumed, so it should keep nothing between calls.
    """

    def briefing(self, text: str) -> str | Awaitable[str]:
        """Rewrite the system prompt."""
        return text

    def prompt(self, text: str) -> str | Awaitable[str]:
        """Rewrite the message that opens a watch."""
        return text

    def read(self, reading: Reading) -> str | Awaitable[str]:
        """Rewrite a tool's result."""
        return reading.text

    def check(self, request: Request) -> Ruling | Awaitable[Ruling]:
        """Allow or refuse a command."""
        return allow()
