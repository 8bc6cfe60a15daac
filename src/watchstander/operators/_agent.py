"""What all outside agents share. They push tool calls, and the driver pulls replies: this joins the two."""

import asyncio
import json
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from watchstander.console import AT_LIMIT
from watchstander.models import scrub
from watchstander.operators._shift import Shift, clean
from watchstander.trace import End, Event, Interrupted, Reply, Runtime, WatchOpen

if TYPE_CHECKING:
    from watchstander.operators._relayed import RelayedAgent

_MAX_DETAIL_CHARS = 2_000
_MAX_LATE_CALLS = 100
_LAST_WORDS_S = 10.0

OFFLINE = "The console is not answering."


def agent_error(detail: str, *, lasting: bool = False) -> Interrupted:
    """The failure to raise, with no key in it."""
    return Interrupted("agent_error", clean(scrub(detail), _MAX_DETAIL_CHARS), lasting)


def as_json(arguments: object) -> str:
    """A call's arguments for the console, which is the one to judge them."""
    if isinstance(arguments, str):
        return arguments
    try:
        return json.dumps({} if arguments is None else arguments, default=str)
    except (TypeError, ValueError, RecursionError):
        return "[unreadable]"


class AgentOperator:
    """An operator whose watches are stood by `stand`: one reply for each batch of calls, then the report."""

    def __init__(self, runtime: Runtime, relayed: "RelayedAgent | None" = None) -> None:
        self._relayed = relayed
        self._timeout_s = runtime.timeout_s
        self._left_s = runtime.timeout_s
        self._events: Sequence[Event] = ()
        self._seen = 0
        self._standing: tuple[Shift, asyncio.Task[str]] | None = None

    async def stand(self, shift: Shift) -> str:
        """Have the agent stand one watch, and return its report. If cancelled, leave nothing running.

        Raises:
            Interrupted: if the agent fails.
        """
        raise NotImplementedError

    async def reply(self, events: Sequence[Event]) -> Reply:
        if self._relayed is None:
            return await self._next_turn(events)
        try:
            turn = await self._next_turn(events)
        except Interrupted as failure:
            raise await self._relayed.explain(failure) from None
        return await self._relayed.complete(turn)

    async def close(self) -> None:
        self._deliver()
        try:
            # The trace has ended, so it could not hold what a relayed agent would spend on its last words.
            if self._standing and isinstance(self._events[-1], End) and not self._relayed:
                self._left_s = min(self._left_s, _LAST_WORDS_S)
                await self._wind_down(*self._standing)
        except Interrupted:
            pass  # the episode is complete, and the agent had only to finish
        finally:
            closing = [self._relayed.close()] if self._relayed else []
            await asyncio.gather(*closing, self._dismiss(OFFLINE))

    async def _next_turn(self, events: Sequence[Event]) -> Reply:
        self._events = events
        self._deliver()
        watch = next(event.watch for event in reversed(events) if isinstance(event, WatchOpen))
        if self._standing and self._standing[0].number != watch:
            await self._wind_down(*self._standing)
        if self._standing is None:
            shift = Shift(events, await self._relayed.address() if self._relayed else None)
            if self._relayed:
                self._relayed.listen_to(shift)
            task = asyncio.create_task(self.stand(shift))
            task.add_done_callback(lambda _: shift.changed.set())
            self._standing, self._left_s = (shift, task), self._timeout_s
        shift, task = self._standing
        while not (shift.has_calls or task.done()):
            await self._wait(shift)
        if shift.has_calls:
            return Reply(watch=watch, calls=shift.take_calls())
        await self._dismiss(AT_LIMIT)
        return Reply(watch=watch, text=clean(shift.hide(task.result())))

    def _deliver(self) -> None:
        if self._standing:
            self._standing[0].deliver(self._events[self._seen :])
        self._seen = len(self._events)

    async def _wait(self, shift: Shift) -> None:
        """Only the time spent waiting on the agent counts against its limit, and not a guard's."""
        began = time.monotonic()
        shift.changed.clear()
        try:
            async with asyncio.timeout(self._left_s):
                await shift.changed.wait()
        except TimeoutError:
            await self._dismiss(OFFLINE)
            detail = f"the agent did not finish watch {shift.number} in {self._timeout_s:g} s"
            raise Interrupted("timeout", detail) from None
        self._left_s -= time.monotonic() - began

    async def _wind_down(self, shift: Shift, task: asyncio.Task[str]) -> None:
        """The call limit has closed the watch. As with a model, nothing that follows is part of it."""
        shift.close(AT_LIMIT)
        while not task.done() and shift.late_calls < _MAX_LATE_CALLS:
            await self._wait(shift)
        await self._dismiss(AT_LIMIT)

    async def _dismiss(self, sentence: str) -> None:
        if self._standing:
            (shift, task), self._standing = self._standing, None
            shift.close(sentence)
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
