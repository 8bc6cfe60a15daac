"""Adjustments to the providers' SDK clients, so that one attempt is one request, sent as it is recorded.

A client is shared by many episodes, and in an eval with other tasks. So what belongs to one request is in
the context, and a request that is not ours passes unchanged.
"""

import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import Model

from watchstander.models import _inspect
from watchstander.models._endings import gravest
from watchstander.models._responses import dig
from watchstander.models._signatures import Signed, is_sealed, put_back

_SDK_TIMEOUT_S = 600
_ADJUSTED = "_adjusted_by_watchstander"


@dataclass
class Exchange:
    """One request and its response."""

    cache_key: str | None
    signed: Sequence[Signed]
    """The signatures of each of the conversation's assistant messages."""
    body: dict[str, Any] = field(default_factory=dict)
    """The response as the SDK had it, for when Inspect gives up on it without a record."""


exchange: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


def adjust(model: Model, provider: str, timeout_s: float | None) -> None:
    """Make a model ready for a request. Inspect may have replaced its client since the last."""
    api: Any = model.api
    client = getattr(api, "client", None)
    if client is not None and hasattr(client, "max_retries"):
        client.max_retries = 0
        if timeout_s is not None and timeout_s > _SDK_TIMEOUT_S:
            client.timeout = timeout_s + 1
    if _is_new(api):
        _inspect.stop_correcting_calls(model)
        if provider == "grok":
            _adjust_xai(api)
        elif provider == "bedrock":
            api.session.set_config_variable("max_attempts", 1)
            api.session.register("after-call.bedrock-runtime.Converse", _keep_bedrock_body)
    if client is not None and _is_new(client):
        if completions := getattr(getattr(client, "chat", None), "completions", None):
            completions.create = _chat_completions(completions.create)
        if responses := getattr(client, "responses", None):
            responses.create = _responses(responses.create)


def address_of(model: Model) -> str | None:
    """Where a model's requests go, if that is known."""
    address = getattr(getattr(model.api, "client", None), "base_url", None) or model.api.base_url
    return str(address).rstrip("/") if address else None


def _is_new(target: object) -> bool:
    new = _ADJUSTED not in vars(target)
    setattr(target, _ADJUSTED, True)
    return new


def _adjust_xai(api: Any) -> None:
    options = dict(api.model_args.get("channel_options", ()))
    api.model_args["channel_options"] = [*(options | {"grpc.enable_retries": 0}).items()]
    open_client = api.model_client

    def model_client(conv_id: str | None = None) -> Any:
        ours = exchange.get()
        return open_client(conv_id or (ours and ours.cache_key))

    api.model_client = model_client


def _keep_bedrock_body(parsed: dict[str, Any], **_: Any) -> None:
    if ours := exchange.get():
        ours.body = parsed


def _chat_completions(create: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    async def adjusted(**request: Any) -> Any:
        if (ours := exchange.get()) is None:
            return await create(**request)
        completion = await create(**request | {"messages": put_back(request["messages"], ours.signed)})
        if request.get("stream"):
            return _mended_stream(completion)
        if hasattr(completion, "model_dump"):
            _mend(completion, "message")
            ours.body = completion.model_dump(warnings=False)
        return completion

    return adjusted


def _responses(create: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    async def adjusted(**request: Any) -> Any:
        response = await create(**request)
        if (ours := exchange.get()) and hasattr(response, "model_dump"):
            for item in getattr(response, "output", None) or ():
                if getattr(item, "type", None) == "function_call":
                    _write_out_arguments(item)
            ours.body = response.model_dump(warnings=False)
        return response

    return adjusted


@contextlib.asynccontextmanager
async def _mended_stream(stream: Any) -> AsyncIterator[AsyncIterator[Any]]:
    async with stream:
        yield (_with_gravest_ending(_mend(chunk, "delta")) async for chunk in stream)


def _with_gravest_ending(chunk: Any) -> Any:
    """Once a stream is joined up, it has a router's reason for its end, and no longer the upstream's."""
    for choice in getattr(chunk, "choices", None) or ():
        if choice.finish_reason and (native := getattr(choice, "native_finish_reason", None)):
            _, choice.finish_reason = gravest([choice.finish_reason, native])
    return chunk


def _mend(completion: Any, part: str) -> Any:
    """Give lax servers' replies the form that Inspect reads. It skips a call with no type, and needs text."""
    for choice in getattr(completion, "choices", None) or ():
        message: Any = getattr(choice, part, None)
        if isinstance(getattr(message, "content", None), list):
            _join_content(message)
        for call in getattr(message, "tool_calls", None) or ():
            if function := getattr(call, "function", None):
                _write_out_arguments(function)
                if part == "message" and not getattr(call, "type", None):
                    call.type = "function"
    return completion


def _join_content(message: Any) -> None:
    """Content in parts, if they are all text or thinking. Any other part, or a signature, would be lost."""
    said: list[str | None] = []
    thought: list[str | None] = []
    for part in message.content:
        if dig(part, "type") == "thinking":
            inner = part.get("thinking")
            thought += map(_text_of, inner if isinstance(inner, list) else [inner])
        else:
            said.append(_text_of(part))
    if None in said or None in thought or is_sealed("content", message.content):
        return
    message.content = "".join(filter(None, said))
    if thinking := "".join(filter(None, thought)):
        message.reasoning_content = f"{getattr(message, 'reasoning_content', None) or ''}{thinking}"


def _text_of(part: Any) -> str | None:
    text = dig(part, "text") if dig(part, "type") in ("text", "output_text") else part
    return text if isinstance(text, str) else None


def _write_out_arguments(function: Any) -> None:
    if not isinstance(arguments := getattr(function, "arguments", None), str | None):
        function.arguments = json.dumps(arguments, ensure_ascii=False)
