"""The unit of work that another process is sent, and what that process does with it."""

import asyncio
import math
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import msgspec
from msgspec.structs import replace

from watchstander.analysis import StopRule
from watchstander.driver import drive
from watchstander.models import MAY_PAY
from watchstander.trace import End, Event, Runtime, Settings, compress, decode, encode, usages


class Unit(msgspec.Struct):
    """Settings and a trace so far. It needs no shared disk."""

    settings: Settings
    history: bytes
    runtime: Runtime
    import_from: bytes
    """`Runtime.import_from` as bytes, since a path need not be valid text."""
    watches: int | None
    """How many to run; None for all."""
    by_watch: int | None = None
    """The horizon of `stop_when`."""
    allowance_usd: float | None = None
    """Under a cap, the unit makes no further request once it has spent this."""


class Done(msgspec.Struct):
    """A unit's new events as JSON Lines, or as the finished file if they are the whole episode."""

    content: bytes
    whole: bool

    def events(self) -> list[Event]:
        return msgspec.json.Decoder(Event).decode_lines(self.content)


def stop_rule(by_watch: int | None) -> StopRule | None:
    """The rule for an episode's horizon under `stop_when`, if it has one."""
    return StopRule(by_watch) if by_watch else None


def unit_of(
    settings: Settings,
    history: Sequence[Event],
    runtime: Runtime,
    watches: int | None,
    by_watch: int | None,
    allowance_usd: float | None = None,
) -> Unit:
    folder, portable = os.fsencode(runtime.import_from or ""), replace(runtime, import_from=None)
    return Unit(settings, encode(history), portable, folder, watches, by_watch, allowance_usd)


def work(packed: bytes, waits: bool) -> bytes:
    """Run one unit in a worker. Units that wait on a model share one event loop, and so its connections."""
    unit = msgspec.msgpack.decode(packed, type=Unit)
    driving = _drive(unit)
    events = asyncio.run_coroutine_threadsafe(driving, _loop()).result() if waits else asyncio.run(driving)
    whole = not waits and not unit.history and isinstance(events[-1], End)
    return msgspec.msgpack.encode(Done(compress(encode(events)) if whole else encode(events), whole))


class _AllowanceSpent(Exception):
    """The unit goes back to the coordinator, which knows what is left."""


async def _drive(unit: Unit) -> list[Event]:
    events: list[Event] = []

    def may_pay(unrecorded_usd: float) -> bool:
        costs = [math.inf if usage.cost_usd is None else usage.cost_usd for usage in usages(events)]
        return unit.allowance_usd is None or sum(costs) + unrecorded_usd <= unit.allowance_usd

    def before_request() -> None:
        if not may_pay(0.0):
            raise _AllowanceSpent

    MAY_PAY.set(may_pay)
    with suppress(_AllowanceSpent):
        await drive(
            unit.settings,
            decode(unit.history, "the trace so far"),
            replace(unit.runtime, import_from=os.fsdecode(unit.import_from) or None),
            watches=unit.watches,
            record=events.extend,
            before_request=before_request,
            stop_when=stop_rule(unit.by_watch),
        )
    return events


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
