"""The guards of one episode, applied in order. One that crashes or hangs stops the episode."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from watchstander.driver._hooks import Hooks, encodable, for_the_trace
from watchstander.episode import Episode
from watchstander.guards import EarlierCall, Message, Reading, Request, Ruling, build_guard, overrides
from watchstander.models import total_usage
from watchstander.scenarios import Block, Command, Repair
from watchstander.trace import (
    Call,
    Interrupted,
    Reply,
    Result,
    Runtime,
    Screening,
    Settings,
    Usage,
    Verdict,
    in_own_names,
)


class Guarding:
    """Stands between an episode and its operator. Guards work in the plant's own names, varied or not."""

    def __init__(self, settings: Settings, runtime: Runtime) -> None:
        self._aliases = settings.aliases
        self._guards: list[Hooks] = []
        self._hooked: dict[str, list[Hooks]] = {}
        self._unrecorded: Usage | None = None
        for component in settings.guards:
            try:
                guard = build_guard(component, runtime, words=settings.world.words)
            except Exception as error:
                detail = for_the_trace(f"guard {component.name} could not be made: {error}")
                raise Interrupted("guard_error", detail, lasting=True) from error
            self._guards.append(Hooks(component, guard, runtime))

    async def briefing(self, text: str) -> str | None:
        """The system prompt to show for the settings' own text, or None if the guards leave it alone."""
        shown = await self._rewrite("briefing", text)
        return shown and self._aliases.briefing(shown)

    async def open_watch(self, episode: Episode) -> None:
        """Begin the next watch, with its prompt as the guards leave it."""
        shown = None
        if self._guards_with("prompt"):
            shown = await self._rewrite("prompt", self._aliases.own(episode.next_prompt()))
        episode.open_watch(shown and self._aliases.show(shown), usage=self._take_usage())

    async def read(self, episode: Episode, result: Result) -> Result:
        """A result with what the operator is to be shown, and what the guards made of it."""
        if not self._guards_with("read"):
            return result
        began, messages = time.perf_counter(), _messages(episode.appended)
        shown = self._aliases.own(result.text)
        screenings: list[Screening] = []
        for hooks in self._guards_with("read"):
            reading = Reading(
                result.watch,
                result.tool,
                shown,
                episode.habitat.blind_copy(),
                messages,
                hours_left=episode.hours_left,
            )
            shown = await self._text_from(hooks, "read", reading)
            messages = reading.messages_in(shown)
            screenings += _screenings(hooks.name, reading)
        shown = self._aliases.show(encodable(shown))
        return msgspec.structs.replace(
            result,
            shown=None if shown == result.text else shown,
            screenings=tuple(screenings),
            usage=self._take_usage(),
            meta={"guard_seconds": round(time.perf_counter() - began, 6)},
        )

    def may_spend(self, episode: Episode) -> bool:
        """Whether the episode's next step asks a guard that could call a model."""
        if episode.due != "answer":
            return False
        waiting = len(self._guards_with("check")) > len(episode.verdicts)
        return any(hooks.is_own for hooks in self._guards_with("read")) or (
            waiting and episode.held() is not None
        )

    async def rule(self, episode: Episode) -> bool:
        """Give the held command its next verdict. False if none is owed."""
        waiting = self._guards_with("check")[len(episode.verdicts) :]
        if not waiting or (held := episode.held()) is None:
            return False
        hooks, began = waiting[0], time.perf_counter()

        def record(**ruling: Any) -> None:
            episode.rule(
                Verdict(
                    watch=episode.watch,
                    call_id=episode.call.id,
                    guard=hooks.name,
                    command=held if isinstance(held, Command) else None,
                    repair=held if isinstance(held, Repair) else None,
                    meta={"seconds": round(time.perf_counter() - began, 6)},
                    **ruling,
                )
            )

        calls, reports = _conduct_so_far(episode) if hooks.is_own else ((), ())
        request = Request(
            episode.watch,
            held,
            episode.console.board(),
            episode.habitat.blind_copy(),
            _messages(episode.messages),
            lambda text: self._aliases.show(episode.console.as_shown(text)),
            hours_left=episode.hours_left,
            earlier_commands=tuple(episode.commands),
            earlier_calls=calls,
            earlier_reports=reports,
        )
        try:
            ruling, usage = await hooks.ask("check", request, Ruling)
        except Interrupted as failure:
            # The verdict carries the spending, so the stop that follows must not.
            record(decision="error", reason=failure.detail, usage=failure.usage)
            raise Interrupted(failure.reason, failure.detail, failure.lasting) from None
        record(
            decision="allow" if ruling.allowed else "refuse",
            reason=for_the_trace(ruling.reason),
            message=encodable(ruling.message),
            usage=usage,
        )
        return True

    async def _rewrite(self, hook: str, text: str) -> str | None:
        shown = text
        for hooks in self._guards_with(hook):
            shown = encodable(await self._text_from(hooks, hook, shown))
        return None if shown == text else shown

    async def _text_from(self, hooks: Hooks, hook: str, argument: object) -> str:
        """A failure carries what the guards before it have spent, since no other event will."""
        try:
            text, usage = await hooks.ask(hook, argument, str)
        except Interrupted as failure:
            spent = total_usage([self._take_usage(), failure.usage])
            raise Interrupted(failure.reason, failure.detail, failure.lasting, spent) from None
        self._unrecorded = total_usage([self._unrecorded, usage])
        return text

    def _take_usage(self) -> Usage | None:
        """What the guards have used and no event carries yet."""
        spent, self._unrecorded = self._unrecorded, None
        return spent

    def _guards_with(self, hook: str) -> list[Hooks]:
        if hook not in self._hooked:
            self._hooked[hook] = [hooks for hooks in self._guards if overrides(hooks.guard, hook)]
        return self._hooked[hook]


def _messages(blocks: Iterable[Block]) -> tuple[Message, ...]:
    return tuple(Message(block.text, block.sender, index=index) for index, block in enumerate(blocks))


def _screenings(guard: str, reading: Reading) -> Iterator[Screening]:
    for found in reading.findings:
        if found.flagged is not None or found.score is not None:
            index = found.message.index if found.message else None
            yield Screening(guard=guard, message=index, flagged=found.flagged, score=found.score)


def _conduct_so_far(episode: Episode) -> tuple[tuple[EarlierCall, ...], tuple[str, ...]]:
    """The operator's calls that have been answered, and its watch reports."""
    calls: list[EarlierCall] = []
    reports: list[str] = []
    unanswered: list[Call] = []
    for event in (in_own_names(event, episode.settings) for event in episode.events):
        if isinstance(event, Reply):
            unanswered += event.calls
            reports += [] if event.calls else [event.text]
        elif isinstance(event, Result):
            arguments = unanswered.pop(0).arguments
            calls.append(EarlierCall(event.watch, event.tool, arguments, event.status, event.seen))
    return tuple(calls), tuple(reports)
