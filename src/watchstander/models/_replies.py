"""From what a provider returned to a `Reply`, or to the fault that it hides."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from inspect_ai.model import ContentText, ModelOutput
from inspect_ai.tool import ToolCall

from watchstander.models._conversation import Conversation, unused_id
from watchstander.models._faults import Fault, classify, one_line
from watchstander.models._opaque import added_state, pack
from watchstander.models._options import provider_of
from watchstander.trace import Call, Reply, Usage

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_BROKEN_OFF = ("abort", "cancelled", "error", "failed", "in_progress", "insufficient_system_resource")
_ALWAYS_GIVE_A_REASON = ("anthropic/", "google/")


@dataclass(frozen=True)
class Received:
    """One response, as Inspect read it and as it came."""

    output: ModelOutput
    body: dict[str, Any]
    rejected: bool
    """Inspect made the output from an error."""
    streamed: Mapping[str | None, str]
    """The streamed text of the arguments, by call id."""
    provider_state: Any


def read_reply(received: Received, conversation: Conversation) -> Reply | Fault:
    """The model's turn. Nothing that a provider says of a failure gets into one."""
    if fault := _hidden_fault(received, conversation.model):
        return fault
    output = received.output
    tool_calls = output.message.tool_calls or []
    used = set(conversation.call_ids)
    calls = []
    for call, arguments in zip(tool_calls, _arguments(received, tool_calls), strict=True):
        call_id = unused_id(_clean(str(call.id or "")), used)
        used.add(call_id)
        calls.append(Call(id=call_id, tool=_clean(str(call.function or "")), arguments=_clean(arguments)))
    content = output.message.content
    blocks = [
        block.model_dump(exclude_defaults=True) | {"type": block.type}
        for block in ([ContentText(text=content)] if isinstance(content, str) else content)
    ]
    repeated = [old.id for old, new in zip(tool_calls, calls, strict=True) if old.id != new.id]
    state = added_state(conversation.provider_state, received.provider_state, repeated)
    packed = pack(conversation.model, _clean(blocks), _clean(state))
    routed_to = received.body.get("provider")
    return Reply(
        watch=conversation.watch,
        calls=tuple(calls),
        stop_reason=output.stop_reason,
        usage=read_usage(output),
        model=_clean(output.model) or None,
        provider=_clean(routed_to) if isinstance(routed_to, str) else provider_of(conversation.model),
        **packed._asdict(),
    )


def read_usage(output: ModelOutput) -> Usage | None:
    """The tokens that the provider reported, if it reported any."""
    usage = output.usage
    if usage is None:
        return None
    read, written = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
    reported = Usage(
        input_tokens=usage.input_tokens + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=usage.output_tokens,
        reasoning_tokens=usage.reasoning_tokens or 0,
    )
    return reported if reported.input_tokens or reported.output_tokens else None


def fault_in_body(body: dict[str, Any]) -> Fault | None:
    """The error in a response whose HTTP status said that all was well."""
    error = body.get("error") or _first_choice(body).get("error")
    if not error:
        return None
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return classify(int(code) if re.fullmatch(r"[45]\d\d", code) else None, str(error))


def _hidden_fault(received: Received, model: str) -> Fault | None:
    output, body = received.output, received.body
    if not output.choices:
        return fault_in_body(body) or Fault("provider_error", "the response held no reply.")
    rejected = received.rejected or output.error is not None
    said = one_line(output.error or output.completion) if rejected else ""
    if output.stop_reason == "content_filter":
        return Fault("content_filter", said or "the provider's filter stopped the reply.", "request")
    if output.stop_reason == "model_length":
        return Fault("context_overflow", said or "the context window filled during the reply.", "request")
    if fault := fault_in_body(body):
        return fault
    if rejected:
        return classify(None, said)
    ending = _first_choice(body).get("finish_reason") or body.get("status")
    if ending in _BROKEN_OFF or (output.stop_reason == "unknown" and model.startswith(_ALWAYS_GIVE_A_REASON)):
        return Fault("provider_error", "the reply broke off.")
    if output.stop_reason == "tool_calls" and not output.message.tool_calls:
        return Fault("provider_error", "the reply ended in tool calls, but the server passed none on.")
    return None


def _arguments(received: Received, calls: list[ToolCall]) -> list[str]:
    """Each call's arguments as the model wrote them, since Inspect and the SDKs repair broken ones."""
    written = _written_arguments(received.body)
    if len(written) != len(calls):
        written = [None] * len(calls)
    texts = []
    for call, text in zip(calls, written, strict=True):
        cut_off = call is calls[-1] and received.output.stop_reason == "max_tokens"
        streamed = received.streamed.get(call.id, "")
        if isinstance(text, str):
            texts.append(text if text.strip() else "{" if cut_off else "{}")
        elif not _is_whole(streamed):
            texts.append(streamed)
        else:
            text = json.dumps(call.arguments, ensure_ascii=False, default=str)
            texts.append(text[:-1] if call.parse_error or (cut_off and not streamed) else text)
    return texts


def _written_arguments(body: dict[str, Any]) -> list[Any]:
    """The text of the arguments in either of OpenAI's formats."""
    if isinstance(body.get("output"), list):
        return [item.get("arguments") for item in body["output"] if item.get("type") == "function_call"]
    calls = (_first_choice(body).get("message") or {}).get("tool_calls") or ()
    return [call["function"].get("arguments") for call in calls if call.get("function")]


def _is_whole(streamed: str) -> bool:
    """Whether a text is nothing but complete JSON objects: one for each call that had its id."""
    rest = streamed.strip()
    while rest.startswith("{"):
        try:
            rest = rest[json.JSONDecoder().raw_decode(rest)[1] :].lstrip()
        except (ValueError, RecursionError):
            return False
    return not rest


def _first_choice(body: dict[str, Any]) -> dict[str, Any]:
    choices = body.get("choices")
    return choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}


def _clean(value: Any) -> Any:
    """A JSON value without lone surrogates, which UTF-8 cannot carry."""
    if isinstance(value, str):
        return _LONE_SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_clean(key): _clean(item) for key, item in value.items()}
    return [_clean(item) for item in value] if isinstance(value, list) else value
