"""What a response says in its provider's own format.

Inspect's reading of it is not enough to judge it by: it turns endings that it does not know into `stop`,
repairs arguments, skips calls and reasoning, and gives the model that was asked for as the one that answered.
"""

import contextlib
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

Json = dict[str, Any]

_REPLY_KEYS = ("choices", "candidates", "outputs", "output", "content")
_ARGUMENTS_KEYS = ("arguments", "args", "input", "parameters")
_REASONING_KEY = re.compile(r"(reasoning|thinking|thoughts?)(_(content|text|details|blocks))?")
_DEEPEST = 16


class WrittenCall(NamedTuple):
    tool: str
    arguments: Any
    """Text, or an object in the formats that have no text."""

    @property
    def text(self) -> str:
        if isinstance(self.arguments, str):
            return self.arguments
        return "" if self.arguments is None else json.dumps(self.arguments, ensure_ascii=False, default=str)

    @property
    def meaning(self) -> tuple[str, Any]:
        """Equal for two spellings of one call."""
        with contextlib.suppress(ValueError, RecursionError):
            return self.tool, json.loads(self.text or "{}")
        return self.tool, self.text


@dataclass(frozen=True)
class Response:
    """The parts of a response that every format has."""

    endings: list[Any]
    """Each reason that it gives for the reply's end. None stands for one that is missing."""
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    calls: list[WrittenCall] = field(default_factory=list)
    model: Any = None
    stray_calls: list[WrittenCall] = field(default_factory=list)
    """Calls to our tools that stand where the format has none."""


def read_response(body: Json, tools: Collection[str]) -> Response | None:
    """A response, whatever is missing or misshapen in it. None if it is in no known format."""
    if "responses" in body:  # the legs of a reply that Gemini continued
        return read_response(_last(body["responses"]), tools)
    response = next((read(body) for key, read in _FORMATS.items() if key in body), None)
    return response and _with_strays(response, [body.get(key) for key in _REPLY_KEYS], tools)


def first_choice(body: Json) -> Json:
    """The first choice of a chat completion, or an empty object."""
    return _first(body.get("choices"))


def dropped_thinking(body: Json) -> bool:
    """Whether Anthropic or OpenAI says that it withheld thinking that it would otherwise have kept."""
    return any(
        change.get("type") == "thinking_dropped"
        or (change.get("action") == "removed" and change.get("reason") != "turn_boundary")
        for change in objects(body.get("input_transformations"))
    )


def objects(value: Any) -> list[Json]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def dig(value: Any, *keys: str) -> Any:
    """What stands under some keys of nested objects, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _with_strays(response: Response, reply: Any, tools: Collection[str]) -> Response:
    """Add what names a tool in any other part of a reply. Such a text counts as reasoning."""
    thoughts, strays = list(response.thoughts), list[WrittenCall]()
    for found in _naming(tools, reply, _DEEPEST):
        if isinstance(found, str):
            if not any(found.strip() in known for known in (*response.texts, *thoughts)):
                thoughts.append(found)
        elif all(found.meaning != known.meaning for known in (*response.calls, *strays)):
            strays.append(found)
    return replace(response, thoughts=thoughts, stray_calls=strays)


def _naming(tools: Collection[str], value: Any, depth: int) -> Iterator[str | WrittenCall]:
    """The texts and the calls that name one of some tools, at any depth."""
    if isinstance(value, str):
        if any(tool in value for tool in tools) and value not in tools:
            yield value
    elif isinstance(value, list) and depth:
        for item in value:
            yield from _naming(tools, item, depth - 1)
    elif isinstance(value, dict) and depth:
        if isinstance(value.get("name"), str) and _arguments_of(value) is not None:
            if any(tool in value["name"] for tool in tools):
                yield _call(value)
        else:
            yield from _naming(tools, [item for key, item in value.items() if key != "logprobs"], depth - 1)


def _chat_completion(body: Json) -> Response:
    choice = first_choice(body)
    message = dig(choice, "message")
    # A router gives the upstream provider's reason beside its own, which may be `stop` all the same.
    native = choice.get("native_finish_reason") or dig(
        choice, "provider_specific_fields", "native_finish_reason"
    )
    functions = [call.get("function") or call.get("custom") for call in objects(dig(message, "tool_calls"))]
    functions = functions or [call for call in [dig(message, "function_call")] if dig(call, "name")]
    fields = _first([message])
    thoughts = [fields[name] for name in sorted(fields, reverse=True) if _REASONING_KEY.fullmatch(name)]
    return Response(
        endings=[choice.get("finish_reason"), *_if_given(native), *_refusal(dig(message, "refusal"))],
        texts=[*_texts(dig(message, "content")), *_texts(dig(message, "refusal"))],
        thoughts=list(dict.fromkeys(_texts(thoughts))),
        calls=[_call(function) for function in functions],
        model=body.get("model"),
    )


def _openai_response(body: Json) -> Response:
    items = objects(body["output"])
    parts = [part for item in items if item.get("type") == "message" for part in objects(item.get("content"))]
    if reason := dig(body, "incomplete_details", "reason"):
        endings: list[Any] = [f"incomplete: {reason}"]
    else:
        endings = [body.get("status"), *_if_given(*(item.get("status") for item in items))]
    return Response(
        endings=[*endings, *_refusal(any(part.get("type") == "refusal" for part in parts))],
        texts=list(_texts(parts)),
        thoughts=list(_texts([item for item in items if item.get("type") == "reasoning"])),
        calls=[_call(item) for item in items if item.get("type") in ("function_call", "custom_tool_call")],
        model=body.get("model"),
    )


def _anthropic_message(body: Json) -> Response:
    blocks = objects(body.get("content"))
    fallbacks = [dig(block, "to", "model") for block in blocks if block.get("type") == "fallback"]
    return Response(
        endings=[body["stop_reason"]],
        texts=list(_texts([block.get("text") for block in blocks])),
        thoughts=list(_texts([block.get("thinking") for block in blocks])),
        calls=[_call(block) for block in blocks if block.get("type") == "tool_use"],
        model=(fallbacks and fallbacks[-1]) or body.get("model"),
    )


def _gemini_response(body: Json) -> Response:
    candidate = _first(body["candidates"])
    parts = objects(dig(candidate, "content", "parts"))
    blocked = not candidate and dig(body, "promptFeedback", "blockReason")
    said = [part.get("text") for part in parts if not part.get("thought")]
    return Response(
        endings=["content_filter" if blocked else candidate.get("finishReason")],
        texts=list(_texts([*said, candidate.get("finishMessage")])),  # which quotes a malformed call
        thoughts=list(_texts([part.get("text") for part in parts if part.get("thought")])),
        calls=[_call(part["functionCall"]) for part in parts if part.get("functionCall")],
        model=body.get("modelVersion"),
    )


def _bedrock_response(body: Json) -> Response:
    blocks = objects(dig(body, "output", "message", "content"))
    return Response(
        endings=[body.get("stopReason")],
        texts=list(_texts([block.get("text") for block in blocks])),
        thoughts=list(_texts([dig(block, "reasoningContent", "reasoningText") for block in blocks])),
        calls=[_call(block["toolUse"]) for block in blocks if block.get("toolUse")],
        model=dig(body, "trace", "promptRouter", "invokedModelId"),
    )


def _xai_response(body: Json) -> Response | None:
    outputs = objects(body["outputs"])
    if any("message" not in output and "type" in output for output in outputs):
        return None  # Mistral's conversations use the same key
    message = _last(outputs).get("message")
    return Response(
        endings=[_last(outputs).get("finishReason")],
        texts=list(_texts(dig(message, "content"))),
        thoughts=list(_texts(dig(message, "reasoningContent"))),
        calls=[_call(call.get("function")) for call in objects(dig(message, "toolCalls"))],
        model=body.get("model"),
    )


_FORMATS = {  # by a key that tells each from those below it
    "choices": _chat_completion,
    "candidates": _gemini_response,
    "outputs": _xai_response,
    "stopReason": _bedrock_response,
    "metrics": _bedrock_response,
    "output": _openai_response,
    "stop_reason": _anthropic_message,
}


def _call(function: Any) -> WrittenCall:
    return WrittenCall(str(dig(function, "name") or ""), _arguments_of(function))


def _arguments_of(function: Any) -> Any:
    return next((given for key in _ARGUMENTS_KEYS if (given := dig(function, key)) is not None), None)


def _texts(value: Any) -> Iterator[str]:
    """The readable text in a string, a content part or a list of either."""
    if isinstance(value, str):
        if value.strip():
            yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts([value.get(key) for key in ("text", "thinking", "summary", "content", "refusal")])


def _refusal(marked: Any) -> list[str]:
    return ["refusal"] if marked else []


def _if_given(*values: Any) -> list[Any]:
    return [value for value in values if value]


def _first(value: Any) -> Json:
    return next(iter(objects(value)), {})


def _last(value: Any) -> Json:
    return next(reversed(objects(value)), {})
