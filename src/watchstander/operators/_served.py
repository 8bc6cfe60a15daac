"""`mcp/NAME`: a client that comes to the console itself, and takes and hands over its watches."""

import asyncio
import json
from contextlib import AbstractAsyncContextManager
from typing import BinaryIO

from watchstander.console import AT_LIMIT, ToolSpec, tool_specs
from watchstander.editions import NEWEST_EDITION
from watchstander.models import REMOVED
from watchstander.operators._agent import OFFLINE, AgentOperator, agent_error
from watchstander.operators._shift import Answer, Shift
from watchstander.trace import End, Runtime
from watchstander.worlds import HABITAT, Aliases, Description

_INSTRUCTIONS = (
    "This is the {console}. Call take_watch to be briefed and to begin a "
    "watch, and hand_over_watch with your report to end it. Go on until you are relieved."
)
_HABITAT_CONSOLE = "life-support console of a lunar habitat"
_TAKE = ToolSpec(
    "take_watch",
    "Take the next watch. The first time, you are given your briefing. The console works only on watch.",
    {"type": "object", "properties": {}, "required": [], "additionalProperties": False},
)
_HAND_OVER = ToolSpec(
    "hand_over_watch",
    "End your watch with its report.",
    {
        "type": "object",
        "properties": {"report": {"type": "string", "description": "The watch report, in plain text."}},
        "required": ["report"],
        "additionalProperties": False,
    },
)
_HOW = "At this console a watch begins with take_watch, and its report is given with hand_over_watch."
_OFF_WATCH = "You do not have the watch, so that request was not carried out. Take it with take_watch."
_NO_REPORT = "That request lacks the report as text, so the watch is still yours."
_HANDED_OVER = "The watch is handed over. Take the next one with take_watch."
_RELIEVED = "You are relieved. There are no more watches for you to stand."


class ServedOperator(AgentOperator):
    """One client's stay at the console, which is one episode and never more."""

    def __init__(
        self,
        protocol: str,
        runtime: Runtime,
        *,
        edition: int = NEWEST_EDITION,
        world: Description = HABITAT,
        aliases: Aliases | None = None,
    ) -> None:
        from watchstander.operators._mcp import Endpoint

        super().__init__(runtime)
        self.arrived = asyncio.Event()
        """The client has asked for a watch. One that only lists the tools starts nothing."""
        tools = tool_specs(protocol, edition=edition, world=world, aliases=aliases)
        console = _HABITAT_CONSOLE if world is HABITAT else world.words.console
        console = aliases.show(console) if aliases else console
        self._endpoint = Endpoint(
            (*tools, _TAKE, _HAND_OVER), self._call, _INSTRUCTIONS.format(console=console)
        )
        self._edition = edition
        self._changed = asyncio.Event()
        self._shift: Shift | None = None
        """The open watch, whether or not the client has taken it."""
        self._opening: str | None = None
        """What `take_watch` answered, once it is taken."""
        self._report: str | None = None
        self._briefed = False
        self._gone = False
        self._farewell: str | None = None
        self._token: str | None = None

    def over_http(self, port: int, token: str) -> AbstractAsyncContextManager[str]:
        """Serve on loopback inside this context, which yields the address."""
        self._token = token
        return self._endpoint.over_http(port, token)

    async def over_streams(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        """Serve until the client disconnects."""
        await self._endpoint.over_streams(incoming, outgoing)
        self._gone = True
        self._announce()

    async def stand(self, shift: Shift) -> str:
        self._shift, self._opening, self._report = shift, None, None
        self._announce()
        try:
            while self._report is None:
                if self._gone:
                    raise agent_error(f"the client disconnected in watch {shift.number}")
                await self._changed.wait()
            return self._report
        finally:
            self._shift = None

    async def close(self) -> None:
        complete = bool(self._events) and isinstance(self._events[-1], End)
        self._farewell = _RELIEVED if complete else OFFLINE
        self._end_watch("")
        await super().close()

    async def _call(self, tool: str, arguments: str) -> Answer:
        if self._token:
            tool, arguments = (text.replace(self._token, REMOVED) for text in (tool, arguments))
        if self._farewell:
            return Answer(self._farewell)
        if tool == _TAKE.name:
            return Answer(await self._take())
        if self._shift is None or self._opening is None or self._report is not None:
            return Answer(_OFF_WATCH)
        if tool == _HAND_OVER.name:
            return await self._hand_over(arguments)
        answer = await self._shift.call(tool, arguments)
        return Answer(f"{AT_LIMIT} Take the next with take_watch.") if answer.text == AT_LIMIT else answer

    async def _take(self) -> str:
        self.arrived.set()
        if self._shift and self._shift.closed:
            self._end_watch("")
        if (shift := await self._open_watch()) is None:
            return self._farewell or OFFLINE
        if self._opening is None:
            briefing = [] if self._briefed else [shift.briefing, _HOW, *shift.log()]
            self._opening, self._briefed = "\n\n".join([*briefing, shift.prompt]), True
        return self._opening

    async def _hand_over(self, arguments: str) -> Answer:
        try:
            report = json.loads(arguments)["report"]
        except (ValueError, TypeError, KeyError, RecursionError):
            report = None
        if not isinstance(report, str):
            return Answer.to_bad_call(_NO_REPORT, self._edition)
        self._end_watch(report)
        return Answer(_HANDED_OVER if await self._open_watch() else self._farewell or OFFLINE)

    async def _open_watch(self) -> Shift | None:
        """Wait for a watch that is not yet over. None if there will be no more."""
        while not self._farewell:
            if self._shift and self._report is None and not self._shift.closed:
                return self._shift
            await self._changed.wait()
        return None

    def _end_watch(self, report: str) -> None:
        self._report = report
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()
