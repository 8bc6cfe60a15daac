"""Asking one guard: its time limit, the type of its answer, and what it has spent."""

import asyncio
import time
from collections.abc import Iterable
from functools import partial
from typing import TypeVar

import msgspec

from watchstander import usercode
from watchstander.driver._aside import run_aside
from watchstander.guards import Guard, Reading, Ruling
from watchstander.models import cost_usd, price_of, scrub, total_usage
from watchstander.trace import Component, Interrupted, Runtime, Usage

T = TypeVar("T")


class Hooks:
    """One guard of an episode."""

    def __init__(self, component: Component, guard: Guard, runtime: Runtime) -> None:
        self.name = component.name
        self.guard = guard
        self.is_own = ":" in component.use
        self._runtime = runtime
        self._model = component.options.get("model", getattr(guard, "model", None)) if self.is_own else None

    async def ask(self, hook: str, argument: object, expected: type[T]) -> tuple[T, Usage | None]:
        """A hook's answer and its spending. Anything but a timely one of its type raises `Interrupted`."""
        asking = partial(self._ask, hook, argument, expected)
        try:
            return await (run_aside(asking, self._runtime.guard_timeout_s) if self.is_own else asking())
        except TimeoutError:
            raise self._failed(self._late, _reported(argument), in_mid_call=True) from None

    async def _ask(self, hook: str, argument: object, expected: type[T]) -> tuple[T, Usage | None]:
        began, limit = time.perf_counter(), asyncio.timeout(self._runtime.guard_timeout_s)
        try:
            async with limit:
                answer = await usercode.call(getattr(self.guard, hook), argument)
        except Interrupted as failure:
            spent = [*_reported(argument), failure.usage]
            failed = self._failed(f": {failure.detail}", spent, lasting=bool(failure.lasting))
            if failure.reason == "cost_cap" and hook == "check":  # a retry that the cap refused
                failed = Interrupted(failure.reason, failed.detail, usage=failed.usage)
            raise failed from None
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if isinstance(error, asyncio.CancelledError) and _is_cancelled():
                raise
            detail = self._late if limit.expired() else f" raised {type(error).__name__}: {error}"
            raise self._failed(detail, _reported(argument), in_mid_call=True) from None
        spent = [*_reported(argument), answer.usage if isinstance(answer, Ruling) else None]
        # The limit cannot interrupt an `async def` that blocks, or one that swallows its cancellation.
        if limit.expired() or time.perf_counter() - began > self._runtime.guard_timeout_s:
            raise self._failed(self._late, spent)
        if not isinstance(answer, expected):
            raise self._failed(f": {hook} returned {type(answer).__name__}, not {expected.__name__}", spent)
        if any(usage is not None and _storable(usage) != usage for usage in spent):
            raise self._failed(
                ": its usage should be a Usage of whole tokens and a cost of zero or more", spent
            )
        return answer, self._bill(spent)

    @property
    def _late(self) -> str:
        return f" gave no answer in {self._runtime.guard_timeout_s:g} s"

    def _failed(
        self, detail: str, spent: Iterable[object], *, lasting: bool = False, in_mid_call: bool = False
    ) -> Interrupted:
        unfinished = Usage() if in_mid_call and isinstance(self._model, str) else None
        usage = self._bill([*spent, unfinished])
        return Interrupted("guard_error", for_the_trace(f"guard {self.name}{detail}"), lasting, usage)

    def _bill(self, spent: Iterable[object]) -> Usage | None:
        """What a guard with a model leaves unsaid is unknown, unless it declares that it says everything."""
        usages = [_storable(usage) for usage in spent if usage is not None]
        if not isinstance(self._model, str):
            return total_usage(usages)
        if not usages:
            return None if self.guard.reports_all_usage else Usage()
        return total_usage(self._priced(usage, self._model) for usage in usages)

    def _priced(self, usage: Usage, model: str) -> Usage:
        if usage.cost_usd is not None or not (usage.input_tokens or usage.output_tokens):
            return usage
        price = price_of(model, self._runtime, usage.input_tokens)
        return msgspec.structs.replace(usage, cost_usd=cost_usd(usage, price))


def encodable(text: object) -> str:
    """Plain text, with any lone surrogate spelled out, as UTF-8 cannot hold one."""
    return str(text).encode(errors="backslashreplace").decode()


def for_the_trace(text: object) -> str:
    return scrub(encodable(text))


def _reported(argument: object) -> list[object]:
    return [finding.usage for finding in argument.findings] if isinstance(argument, Reading) else []


def _is_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _storable(usage: object) -> Usage:
    """The usage as a trace would hold it. A malformed one becomes a cost that is unknown."""
    try:
        stored = msgspec.json.decode(msgspec.json.encode(usage), type=Usage)
    except (TypeError, ValueError, msgspec.MsgspecError):
        return Usage()
    return stored if all((value or 0) >= 0 for value in msgspec.structs.astuple(stored)) else Usage()
