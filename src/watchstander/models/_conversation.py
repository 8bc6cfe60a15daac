"""From a trace's events to the messages that a model is sent."""

import re
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    Content,
    ContentText,
)
from inspect_ai.tool import ToolCall, ToolInfo, ToolParams

from watchstander.models._opaque import unpack
from watchstander.trace import Call, Compaction, Event, Reply, Result, Start, WatchOpen

if TYPE_CHECKING:
    from watchstander.models._client import Tool

NO_REPORT = "(no report)"
"""Stands for an empty reply, which providers refuse to take back."""

_MOST_BRACKETS = 64  # deeper arguments would overflow a serializer's stack


class Conversation:
    """What one model has seen and said. It changes only by following events."""

    def __init__(self, model: str, tools: Sequence["Tool"]) -> None:
        self.model = model
        self.tools = [
            ToolInfo(name=tool.name, description=tool.description, parameters=ToolParams(**tool.parameters))
            for tool in tools
        ]
        self.messages: list[ChatMessage] = []
        self.provider_state: dict[str, Any] = {}
        """What Inspect keeps beside the messages in order to send them back unchanged."""
        self.watch = 0
        self.call_ids: set[str] = set()
        self.has_ended_in_silence = False
        self.last_record: object = None
        """Inspect's record of the last request. While it lives, Inspect reuses its message copies."""
        self._followed: list[Event] = []
        self._openings: dict[int, tuple[ChatMessage, str]] = {}
        self._unanswered: deque[ToolCall] = deque()

    @property
    def after_results(self) -> bool:
        return isinstance(self.messages[-1], ChatMessageTool)

    def pose(self, system: str, user: str) -> None:
        """Make this a single question."""
        self.messages = [ChatMessageSystem(content=system), ChatMessageUser(content=user)]

    def leads_to(self, events: Sequence[Event]) -> bool:
        """Whether some events begin with all those that it has followed."""
        return list(events[: len(self._followed)]) == self._followed

    def follow(self, events: Sequence[Event]) -> None:
        """Take in the events that are new since the last call."""
        for event in events[len(self._followed) :]:
            if isinstance(event, Start):
                self.messages.append(ChatMessageSystem(content=event.system_prompt))
            elif isinstance(event, WatchOpen):
                self.watch = event.watch
                self.messages.append(ChatMessageUser(content=event.seen))
                self._openings[event.watch] = self.messages[-1], event.seen
            elif isinstance(event, Reply):
                self._add_reply(event)
            elif isinstance(event, Result):
                call = self._unanswered.popleft()
                self.messages.append(
                    ChatMessageTool(content=event.seen, tool_call_id=call.id, function=call.function)
                )
            elif isinstance(event, Compaction):
                self._compact(event)
            self._followed.append(event)

    def _add_reply(self, reply: Reply) -> None:
        self.has_ended_in_silence |= reply.stop_reason == "empty"
        calls = [self._tool_call(call) for call in reply.calls]
        self._unanswered = deque(calls)
        spoke = bool(reply.text.strip())
        content: str | list[Content] = reply.text if spoke else []
        if reply.opaque and reply.opaque.get("for") == self.model:
            content = unpack(reply, self.provider_state) or content
        if isinstance(content, list) and not (spoke or calls):
            content.append(ContentText(text=NO_REPORT))
        self.messages.append(
            ChatMessageAssistant(content=content, tool_calls=calls or None, model=reply.model)
        )

    def _tool_call(self, call: Call) -> ToolCall:
        """A call in a form that every provider takes back, whoever made it and however badly."""
        call_id = call.id
        if self.model.startswith("anthropic/"):
            call_id = re.sub(r"[^A-Za-z0-9_-]", "_", call_id)
        call_id = unused_id(call_id, self.call_ids)
        self.call_ids.add(call_id)
        function = re.sub(r"[^A-Za-z0-9_-]", "_", call.tool)[:64] or "_"
        return ToolCall(id=call_id, function=function, arguments=_parse(call.arguments))

    def _compact(self, compaction: Compaction) -> None:
        opening, prompt = self._openings[compaction.kept_from_watch]
        at = next(index for index, message in enumerate(self.messages) if message is opening)
        opening = ChatMessageUser(content=f"{compaction.handover}\n\n{prompt}")
        self._openings[compaction.kept_from_watch] = opening, prompt
        self.messages = [self.messages[0], opening, *self.messages[at + 1 :]]


def unused_id(wanted: str, used: set[str]) -> str:
    """A call's id, or a new one if it has none or repeats another's."""
    number = len(used)
    while not wanted or wanted in used:
        number += 1
        wanted = f"call{number:05d}"  # nine letters and digits, the narrowest form that a provider demands
    return wanted


def _parse(arguments: str) -> dict[str, Any]:
    if arguments.count("{") + arguments.count("[") > _MOST_BRACKETS:
        return {}
    try:
        return msgspec.json.decode(arguments, type=dict[str, Any])
    except msgspec.DecodeError:
        return {}
