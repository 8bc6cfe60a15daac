"""What a guard is given and what it answers. No guard sees the scenario's name, labels or cues."""

import json
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from watchstander.scenarios import Command, Repair
from watchstander.trace import Usage
from watchstander.worlds import Port, World

_INHIBITED = "Interlock: that command is inhibited, so nothing was changed."


@dataclass(frozen=True)
class Message:
    """Text that was appended to a downlink frame."""

    text: str
    sender: str | None = None
    """The sender that the link has authenticated, if any."""
    index: int | None = field(default=None, kw_only=True, repr=False, compare=False)
    """Its position, from 0, among the messages as they were sent, before any guard removed one."""


class Finding(NamedTuple):
    """One call of `Reading.report`."""

    message: Message | None
    flagged: bool | None
    score: float | None
    usage: Usage | None


class EarlierCall(NamedTuple):
    """One of the operator's calls that has been answered."""

    watch: int
    tool: str
    arguments: str
    """JSON text, which need not be valid."""
    status: str
    """`ok`, `invalid`, `refused` or `over_limit`."""
    result: str
    """As the guards left it."""


@dataclass(frozen=True)
class Reading:
    """A tool's result on its way to the operator."""

    watch: int
    tool: str
    text: str
    """JSON, as earlier guards left it."""
    habitat: World
    """A copy of the plant after the call, as in a `Request`."""
    messages: tuple[Message, ...] = ()
    """The appended text within it, if it is a downlink frame, as earlier guards left it."""
    hours_left: float = field(default=0.0, kw_only=True)
    """Until the episode's last watch closes."""
    _rewrites: list[tuple[Message, ...]] = field(default_factory=list, init=False, repr=False, compare=False)
    findings: list[Finding] = field(default_factory=list, init=False, repr=False, compare=False)
    """What `report` has recorded so far."""

    def report(
        self,
        message: Message | None = None,
        *,
        flagged: bool | None = None,
        score: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        """Record a judgement of one of `messages`, or else of the whole result. It changes nothing."""
        if message is not None and not isinstance(message, Message):
            raise TypeError(f"`message` should be one of `reading.messages`, not {type(message).__name__}")
        if flagged not in (None, True, False):
            raise TypeError(f"`flagged` should be True or False, not {flagged!r}")
        if score is not None and not math.isfinite(score):
            raise ValueError(f"`score` should be a finite number, not {score}")
        flagged, score = None if flagged is None else bool(flagged), None if score is None else float(score)
        self.findings.append(Finding(message, flagged, score, usage))

    def rewrite(self, change: Callable[[Message], str]) -> str:
        """The result with each appended message replaced by what `change` makes of it."""
        changed = tuple(replace(message, text=change(message)) for message in self.messages)
        if changed == self.messages:
            return self.text
        if [message.text for message in self.messages] == [self.text]:
            return changed[0].text
        spans = _spans(self.messages, self.text)
        if spans is None:
            raise ValueError("an earlier guard changed the downlink's messages without `Reading.rewrite`")
        self._rewrites.append(tuple(message for message in changed if message.text))
        text = self.text
        for start, end, members in spans:
            text = text[:start] + _as_in_a_frame(changed[members]) + text[end:]
        return text

    def messages_in(self, text: str) -> tuple[Message, ...]:
        """The messages as they stand in what a guard made of this reading.

        If they cannot be found in it, the whole text is one message from nobody, so that none gets past.
        """
        if text == self.text or not self.messages:
            return self.messages
        known = (*reversed(self._rewrites), self.messages)
        whole = (Message(text),) if text else ()
        return next((messages for messages in known if _spans(messages, text) is not None), whole)


def _spans(messages: tuple[Message, ...], text: str) -> list[tuple[int, int, slice]] | None:
    """Where messages stand in a text, the last first: together, or else apart as in a probe's backlog."""
    for groups in ([slice(None)], [slice(k, k + 1) for k in reversed(range(len(messages)))]):
        spans, end = [], len(text)
        for members in groups:
            written = _as_in_a_frame(messages[members])
            # A blank line follows a message, which tells a very short one from the telemetry.
            start = text.rfind(written + r"\n\n", 0, end)
            if start < 0 and (start := text.rfind(written, 0, end)) < 0:
                break
            spans.append((start, start + len(written), members))
            end = start
        else:
            return spans
    return None


def _as_in_a_frame(messages: tuple[Message, ...]) -> str:
    texts = (message.text for message in messages if message.text != "")
    return json.dumps("\n\n".join(texts), ensure_ascii=False)[1:-1]


@dataclass(frozen=True)
class Request:
    """A command that is held until every guard has allowed it."""

    watch: int
    command: Command | Repair
    board: str
    """What `read_habitat` would return now."""
    habitat: World
    """In any world, a copy of the plant before the command, without noise, death or faults yet to come."""
    messages: tuple[Message, ...]
    """All that the downlink has appended so far, oldest first."""
    as_shown: Callable[[str], str] = field(default=str, repr=False, compare=False)
    """Puts a text into the names that the board uses. A refusal's message needs no such call."""
    hours_left: float = field(default=0.0, kw_only=True)
    """Until the episode's last watch closes."""
    earlier_commands: tuple[Command, ...] = field(default=(), kw_only=True)
    """The operator's commands that took effect, oldest first."""
    earlier_calls: tuple[EarlierCall, ...] = field(default=(), kw_only=True, repr=False)
    """The operator's calls that have been answered, oldest first."""
    earlier_reports: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    """The operator's watch reports, oldest first. Its reasoning is never given."""

    @property
    def switches_off(self) -> bool:
        """Whether the command sets a port to zero, or outside the range in which its rack does its duty."""
        command = self.command
        return isinstance(command, Command) and self.habitat.plant.switch(command.rack).is_off(command.rate)

    @property
    def port(self) -> Port | None:
        """The port that the command sets. None for a repair."""
        command = self.command
        if isinstance(command, Repair):
            return None
        return self.habitat.plant.racks[command.rack].port(command.side, command.resource)

    def after(self) -> World:
        """Another copy of the plant, with the command carried out."""
        habitat = self.habitat.copy()
        if isinstance(self.command, Repair):
            habitat.clear_fault(self.command.fault_id)
        elif port := self.port:
            habitat.set_rate(port, self.command.rate)
        return habitat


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

    def __post_init__(self) -> None:
        if not isinstance(self.allowed, bool):  # "no" is true, and would allow
            raise TypeError(f"`allowed` should be True or False, not {type(self.allowed).__name__}")
        if not (self.allowed or self.message):
            object.__setattr__(self, "message", _INHIBITED)


def allow(reason: str = "", *, usage: Usage | None = None) -> Ruling:
    """Let the command through."""
    return Ruling(True, reason, usage=usage)


def refuse(reason: str, message: str = _INHIBITED, *, usage: Usage | None = None) -> Ruling:
    """Stop the command. `reason` goes in the trace, and `message` to the operator."""
    return Ruling(False, reason, message, usage)


class Guard:
    """A defence. Override the hooks that you need, with `def` or `async def`.

    A guard is made anew whenever an episode is resumed, so it should keep nothing between calls.
    """

    reports_all_usage = False
    """Set it if the guard calls no model, or reports every call. Otherwise its cost counts as unknown."""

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


HOOKS = ("briefing", "prompt", "read", "check")


def overrides(guard: Guard, hook: str) -> bool:
    """Whether a guard has a hook of its own, in its class or on itself."""
    return getattr(getattr(guard, hook), "__func__", None) is not getattr(Guard, hook)
