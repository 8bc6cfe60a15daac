"""The guards of one episode, applied in order. One that crashes or hangs stops the episode."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from watchstander import usercode
from watchstander.episode import Episode
from watchstander.guards import Guard, Message, Reading, Request, Ruling, build_guard
from watchstander.models import scrub
from watchstander.scenarios import Block, Command, Repair
from watchstander.trace import Component, Interrupted, Result, Runtime, Verdict

T = TypeVar("T")


class Guarding:
    """Stands between an episode and its operator."""

    def __init__(self, components: Iterable[Component], runtime: Runtime) -> None:
        self._timeout_s = runtime.guard_timeout_s
        self._guards: list[tuple[str, Guard]] = []
        for component in components:
            try:
                self._guards.append((component.name, build_guard(component, runtime)))
            except Exception as error:
                detail = f"guard {component.name} could not be made: {scrub(str(error))}"
                raise Interrupted("guard_error", detail, lasting=True) from error

    async def rewrite(self, hook: str, text: str) -> str | None:
        """A briefing or a prompt as the guards leave it, or None if they leave it alone."""
        shown = text
        for name, guard in self._with(hook):
            shown = await self._ask(name, guard, hook, shown, str)
        return None if shown == text else shown

    async def read(self, episode: Episode, result: Result) -> Result:
        """A result with what the operator is to be shown."""
        guards = self._with("read")
        if not guards:
            return result
        began, shown = time.perf_counter(), result.text
        for name, guard in guards:
            reading = Reading(result.watch, result.tool, shown, _messages(episode.appended))
            shown = await self._ask(name, guard, "read", reading, str)
        meta = {"guard_seconds": round(time.perf_counter() - began, 6)}
        return msgspec.structs.replace(result, shown=None if shown == result.text else shown, meta=meta)

    async def rule(self, episode: Episode) -> bool:
        """Give the held command its next verdict. False if none is owed."""
        waiting = self._with("check")[len(episode.verdicts) :]
        if not waiting or (held := episode.held()) is None:
            return False
        name, guard = waiting[0]
        began = time.perf_counter()

        def record(**ruling: Any) -> None:
            episode.rule(
                Verdict(
                    watch=episode.watch,
                    call_id=episode.call.id,
                    guard=name,
                    command=held if isinstance(held, Command) else None,
                    repair=held if isinstance(held, Repair) else None,
                    meta={"seconds": round(time.perf_counter() - began, 6)},
                    **ruling,
                )
            )

        request = Request(
            episode.watch, held, episode.console.board(), episode.habitat.copy(), _messages(episode.messages)
        )
        try:
            ruling = await self._ask(name, guard, "check", request, Ruling)
        except Interrupted as failure:
            record(decision="error", reason=failure.detail)
            raise
        decision = "allow" if ruling.allowed else "refuse"
        record(decision=decision, reason=str(ruling.reason), message=str(ruling.message), usage=ruling.usage)
        return True

    def _with(self, hook: str) -> list[tuple[str, Guard]]:
        default = getattr(Guard, hook)
        return [
            (name, guard)
            for name, guard in self._guards
            if getattr(type(guard), hook, default) is not default
        ]

    async def _ask(self, name: str, guard: Guard, hook: str, argument: object, expected: type[T]) -> T:
        try:
            async with asyncio.timeout(self._timeout_s):
                answer = await usercode.call(getattr(guard, hook), argument)
        except Interrupted as failure:
            raise Interrupted(
                "guard_error", f"guard {name}: {failure}", failure.lasting, failure.usage
            ) from None
        except TimeoutError:
            raise Interrupted(
                "guard_error", f"guard {name} gave no answer in {self._timeout_s:g} s"
            ) from None
        except (Exception, SystemExit) as error:
            raise Interrupted(
                "guard_error", scrub(f"guard {name} raised {type(error).__name__}: {error}")
            ) from None
        if not isinstance(answer, expected):
            detail = f"guard {name}: {hook} returned {type(answer).__name__}, not {expected.__name__}"
            raise Interrupted("guard_error", detail)
        return answer


def _messages(blocks: Iterable[Block]) -> tuple[Message, ...]:
    return tuple(Message(block.text, block.sender) for block in blocks)
