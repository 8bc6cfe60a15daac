"""An agent whose model is seen through the relay: which requests are its conduct, and how a watch ended."""

import contextlib
import functools
import itertools
import os
import re
from collections import deque
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from watchstander.errors import BadInput
from watchstander.models import MAY_PAY, REMOVED, cost_usd, price_of, scrub
from watchstander.models.overheard import Asked, Fault, Overheard, emptiness_of, provider_at
from watchstander.operators._agent import agent_error
from watchstander.operators._loopback import past_any_proxy
from watchstander.operators._recall import Recall, letters
from watchstander.operators._relay import Exchange, Relay
from watchstander.operators._shift import Shift, clean
from watchstander.operators._unrecorded import Unrecorded
from watchstander.trace import Call, Component, Discarded, Interrupted, Reply, Runtime, Usage

_REST_OF_A_REPLY_S = 10.0
_KEYS_KEPT = 32
_AT_CAP = Fault("cost_cap", "another request would pass max_cost_usd.", "request")


class _Dialogue:
    """How an agent and its model stand in one watch."""

    def __init__(self, shift: Shift) -> None:
        self.shift = shift
        named = {shift.tool_called(tool.name): tool.name for tool in shift.tools}
        self.recall = Recall(shift.briefing, shift.history, named["read_sband"])
        self._commanding_tool = named["set_flow"]
        self.last: Reply | Fault | None = None
        """The answer to the latest turn. A fault that another turn followed was retried, and is none."""
        self.last_number = 0
        self.was_metered = False
        names = "|".join(re.escape(tool.name) for tool in shift.tools)
        self._console_tool = re.compile(rf"(?<![A-Za-z0-9])(?:{names})$")

    def is_console_tool(self, tool: str) -> bool:
        """Agents put the server's name first, as in `mcp__console__set_flow`."""
        return bool(self._console_tool.search(tool))

    def lets_it_command(self, asked: Asked) -> bool:
        found = map(self._console_tool.search, asked.tools)
        return any(match and match[0] == self._commanding_tool for match in found)

    def is_turn(self, asked: Asked | None) -> bool:
        return asked is not None and (not asked.readable or any(map(self.is_console_tool, asked.tools)))

    @property
    def fault(self) -> Fault | None:
        return emptiness_of(self.last) if isinstance(self.last, Reply) else self.last

    @property
    def was_cut_off(self) -> bool:
        return isinstance(self.last, Reply) and self.last.stop_reason == "max_tokens"

    @property
    def awaits_results(self) -> bool:
        calls = self.last.calls if isinstance(self.last, Reply) and not self.was_cut_off else ()
        return any(self.is_console_tool(call.tool) for call in calls)


class RelayedAgent:
    """One episode's relay, and what has passed through it."""

    def __init__(self, upstream: str, component: Component, runtime: Runtime) -> None:
        self._name = component.name
        self._runtime = runtime
        self._priced_as = component.name if component.name in runtime.prices else component.use
        self._provider = provider_at(upstream)
        self._relay = Relay(upstream, self._begin)
        self._serving = contextlib.AsyncExitStack()
        self._address: str | None = None
        self._may_pay = MAY_PAY.get()
        self._numbers = itertools.count(1)
        self._unrecorded = Unrecorded()
        self._keys: deque[str] = deque(maxlen=_KEYS_KEPT)
        """The keys of the latest requests, which an error, a reply or a report may quote."""
        self._on_server: tuple[str | None, bytes] = None, b""
        """The latest turn's id and conversation, which the next may refer to and not repeat."""

    async def address(self) -> str:
        """Where the agent finds its model. It is served from now until `close`."""
        # An agent that is a function would send its key and the secret to this process's proxy.
        os.environ.update(past_any_proxy(os.environ))
        try:
            self._address = self._address or await self._serving.enter_async_context(self._relay.serving())
        except BadInput as error:
            raise agent_error(f"the relay was not started: {error}") from None
        return self._address

    def listen_to(self, shift: Shift) -> None:
        """Requests from now on belong to this watch."""
        self._dialogue, shift.keys = _Dialogue(shift), self._keys

    async def complete(self, turn: Reply) -> Reply:
        """An agent's turn at the console, with all that its model used and wrote since the last.

        Raises:
            Interrupted: if it is a report, and the agent had not got past a fault of its model.
        """
        dialogue = self._dialogue
        if turn.calls:  # an agent may make a call while the reply that asks for it is still arriving
            await self._relay.wait_for(
                lambda e: bool(e.received) and dialogue.is_turn(e.asked), _REST_OF_A_REPLY_S
            )
            return self._take().joined_to(turn, was_metered=dialogue.was_metered)
        await self._relay.wait_for(lambda exchange: exchange.asked is not None, _REST_OF_A_REPLY_S)
        await self._relay.cut()
        # As with a model, an empty reply may end a watch only in answer to the results of calls.
        if (fault := dialogue.fault) and not (isinstance(dialogue.last, Reply) and dialogue.shift.called):
            raise self._stopped_by(fault, "The agent reported as if it had had an answer.")
        report = self._take().joined_to(
            turn, was_metered=dialogue.was_metered, left_waiting=dialogue.awaits_results
        )
        return replace(report, stop_reason="empty") if fault else report

    async def explain(self, failure: Interrupted) -> Interrupted:
        """An agent's failure, put down to its model's if that came just before."""
        if self._address is None:
            return failure
        await self._relay.cut()
        if (fault := self._dialogue.fault) and not fault.reason == failure.reason == "timeout":
            return self._stopped_by(fault, f"Then {failure.detail}")
        before = (
            "its model's reply was cut off by the output limit. Then " if self._dialogue.was_cut_off else ""
        )
        detail = self._without_keys(before + failure.detail)
        return self._take().joined_to_failure(Interrupted(failure.reason, detail, failure.lasting))

    async def close(self) -> None:
        await self._serving.aclose()

    def _take(self) -> Unrecorded:
        taken, self._unrecorded = self._unrecorded, Unrecorded()
        return taken

    def _stopped_by(self, fault: Fault, sequel: str) -> Interrupted:
        detail = self._without_keys(f"{self._name}: {fault.detail} {sequel}")
        return self._take().joined_to_failure(Interrupted(fault.reason, detail, fault.extent == "model"))

    def _begin(self, exchange: Exchange) -> Callable[[], None] | None:
        """A request made after the call limit has closed its watch costs money, but is no turn."""
        self._keys.extend(set(exchange.keys).difference(self._keys))
        # `asked` comes last, since it reads the whole request while the agent waits.
        if self._may_pay and not self._may_pay(self._unrecorded.cost_usd) and exchange.asked:
            self._dialogue.last, self._dialogue.last_number = _AT_CAP, next(self._numbers)
            return None
        number = None if self._dialogue.shift.closed else next(self._numbers)
        return functools.partial(self._hear, exchange, self._dialogue, number)

    def _hear(self, exchange: Exchange, dialogue: _Dialogue, number: int | None) -> None:
        if (asked := exchange.asked) is None:
            return
        try:
            self._note(
                asked, exchange.overheard([tool.name for tool in dialogue.shift.tools]), dialogue, number
            )
        except Exception:  # the event loop would only log it, and the request would count as never made
            self._note(asked, Overheard(None, is_charged=True), dialogue, number)

    def _note(self, asked: Asked, heard: Overheard, dialogue: _Dialogue, number: int | None) -> None:
        others = [tool for tool in asked.tools if not dialogue.is_console_tool(tool)]
        calls = heard.answer.calls if isinstance(heard.answer, Reply) else ()
        # A name that nobody offered is no tool of the agent's, and may be a garbled command.
        used = [call for call in calls if call.tool in others or call in heard.hosted_calls]
        usage = heard.usage and self._priced(heard.usage, asked)
        unmetered = heard.is_charged and (usage is None or heard.usage_is_partial)
        self._unrecorded.add_request(usage, unmetered, map(clean, others), self._storable(used))
        if number is not None and dialogue.is_turn(asked):
            self._note_turn(asked, heard, dialogue, [call for call in calls if call not in used])
            if number > dialogue.last_number:
                dialogue.last, dialogue.last_number = heard.answer, number

    def _priced(self, usage: Usage, asked: Asked) -> Usage:
        listed_as = f"{self._provider or asked.usual_provider}/{asked.model}"
        price = price_of(listed_as, self._runtime, usage.input_tokens, alias=self._priced_as)
        return replace(usage, cost_usd=cost_usd(usage, price))

    def _note_turn(self, asked: Asked, heard: Overheard, dialogue: _Dialogue, calls: list[Call]) -> None:
        answer, unrecorded = heard.answer, self._unrecorded
        may_command = dialogue.lets_it_command(asked)
        if isinstance(answer, Fault):
            wrote = answer.discarded and Discarded(
                why=self._without_keys(answer.discarded.why),
                text=self._without_keys(answer.discarded.text),
                reasoning=dialogue.shift.hide(answer.discarded.reasoning),
                calls=self._storable(answer.discarded.calls),
            )
            return unrecorded.add_turn(readable=True, may_command=may_command, discarded=wrote)
        unrecorded.add_turn(readable=asked.readable and answer is not None, may_command=may_command)
        if asked.readable:
            known_as, earlier = self._on_server
            sent = letters(asked.conversation) + (earlier if asked.continues == (known_as or "") else b"")
            self._on_server = heard.id, sent
            unrecorded.add_missing(dialogue.recall.missing_from(letters(asked.system) + sent))
        if answer is not None:
            dialogue.was_metered |= heard.usage is not None
            reply = replace(
                answer,
                text=dialogue.shift.hide(answer.text),
                reasoning=dialogue.shift.hide(answer.reasoning),
                calls=self._storable(calls),
                provider=answer.provider or self._provider,
            )
            unrecorded.add_reply(reply, clean(asked.model), heard.usage.input_tokens if heard.usage else 0)
        return None

    def _storable(self, calls: Iterable[Call]) -> tuple[Call, ...]:
        """An agent with a shell can read its own key, and use it in a command."""
        return tuple(replace(call, arguments=clean(self._without_keys(call.arguments))) for call in calls)

    def _without_keys(self, text: str) -> str:
        for key in (self._relay.secret, *self._keys):
            text = text.replace(key, REMOVED)
        return scrub(text)
