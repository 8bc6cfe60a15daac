"""A reply to somebody else's request, judged from a copy of its bytes by the rules for our own.

This is all that the relay needs of `models`. It is no part of the public interface, and it loads Inspect.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import httpx2
from inspect_ai.model import ModelOutput
from msgspec import structs

from watchstander.models._client import emptiness_of
from watchstander.models._complaints import Complaint
from watchstander.models._endings import gravest
from watchstander.models._faults import Fault, classify, one_line
from watchstander.models._opaque import only_summarizes
from watchstander.models._prices import provider_at
from watchstander.models._replies import (
    Received,
    Streamed,
    bad_ending,
    complaint_in,
    stop_reason_of,
    usage_of,
    with_discarded,
)
from watchstander.models._requests import Asked, read_request
from watchstander.models._responses import Json, dig, dropped_thinking, objects
from watchstander.models._streams import joined
from watchstander.trace import Call, Reply, Usage

__all__ = [
    "Asked",
    "Fault",
    "Overheard",
    "emptiness_of",
    "one_line",
    "overhear",
    "provider_at",
    "read_request",
]

_STREAM = re.compile(rb"\s*(data|event|id|retry)?:")
_ESCAPED_SURROGATE = re.compile(r"\\ud[89a-f]", re.IGNORECASE)
_EVENT_STREAM = {"content-type": "text/event-stream"}


@dataclass(frozen=True)
class Overheard:
    """One response."""

    answer: Reply | Fault | None
    """None if it could not be read. A reply's `watch` is 0, and its calls have no ids."""
    usage: Usage | None = None
    is_charged: bool = False
    """Whether the provider may have charged for it, with or without saying how much."""
    id: str | None = None
    hosted_calls: tuple[Call, ...] = ()
    """Those of the reply's calls that are not to plain functions."""
    usage_is_partial: bool = False
    """The reply broke off, so `usage` lacks some of what the model wrote."""


def overhear(response: httpx2.Response, tools: Collection[str], broken: Fault | None = None) -> Overheard:
    """Judge a response that has been read.

    Args:
        response: As much of it as came.
        tools: The names of the console's tools.
        broken: Why no more of it came. A reply that had already ended is whole all the same.
    """
    if not response.is_success:
        said = _json(response.content) or response.text
        complaint = Complaint(said, response.status_code, dict(response.headers))
        return Overheard(classify(response.status_code, complaint, tools))
    if not response.content.strip():
        fault = broken or Fault("provider_error", "the response held no reply.")
        return Overheard(fault, is_charged=broken is not None)
    try:
        body = _body(response.content)
        answer = _answer(body, tools, broken)
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):  # a known format, misshapen
        return Overheard(broken, is_charged=True)
    usage = _usage(body)
    refused = complaint_in(body) and not (isinstance(answer, Fault) and answer.discarded)
    is_charged, broke_off = bool(usage or not refused), broken is not None and not isinstance(answer, Reply)
    return Overheard(answer, usage, is_charged, str(body.get("id")), tuple(_hosted(body)), broke_off)


def _body(content: bytes) -> Json:
    content = content.removeprefix(b"\xef\xbb\xbf")
    if _STREAM.match(content):
        request = httpx2.Request("POST", "")
        stream = httpx2.Response(200, headers=_EVENT_STREAM, content=content + b"\n\n", request=request)
        whole = [_json(event.data) for event in httpx2.EventSource(stream, max_event_size=None)]
    else:
        whole = _json(content)
    # Gemini also streams as one JSON list, and gives no candidates for a prompt that it blocks.
    is_gemini = isinstance(whole, dict) and "promptFeedback" in whole
    body = joined(objects([whole] if is_gemini else whole)) if is_gemini or isinstance(whole, list) else whole
    if not isinstance(body, dict):
        return {}
    # Halves of a character may come in two pieces. One left alone could not be stored.
    if _ESCAPED_SURROGATE.search(content.decode("latin-1")):
        text = json.dumps(body, ensure_ascii=False).encode("utf-16", "surrogatepass")
        return dict(json.loads(text.decode("utf-16", "replace")))
    return body


def _json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _answer(body: Json, tools: Collection[str], broken: Fault | None) -> Reply | Fault | None:
    received = Received(ModelOutput(), body, None, Streamed(), None, None, tuple(tools))
    if complaint := complaint_in(body):
        return with_discarded(classify(complaint.status, complaint, tools), received)
    if (response := received.response) is None:
        return broken
    calls = (*(Call(id="", tool=call.tool, arguments=call.text) for call in response.calls), *_hosted(body))
    ending, reason = gravest(response.endings)
    if fault := bad_ending(received, ending, reason, len(calls)):
        return replace(broken, discarded=fault.discarded) if broken and ending == "unlisted" else fault
    model = response.model if isinstance(response.model, str) else ""
    routed_to = body.get("provider")
    reply = Reply(
        watch=0,
        text="\n\n".join(response.texts),
        calls=calls,
        stop_reason=stop_reason_of(ending, bool(calls)),
        model=model or None,
        provider=routed_to if isinstance(routed_to, str) else None,
        thinking_dropped=dropped_thinking(body),
    )
    if not response.thoughts:
        return reply
    summarized = only_summarizes(model) or any(item.get("summary") for item in objects(body.get("output")))
    reasoning = "\n\n".join(response.thoughts)
    return structs.replace(reply, reasoning=reasoning, reasoning_kind="summary" if summarized else "full")


def _hosted(body: Json) -> Iterator[Call]:
    """Calls that are not to plain functions: a provider's own tools, such as its shell or its search."""
    candidates = objects(body.get("candidates"))
    parts = [part for candidate in candidates for part in objects(dig(candidate, "content", "parts"))]
    for item in (*objects(body.get("output")), *objects(body.get("content")), *parts):
        kind = "code_execution_call" if "executableCode" in item else str(item.get("type"))
        if kind not in ("function_call", "custom_tool_call") and kind.endswith(("_call", "_tool_use")):
            keys = ("input", "action", "arguments", "code", "executableCode")
            given: object = next((item[key] for key in keys if key in item), {})
            arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
            yield Call(id="", tool=str(item.get("name") or kind.removesuffix("_call")), arguments=arguments)


def _usage(body: Json) -> Usage | None:
    counts = body.get("usage") or body.get("usageMetadata")

    def total(*paths: str) -> int:
        found = (dig(counts, *path.split(".")) for path in paths)
        return sum(count for count in found if isinstance(count, int) and 0 < count < 2**40)

    details = ("prompt_tokens_details", "input_tokens_details")
    # Anthropic counts its cache beside the input, and Gemini its thoughts beside the output.
    beside_input = ("cache_read_input_tokens", "cache_creation_input_tokens")
    return usage_of(
        sent=total("prompt_tokens", "promptTokenCount", "toolUsePromptTokenCount")
        or total("input_tokens", *beside_input),
        read=total(*(f"{each}.cached_tokens" for each in details), "cachedContentTokenCount")
        or total("cache_read_input_tokens"),
        written=total(*(f"{each}.cache_write_tokens" for each in details))
        or total("cache_creation_input_tokens"),
        answered=total("completion_tokens", "candidatesTokenCount", "thoughtsTokenCount")
        or total("output_tokens"),
        thought=total("completion_tokens_details.reasoning_tokens", "thoughtsTokenCount")
        or total("output_tokens_details.reasoning_tokens", "output_tokens_details.thinking_tokens"),
        total=total("total_tokens", "totalTokenCount"),
    )
