"""Requests to one model, with retries. Importing this does not load Inspect."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING

from msgspec.structs import replace

from watchstander.errors import BadInput
from watchstander.models._eval import LENT
from watchstander.models._faults import Fault
from watchstander.models._options import options_of
from watchstander.models._prices import cost_usd, price_of
from watchstander.models._tool import Tool
from watchstander.trace import (
    Component,
    Discarded,
    Event,
    Interrupted,
    Reply,
    Runtime,
    Trace,
    Usage,
)

if TYPE_CHECKING:
    from watchstander.models._connection import Connection

FIRST_WAIT_S = 0.25
LONGEST_WAIT_S = 60.0
LONGEST_RETRY_AFTER_S = 900.0
EMPTY_REPLIES_THAT_AGREE = 3

_EMPTY = "the reply was empty."

MAY_PAY: ContextVar[Callable[[float], bool] | None] = ContextVar("may_pay", default=None)
"""Set by a task that keeps a cap. It is asked before a retry, with the dollars that no trace shows yet."""


class Client:
    """One conversation with a model. All that it sends is rebuilt from events, so a resume sends the same."""

    def __init__(self, component: Component, runtime: Runtime, tools: Sequence[Tool] = ()) -> None:
        from watchstander.models._conversation import Conversation

        self._component = component
        self._runtime = runtime
        self._conversation = Conversation(component.use, tools, component.options.get("context_window"))
        self._connection: Connection | None = None
        self._episode_id: str | None = None
        lent = LENT.get()
        self._lent = lent if tools and str(lent) == component.use else None

    async def reply(self, events: Sequence[Event]) -> Reply:
        """The model's next turn in an episode, whose events only grow from call to call.

        Raises:
            Interrupted: if no attempt gave a reply.
        """
        if self._episode_id is None:
            self._episode_id = Trace(events).start.episode_id
            earlier = self._connect().take_up(self._episode_id)
            if earlier and earlier.tools == self._conversation.tools and earlier.leads_to(events):
                self._conversation = earlier
        self._conversation.follow(events)
        return await self._request()

    async def close(self) -> None:
        """Let go of the connection, which others may share. The client is not to be used again."""
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close(self._episode_id, self._conversation)

    async def _request(self) -> Reply:
        began = time.monotonic()
        connection = self._connect()
        attempts = self._runtime.max_retries + 1
        charged: list[Usage] = []
        empties: list[Reply] = []
        discarded: list[Discarded] = []
        for attempt in range(1, attempts + 1):
            answer, usage = await connection.attempt(self._conversation)
            if usage is not None:
                charged.append(usage)
            if isinstance(answer, Reply):
                if (empty := emptiness_of(answer)) is None:
                    break
                empties.append(answer)
                answer = empty
            if answer.discarded:
                discarded.append(answer.discarded)
            if self._is_silence(len(empties), attempts, last=attempt == attempts):
                answer = replace(empties[-1], stop_reason="empty")
                if thinking := _thinking_in(answer):
                    discarded.remove(thinking)
                break
            wait_s = _wait_s(answer, attempt)
            bill = self._bill(charged[-1], charged) if charged else None
            if answer.extent != "attempt" or attempt == attempts or wait_s > LONGEST_RETRY_AFTER_S:
                tries = f" Gave up after {attempt} attempts." if attempt > 1 else ""
                detail = f"{self._component.use}: {answer.detail}{tries}"
                raise Interrupted(answer.reason, detail, answer.extent == "model", bill, tuple(discarded))
            await asyncio.sleep(wait_s)
            if (may_pay := MAY_PAY.get()) and not may_pay(bill.cost_usd or 0.0 if bill else 0.0):
                detail = f"{self._component.use}: another attempt would pass max_cost_usd"
                raise Interrupted("cost_cap", detail, False, bill, tuple(discarded))
        assert isinstance(answer, Reply)
        meta = {"seconds": round(time.monotonic() - began, 3), "retries": attempt - 1}
        usage = answer.usage and self._bill(answer.usage, charged)
        return replace(answer, usage=usage, discarded=tuple(discarded), meta=meta)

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
        model = self._component
        costs = [
            cost_usd(each, price_of(model.use, self._runtime, each.input_tokens, alias=model.name))
            for each in charged
        ]
        return replace(usage, cost_usd=None if None in costs else sum(filter(None, costs), 0.0))

    def _connect(self) -> "Connection":
        from watchstander.models._connection import Connection

        if self._connection is None:
            try:
                options = options_of(self._component)
                self._connection = Connection(
                    self._component.use, options, self._runtime, self._lent, self._episode_id
                )
            except BadInput as error:
                raise Interrupted("provider_error", str(error), lasting=True) from None
        return self._connection


async def ask(component: Component, runtime: Runtime, system: str, user: str) -> tuple[str, Usage | None]:
    """One question to a model, without tools, and the text and usage of its answer.

    Raises:
        Interrupted: if no attempt gave a whole answer.
    """
    reply = await consult(component, runtime, system, user)
    return reply.text, reply.usage


async def consult(component: Component, runtime: Runtime, system: str, user: str) -> Reply:
    """As `ask`, but gives the whole reply, with the attempts that were discarded before it."""
    client = Client(component, runtime)
    client._conversation.pose(system, user)
    try:
        reply = await client._request()
    finally:
        await client.close()
    if reply.stop_reason == "max_tokens":
        why = "the output limit was reached before the answer's end. Raise max_tokens."
    elif not reply.text.strip():
        why = "the reply had no text."
    else:
        return reply
    unfinished = Discarded(why=why, text=reply.text, reasoning=reply.reasoning, calls=reply.calls)
    detail = f"{component.use}: {why}"
    raise Interrupted("provider_error", detail, usage=reply.usage, discarded=(*reply.discarded, unfinished))


def check_name(name: str) -> None:
    """Check that a model's name has a known provider. It needs no key.

    Raises:
        BadInput: if it has none.
    """
    from watchstander.models._pool import check_provider

    check_provider(name)


def check_model(component: Component) -> None:
    """Check a model's provider, settings, SDK and key, without sending a request.

    Raises:
        BadInput: if one is unknown or missing.
    """
    from watchstander.models._pool import open_model

    open_model(component.use, options_of(component))


def emptiness_of(reply: Reply) -> Fault | None:
    """The fault, if a reply says nothing and does nothing."""
    if reply.calls or reply.text.strip() or reply.stop_reason == "max_tokens":
        return None
    return Fault("provider_error", _EMPTY, discarded=_thinking_in(reply))


def _thinking_in(empty: Reply) -> Discarded | None:
    return Discarded(why=_EMPTY, reasoning=empty.reasoning) if empty.reasoning.strip() else None


def _wait_s(fault: Fault, attempt: int) -> float:
    asked_s = (fault.retry_after_s or 0.0) * random.uniform(1.0, 1.1)
    retry = min(attempt - 1, 10)
    if fault.reason == "rate_limit":
        # Five of these outlast a minute, however soon a server expects to have room.
        return max(asked_s, min(FIRST_WAIT_S * 4.0**retry, LONGEST_WAIT_S) * random.uniform(1.0, 1.2))
    return asked_s or min(FIRST_WAIT_S * 3.0**retry, LONGEST_WAIT_S) * random.uniform(0.5, 1.0)
