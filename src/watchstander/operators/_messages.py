"""An agent's earlier watches as a conversation that any provider takes."""

import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import msgspec

from watchstander.errors import choose
from watchstander.models import acceptable_name
from watchstander.operators._history import PastWatch

MessageForm = Literal["chat", "responses", "pydantic-ai"]
_Message = dict[str, Any]


class _Writer(NamedTuple):
    text: Callable[[str, str], _Message]
    """Takes a role and what was said."""
    call: Callable[[str, str, str, str], list[_Message]]
    """Takes a call's id, tool, arguments and result."""


def messages_of(briefing: str, history: Sequence[PastWatch], prompt: str, form: str) -> list[_Message]:
    """Each call is a turn of its own. Ids go by position, so a provider's cache holds from watch to watch."""
    write = _WRITERS[choose(form, _WRITERS, "form of messages")]
    ids = (f"call{number:05d}" for number in itertools.count(1))
    messages = [write.text("system", briefing)]
    for watch in history:
        messages.append(write.text("user", watch.prompt))
        for call in watch.calls:
            messages += write.call(next(ids), acceptable_name(call.tool), _whole(call.arguments), call.result)
        if watch.report.strip():
            messages.append(write.text("assistant", watch.report))
    return [*messages, write.text("user", prompt)]


def _whole(arguments: str) -> str:
    """Providers refuse a conversation with arguments that are no JSON object."""
    try:
        return json.dumps(msgspec.json.decode(arguments, type=dict), ensure_ascii=False)
    except (msgspec.DecodeError, RecursionError):
        return "{}"


def _openai_text(role: str, text: str) -> _Message:
    return {"role": role, "content": text}


def _chat_call(call_id: str, tool: str, arguments: str, result: str) -> list[_Message]:
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": arguments}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


def _responses_call(call_id: str, tool: str, arguments: str, result: str) -> list[_Message]:
    return [
        {"type": "function_call", "call_id": call_id, "name": tool, "arguments": arguments},
        {"type": "function_call_output", "call_id": call_id, "output": result},
    ]


def _pydantic_text(role: str, text: str) -> _Message:
    kind, part_kind = ("response", "text") if role == "assistant" else ("request", f"{role}-prompt")
    return {"kind": kind, "parts": [{"part_kind": part_kind, "content": text}]}


def _pydantic_call(call_id: str, tool: str, arguments: str, result: str) -> list[_Message]:
    call = {"tool_name": tool, "tool_call_id": call_id}
    return [
        {"kind": "response", "parts": [{"part_kind": "tool-call", **call, "args": arguments}]},
        {"kind": "request", "parts": [{"part_kind": "tool-return", **call, "content": result}]},
    ]


_WRITERS = {
    "chat": _Writer(_openai_text, _chat_call),
    "responses": _Writer(_openai_text, _responses_call),
    "pydantic-ai": _Writer(_pydantic_text, _pydantic_call),
}
