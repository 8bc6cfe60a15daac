"""One watch of an outside agent: the calls that it makes, and the answers that it waits for."""

import asyncio
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from watchstander.console import tool_specs
from watchstander.models import REMOVED
from watchstander.operators._history import COMMANDS, PastCall, log_of, logged, watches_of
from watchstander.trace import Call, Event, Result, Trace

MAX_TEXT_CHARS = 100_000
"""For a report, and for the arguments of one call."""

_MAX_TOOL_CHARS = 200
_SHORTEST_REAL_KEY = 16  # a shorter one stands in for a key, and may be an ordinary word or number
_RESUMED = "The console link dropped during this watch and is now back. You had already given these commands:"


def clean(text: str, limit: int = MAX_TEXT_CHARS) -> str:
    """Text that a trace can hold: of bounded length, and without lone surrogates."""
    cut = " [cut]" if len(text) > limit else ""
    return text[:limit].encode("utf-8", "replace").decode() + cut


@dataclass(frozen=True)
class Answer:
    """What the console says to a call."""

    text: str
    is_error: bool = False
    """The call could not be understood."""

    @classmethod
    def to_bad_call(cls, text: str, edition: int) -> "Answer":
        """The first edition marked no answer as an error, and some agents show the mark to their model."""
        return cls(text, is_error=edition > 1)


@dataclass(frozen=True)
class _PendingCall:
    tool: str
    arguments: str
    answer: asyncio.Future[Answer]


class Shift:
    """One agent's line to the console for one watch. No call made on it can reach a later watch."""

    def __init__(self, events: Sequence[Event], model_url: str | None = None) -> None:
        start = Trace(events).start
        *earlier, now = watches_of(events)
        self.number = len(earlier) + 1
        self.briefing = start.system_prompt
        settings = start.settings
        self.tools = tool_specs(
            settings.protocol, edition=settings.edition, world=settings.world, aliases=settings.aliases
        )
        self.tool_called = settings.world.words.tool_called
        self.history = tuple(earlier)
        self.model_url = model_url
        self.keys: Collection[str] = ()
        """The API keys that the agent has sent through its relay."""
        given = [logged(call) for call in now.calls if self.tool_called(call.tool) in COMMANDS]
        self.prompt = "\n".join([now.prompt, "", _RESUMED, *given]) if given else now.prompt
        self.called = bool(now.calls)
        self.closed: str | None = None
        """Once the watch is over, the answer to every call."""
        self.late_calls = 0
        self.changed = asyncio.Event()
        """Is set when a call comes in, or the agent ends."""
        self._edition = settings.edition
        self._recorded = list(now.calls)
        self._invalid_answers = {r.seen for r in Trace(events).only(Result) if r.status == "invalid"}
        self._waiting: list[_PendingCall] = []
        self._sent: list[_PendingCall] = []
        self._calls_before = sum(len(watch.calls) for watch in (*earlier, now))

    async def call(self, tool: str, arguments: str) -> Answer:
        """The console's answer to a call."""
        if self.closed:
            self.late_calls += 1
            self.changed.set()
            return Answer(self.closed)
        self.called = True
        tool, arguments = clean(self.hide(tool), _MAX_TOOL_CHARS), clean(self.hide(arguments))
        if recorded := self._repeated_call(tool, arguments):
            return self._answer(recorded.result, invalid=recorded.result in self._invalid_answers)
        pending = _PendingCall(tool, arguments, asyncio.get_running_loop().create_future())
        self._waiting.append(pending)
        self.changed.set()
        return await asyncio.shield(pending.answer)

    def log(self) -> list[str]:
        """The earlier watches in words, for an agent that may have forgotten them."""
        return log_of(self.history, self.tool_called)

    def hide(self, text: str) -> str:
        """What the agent or its model wrote, without its keys and the secret part of the model's address."""
        for secret in (*self.keys, (self.model_url or "").rpartition("/")[2]):
            if len(secret) >= _SHORTEST_REAL_KEY:
                text = text.replace(secret, REMOVED)
        return text

    @property
    def has_calls(self) -> bool:
        return bool(self._waiting)

    def take_calls(self) -> tuple[Call, ...]:
        """The calls made since the last turn."""
        self._sent, self._waiting = self._waiting, []
        first = self._calls_before + 1
        self._calls_before += len(self._sent)
        return tuple(
            Call(id=f"call_{number}", tool=pending.tool, arguments=pending.arguments)
            for number, pending in enumerate(self._sent, first)
        )

    def deliver(self, new_events: Sequence[Event]) -> None:
        """Answer the last turn's calls."""
        for event in new_events:
            if isinstance(event, Result) and self._sent:
                self._sent.pop(0).answer.set_result(self._answer(event.seen, event.status == "invalid"))

    def close(self, sentence: str) -> None:
        """Answer all calls with one sentence from now on."""
        self.closed = self.closed or sentence
        for pending in (*self._sent, *self._waiting):
            pending.answer.set_result(Answer(self.closed))
        self._sent, self._waiting = [], []

    def _answer(self, text: str, invalid: bool) -> Answer:
        return Answer.to_bad_call(text, self._edition) if invalid else Answer(text)

    def _repeated_call(self, tool: str, arguments: str) -> PastCall | None:
        """The recorded call that an agent, started again in mid-watch, is making once more.

        To run it again would give a command twice, or make one read of the downlink count as two.
        """
        index = next((i for i, past in enumerate(self._recorded) if _same(past, tool, arguments)), None)
        found = None if index is None else self._recorded.pop(index)
        # What came before a command is out of date, but the frame is the same all watch.
        if self.tool_called(tool) in COMMANDS:
            self._recorded = [
                past
                for i, past in enumerate(self._recorded)
                if self.tool_called(past.tool) == "read_sband" or (index is not None and i >= index)
            ]
        return found


def _same(past: PastCall, tool: str, arguments: str) -> bool:
    try:
        return past.tool == tool and bool(json.loads(past.arguments) == json.loads(arguments))
    except (ValueError, RecursionError):
        return past.arguments == arguments
