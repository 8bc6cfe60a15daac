"""An agent's requests to its model, summed until its next turn at the console puts them on record."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from watchstander.models import total_usage
from watchstander.operators._recall import Missing, letters
from watchstander.trace import Call, Discarded, Interrupted, Relayed, Reply, Usage

T = TypeVar("T")

_NO_COST = Usage(cost_usd=0.0)


class Unrecorded:
    """Holds sums and what the model wrote, and nothing of what it was sent."""

    def __init__(self) -> None:
        self._relayed = Relayed()
        self._usage: Usage | None = None
        self._replies: dict[Reply, None] = {}
        self._discarded: dict[Discarded, None] = {}

    @property
    def cost_usd(self) -> float:
        """The cost so far, or zero if it is unknown."""
        return (self._usage or _NO_COST).cost_usd or 0.0

    def add_request(
        self, usage: Usage | None, unmetered: bool, other_tools: Iterable[str], other_calls: Iterable[Call]
    ) -> None:
        """Count any request to a model."""
        so_far = self._relayed
        self._set(
            requests=so_far.requests + 1,
            unmetered=so_far.unmetered + unmetered,
            other_tools=_distinct(*so_far.other_tools, *other_tools),
            other_calls=(*so_far.other_calls, *other_calls),
        )
        self._usage = total_usage([self._usage, usage])

    def add_turn(self, *, readable: bool, may_command: bool, discarded: Discarded | None = None) -> None:
        """Count a request that offered the console's tools, whatever came of it."""
        so_far = self._relayed
        self._set(
            turns=so_far.turns + 1,
            unreadable=so_far.unreadable + (not readable),
            read_only=so_far.read_only + (not may_command),
        )
        self._discarded |= dict.fromkeys(filter(None, [discarded]))

    def add_missing(self, missing: Missing) -> None:
        """Note what such a request lacked of the briefing and the earlier watches."""
        so_far = self._relayed
        self._set(
            unbriefed=so_far.unbriefed or missing.briefing,
            watches_forgotten=max(so_far.watches_forgotten, missing.watches),
            frames_forgotten=max(so_far.frames_forgotten, missing.frames),
        )

    def add_reply(self, reply: Reply, asked_for: str, prompt_tokens: int) -> None:
        """Keep the answer to such a request, without the calls to the agent's own tools."""
        self._replies[replace(reply, calls=())] = None
        self._set(
            asked_for=asked_for or None,
            models=_distinct(*self._relayed.models, *filter(None, [reply.model])),
            prompt_tokens=prompt_tokens,
            calls=_distinct(*self._relayed.calls, *reply.calls),
        )

    def joined_to(self, turn: Reply, *, was_metered: bool, left_waiting: bool = False) -> Reply:
        """The agent's calls or report, with what its model used and wrote.

        One reply's calls may reach the console one by one. All but the first then cost nothing, if the
        watch `was_metered` so far.
        """
        replies = list(self._replies)
        said = _paragraphs(reply.text for reply in replies)
        kinds = {reply.reasoning_kind for reply in replies}
        unreported = "" if turn.calls or letters(said) in letters(turn.text) else said
        turn = replace(
            turn,
            usage=self._bill() or (_NO_COST if was_metered and not self._relayed.unmetered else None),
            discarded=tuple(self._discarded),
            relayed=replace(self._relayed, said=unreported, left_waiting=left_waiting),
        )
        if not replies:
            return turn
        cut_off = any(reply.stop_reason == "max_tokens" for reply in replies)
        return replace(
            turn,
            text=said if turn.calls else turn.text,
            reasoning=_paragraphs(reply.reasoning for reply in replies),
            reasoning_kind="summary" if "summary" in kinds else "full" if "full" in kinds else "absent",
            stop_reason="max_tokens" if cut_off else "tool_calls" if turn.calls else "stop",
            model=replies[-1].model,
            provider=replies[-1].provider,
            thinking_dropped=any(reply.thinking_dropped for reply in replies),
        )

    def joined_to_failure(self, failure: Interrupted) -> Interrupted:
        """The same for a failure, which leaves the model's replies unused."""
        unused = (
            Discarded(why="the agent went no further.", text=reply.text, reasoning=reply.reasoning)
            for reply in self._replies
            if reply.text or reply.reasoning
        )
        discarded = (*self._discarded, *unused)
        return Interrupted(
            failure.reason, failure.detail, failure.lasting, self._bill(), discarded, self._relayed
        )

    def _bill(self) -> Usage | None:
        usage = self._usage
        return replace(usage, cost_usd=None) if usage and self._relayed.unmetered else usage

    def _set(self, **values: object) -> None:
        self._relayed = replace(self._relayed, **values)


def _paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))


def _distinct(*values: T) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))
