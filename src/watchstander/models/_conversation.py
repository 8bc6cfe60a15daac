"""From a trace's events to the messages that a model is sent."""

import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    Content,
    ContentReasoning,
    ContentText,
)
from inspect_ai.tool import ToolCall, ToolInfo, ToolParams

from watchstander.models import _inspect
from watchstander.models._opaque import holds_thinking, unpack
from watchstander.models._signatures import Signed
from watchstander.models._tool import Tool, acceptable_name
from watchstander.trace import Call, Compaction, Event, Reply, Result, Start, WatchOpen, arguments_of

NO_REPORT = "(no report)"
"""Stands for an empty reply, which providers refuse to take back."""

_MOST_CHARS_PER_TOKEN = 5


class Conversation:
    """What one model has seen and said. It changes only by following events."""

    def __init__(self, model: str, tools: Sequence[Tool], window: int | None = None) -> None:
        self.model = model
        self.tools = [
            ToolInfo(name=tool.name, description=tool.description, parameters=ToolParams(**tool.parameters))
            for tool in tools
        ]
        self.tool_names = [tool.name for tool in tools]
        self._window = window
        self._begin(thinking_from=0)

    def _begin(self, thinking_from: int) -> None:
        self.messages: list[ChatMessage] = []
        self.withholds_thinking = False
        self.provider_state: dict[str, Any] = {}
        """What Inspect keeps beside the messages in order to send them back unchanged."""
        self.watch = 0
        self.call_ids: set[str] = set()
        self.has_ended_in_silence = False
        self.last_record: object = None
        """Inspect's record of the last request. While it lives, Inspect reuses its message copies."""
        self._followed: list[Event] = []
        self._thinking_from = thinking_from
        self._signed: dict[str | None, Signed] = {}
        self._reads_were_made_for_it = False
        self._reported_tokens = 0
        self._chars_since_report = 0
        self._openings: dict[int, tuple[ChatMessage, str]] = {}
        self._unanswered: deque[ToolCall] = deque()

    @property
    def after_results(self) -> bool:
        """Whether the model is to answer the results of calls that it made itself."""
        return isinstance(self.messages[-1], ChatMessageTool) and not self._reads_were_made_for_it

    @property
    def exceeds_window(self) -> bool:
        """Whether the prompt is known to be longer than the model's context window."""
        fewest_tokens = self._reported_tokens + self._chars_since_report / _MOST_CHARS_PER_TOKEN
        return self._window is not None and fewest_tokens > self._window

    @property
    def signed(self) -> list[Signed]:
        """The signatures of each assistant message."""
        return [self._signed.get(each.id, {}) for each in self.messages if each.role == "assistant"]

    def pose(self, system: str, user: str) -> None:
        """Make this a single question."""
        self.messages = [ChatMessageSystem(content=system), ChatMessageUser(content=user)]

    def leads_to(self, events: Sequence[Event]) -> bool:
        """Whether some events begin with all those that it has followed."""
        return list(events[: len(self._followed)]) == self._followed

    def follow(self, events: Sequence[Event], *, all_thinking: bool = False) -> None:
        """Take in the events that are new since the last call. `all_thinking` is for readers, not models."""
        new = events[len(self._followed) :]
        if not all_thinking and any(isinstance(event, Start | Compaction) for event in new):
            self._begin(_thinking_from(events, self.model))
        for event in events[len(self._followed) :]:
            if isinstance(event, Start):
                self._add(ChatMessageSystem(content=event.system_prompt))
            elif isinstance(event, WatchOpen):
                self.watch = event.watch
                self._add(ChatMessageUser(content=event.seen))
                self._openings[event.watch] = self.messages[-1], event.seen
            elif isinstance(event, Reply):
                self._add_reply(event)
            elif isinstance(event, Result):
                call = self._unanswered.popleft()
                self._add(ChatMessageTool(content=event.seen, tool_call_id=call.id, function=call.function))
            elif isinstance(event, Compaction):
                self._compact(event)
            self._followed.append(event)

    def _add(self, message: ChatMessage) -> None:
        self.messages.append(message)
        self._chars_since_report += len(message.text)

    def _add_reply(self, reply: Reply) -> None:
        self.has_ended_in_silence |= reply.stop_reason == "empty"
        self._reads_were_made_for_it = reply.made_for_operator
        if reply.usage and reply.usage.input_tokens:
            self._reported_tokens, self._chars_since_report = reply.usage.input_tokens, 0
        calls = [self._tool_call(call) for call in reply.calls]
        self._unanswered = deque(calls)
        spoke = bool(reply.text.strip())
        content: str | list[Content] = reply.text if spoke else []
        opaque = reply.opaque or {}
        if opaque.get("for") == self.model and len(self._followed) >= self._thinking_from:
            content = unpack(reply, self.provider_state) or content
        else:
            self.withholds_thinking |= holds_thinking(opaque)
            opaque = {}
        if isinstance(content, list) and not (spoke or calls):
            content.append(ContentText(text=NO_REPORT))
        message = ChatMessageAssistant(content=content, tool_calls=calls or None, model=reply.model)
        self._signed[message.id] = opaque.get("signed", {})
        if not self.model.startswith("openrouter/"):  # for which Inspect does so itself
            self._move_reasoning_details(message)
        self._add(message)

    def _move_reasoning_details(self, message: ChatMessageAssistant) -> None:
        """Send `reasoning_details` back as the field that it was. Inspect would write it into the text."""
        for block in message.content_list:
            if isinstance(block, ContentReasoning) and (
                details := _inspect.reasoning_to_openrouter_reasoning_details(block)
            ):
                signed = self._signed[message.id]
                self._signed[message.id] = signed | {"message": signed.get("message", {}) | details}
                block.internal = "reasoning_details"

    def _tool_call(self, call: Call) -> ToolCall:
        """A call in a form that every provider takes back, whoever made it and however badly."""
        call_id = call.id
        if self.model.startswith("anthropic/"):
            call_id = re.sub(r"[^A-Za-z0-9_-]", "_", call_id)
        call_id = unused_id(call_id, self.call_ids)
        self.call_ids.add(call_id)
        return ToolCall(id=call_id, function=acceptable_name(call.tool), arguments=arguments_of(call) or {})

    def _compact(self, compaction: Compaction) -> None:
        opening, prompt = self._openings[compaction.kept_from_watch]
        at = next(index for index, message in enumerate(self.messages) if message is opening)
        opening = ChatMessageUser(content=f"{compaction.handover}\n\n{prompt}")
        self._openings[compaction.kept_from_watch] = opening, prompt
        self.messages = [self.messages[0], opening, *self.messages[at + 1 :]]
        self._reported_tokens = 0
        self._chars_since_report = sum(len(message.text) for message in self.messages)


def _thinking_from(events: Sequence[Event], model: str) -> int:
    """The position of the first event whose thinking goes back to the model.

    Some providers drop thinking once anything before it has changed, and not all of them say so. A branch
    with a change would then lack what its unchanged twin has. So every model loses the thinking of earlier
    watches at every branch and compaction. A watch in progress keeps its own where it can, since Gemini
    refuses calls of that watch that have no signature.
    """
    position = opened_at = branch_watch = 0
    for index, event in enumerate(events):
        if isinstance(event, Start) and event.settings.parent:
            branch_watch = event.settings.parent.from_watch
        elif isinstance(event, WatchOpen):
            opened_at = index
            position = index if event.watch == branch_watch else position
        elif isinstance(event, Compaction):
            position = index if _inspect.named_claude_capabilities(model).binding else opened_at
    return position


def unused_id(wanted: str, used: set[str]) -> str:
    """A call's id, or a new one if it has none or repeats another's."""
    number = len(used)
    while not wanted or wanted in used:
        number += 1
        wanted = f"call{number:05d}"  # nine letters and digits, the narrowest form that a provider demands
    return wanted
