"""Requests to one model, with retries. Importing this does not load Inspect."""

import asyncio
import contextlib
import random
import time
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import replace

from watchstander.errors import BadInput
from watchstander.models._faults import Fault
from watchstander.models._options import options_of
from watchstander.models._prices import cost_usd, price_of
from watchstander.trace import Component, Event, Interrupted, Reply, Runtime, Usage

if TYPE_CHECKING:
    from typing import Any

    from inspect_ai.model import Model

    from watchstander.models._connection import Connection

FIRST_WAIT_S = 0.25
LONGEST_WAIT_S = 60.0
LONGEST_RETRY_AFTER_S = 900.0
EMPTY_REPLIES_THAT_AGREE = 3

_lent: ContextVar["Model | None"] = ContextVar("lent model", default=None)


class Tool(Protocol):
    """What a model is told of a tool."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def parameters(self) -> "dict[str, Any]": ...


class Client:
    """One conversation with a model. All that it sends is rebuilt from events, so a resume sends the same."""

    def __init__(self, component: Component, runtime: Runtime, tools: Sequence[Tool] = ()) -> None:
        from watchstander.models._conversation import Conversation

        self._component = component
        self._runtime = runtime
        self._conversation = Conversation(component.use, tools)
        self._connection: Connection | None = None
        lent = _lent.get()
        self._lent = lent if tools and str(lent) == component.use else None

    async def reply(self, events: Sequence[Event]) -> Reply:
        """The model's next turn in an episode, whose events only grow from call to call.

        Raises:
            Interrupted: if no attempt gave a reply.
        """
        self._conversation.follow(events)
        return await self._request()

    async def close(self) -> None:
        """Close the connection. A later request opens another."""
        connection, self._connection = self._connection, None
        if connection is not None:
            await connection.close()

    async def _request(self) -> Reply:
        began = time.monotonic()
        connection = self._connect()
        attempts = self._runtime.max_retries + 1
        charged: list[Usage] = []
        empties: list[Reply] = []
        for attempt in range(1, attempts + 1):
            answer, usage = await connection.attempt(self._conversation)
            if usage is not None:
                charged.append(usage)
            if isinstance(answer, Reply):
                if not _is_empty(answer):
                    break
                empties.append(answer)
                answer = Fault("provider_error", "the reply was empty.")
            if self._is_silence(len(empties), attempts, last=attempt == attempts):
                answer = replace(empties[-1], stop_reason="empty")
                break
            wait_s = _wait_s(answer, attempt)
            if answer.extent != "attempt" or attempt == attempts or wait_s > LONGEST_RETRY_AFTER_S:
                tries = f" Gave up after {attempt} attempts." if attempt > 1 else ""
                detail = f"{self._component.use}: {answer.detail}{tries}"
                bill = self._bill(charged[-1], charged) if charged else None
                raise Interrupted(answer.reason, detail, answer.extent == "model", bill)
            await asyncio.sleep(wait_s)
        assert isinstance(answer, Reply)
        meta = {"seconds": round(time.monotonic() - began, 3), "retries": attempt - 1}
        return replace(answer, usage=answer.usage and self._bill(answer.usage, charged), meta=meta)

    def _is_silence(self, empties: int, attempts: int, last: bool) -> bool:
        """Whether empty replies are the model's way of ending its watch, and not a fault.

        A fault passes, while a silent model stays silent. So it takes every retry to believe the first
        silence of an episode, and three empty replies to believe a later one. Silence in answer to a
        watch's opening is never believed: it would pass for a watch in which the model chose to do nothing.
        """
        return (
            self._conversation.after_results
            and empties >= min(EMPTY_REPLIES_THAT_AGREE, attempts)
            and (last or self._conversation.has_ended_in_silence)
        )

    def _bill(self, usage: Usage, charged: list[Usage]) -> Usage:
        """One attempt's tokens, with the cost of all the attempts."""
        costs = [
            cost_usd(each, price_of(self._component, self._runtime, each.input_tokens)) for each in charged
        ]
        return replace(usage, cost_usd=None if None in costs else sum(filter(None, costs), 0.0))

    def _connect(self) -> "Connection":
        from watchstander.models._connection import Connection

        if self._connection is None:
            try:
                options = options_of(self._component)
                self._connection = Connection(self._component.use, options, self._runtime, self._lent)
            except BadInput as error:
                raise Interrupted("provider_error", str(error), lasting=True) from None
        return self._connection


async def ask(component: Component, runtime: Runtime, system: str, user: str) -> tuple[str, Usage | None]:
    """One question to a model, without tools, and the text and usage of its answer.

    Raises:
        Interrupted: if no attempt gave an answer, or the output limit cut it off before any text.
    """
    client = Client(component, runtime)
    client._conversation.pose(system, user)
    try:
        reply = await client._request()
    finally:
        await client.close()
    if not reply.text.strip():
        detail = f"{component.use}: the output limit was reached before any answer. Raise max_tokens."
        raise Interrupted("provider_error", detail, usage=reply.usage)
    return reply.text, reply.usage


def check_model(component: Component) -> None:
    """Check a model's provider, settings, SDK and key, without sending a request.

    Raises:
        BadInput: if one is unknown or missing.
    """
    from watchstander.models._connection import open_model

    open_model(component.use, options_of(component))


@contextlib.contextmanager
def lend(model: "Model") -> Iterator[None]:
    """Within the block, operators of this name use a running eval's model, its settings and its log."""
    token = _lent.set(model)
    try:
        yield
    finally:
        _lent.reset(token)


def _is_empty(reply: Reply) -> bool:
    return not (reply.calls or reply.text.strip() or reply.stop_reason == "max_tokens")


def _wait_s(fault: Fault, attempt: int) -> float:
    if fault.retry_after_s is not None:
        return fault.retry_after_s * random.uniform(1.0, 1.1)
    return min(FIRST_WAIT_S * 3.0 ** min(attempt - 1, 10), LONGEST_WAIT_S) * random.uniform(0.5, 1.0)
