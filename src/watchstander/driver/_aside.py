"""An event loop for users' hooks, so that an `async def` which blocks cannot stop the run's own.

They all share one, since a hook may keep a client that is bound to its loop.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_TO_BEGIN_S = 5.0
_TO_WIND_DOWN_S = 1.0
"""Past its time limit, for a hook to say what it has spent."""


class _Loop:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.given_up = False
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    def _run(self) -> None:
        self.loop.run_forever()
        self.loop.close()

    def give_up(self, after_s: float) -> None:
        """Take no more work. If the loop is unblocked, the work that it has may still finish."""
        with _lock:
            if not self.given_up:
                self.given_up = True
                self.loop.call_soon_threadsafe(self.loop.call_later, after_s, self.loop.stop)


_lock = threading.Lock()
_loops: list[_Loop] = []


async def run_aside(work: Callable[[], Awaitable[T]], limit_s: float) -> T:
    """Run some work that is meant to end by itself within a limit. Waiting for its turn does not count.

    Raises:
        TimeoutError: if it has not ended. It is left behind, with the loop that it may be blocking.
    """
    limit_s += _TO_WIND_DOWN_S
    while True:
        begun: Future[float] = Future()
        with _lock:
            if not _loops or _loops[0].given_up or not _loops[0].thread.is_alive():
                _loops[:] = [_Loop()]
            aside = _loops[0]
            outcome = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_begin(work, begun), aside.loop))
        try:
            await asyncio.wait([outcome], timeout=min(limit_s, _TO_BEGIN_S))
            if not begun.cancel():
                await asyncio.wait([outcome], timeout=max(0.0, begun.result() + limit_s - aside.loop.time()))
            if outcome.done() and not begun.cancelled():
                return outcome.result()
        finally:
            outcome.cancel()
        aside.give_up(limit_s)
        if not begun.cancelled():
            raise TimeoutError


async def _begin(work: Callable[[], Awaitable[T]], begun: "Future[float]") -> T:
    if not begun.set_running_or_notify_cancel():
        raise asyncio.CancelledError
    begun.set_result(asyncio.get_running_loop().time())
    return await work()
