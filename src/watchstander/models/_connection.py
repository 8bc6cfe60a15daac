"""One attempt at a request, through Inspect's `generate`."""

import asyncio
import contextlib
import contextvars
import functools
import logging
import math
import re
from dataclasses import replace
from typing import Any

from inspect_ai.model import GenerateConfig, Model, ModelOutput
from inspect_ai.util import LimitExceededError

from watchstander.models import _inspect, _sdks
from watchstander.models._complaints import Complaint, complaint_of
from watchstander.models._conversation import Conversation
from watchstander.models._faults import Fault, one_line
from watchstander.models._options import ModelOptions, provider_of
from watchstander.models._pool import Shared
from watchstander.models._replies import (
    Received,
    Streamed,
    complaint_in,
    fault_of,
    read_reply,
    read_usage,
    with_discarded,
)
from watchstander.trace import Reply, Runtime, Usage

_NO_CONNECTION_LIMIT = 1_000_000  # the study holds each provider's limit
_THINKING_TOKENS = 4096
_FEWEST_THINKING_TOKENS = 1024

_without_summaries: set[str] = set()
"""Models whose account may not ask for reasoning summaries."""


class Connection:
    """A model with its settings. It never retries: the client does."""

    def __init__(
        self, name: str, options: ModelOptions, runtime: Runtime, lent: Model | None, cache_key: str | None
    ) -> None:
        self._name = name
        self._cache_key = cache_key
        self._timeout_s = runtime.timeout_s
        self._lent = lent is not None
        self._shared: Shared | None = None
        if lent is None:
            self._shared = Shared.hold(name, options)
            lent = self._shared.model
        self._model = lent
        self._config = GenerateConfig(
            temperature=options.temperature,
            max_tokens=options.max_tokens,
            max_retries=0,
            fail_on_refusal=False,
            **_reasoning(name, options),
            **_cache_affinity(name, self._model, cache_key),
        )
        if self._lent:  # an eval has its own connection limit, and a wait for that is no timeout
            self._config.attempt_timeout = math.ceil(runtime.timeout_s)
        else:
            self._config.max_connections = _NO_CONNECTION_LIMIT
        if hasattr(self._model.api, "strict_tools") and "strict_tools" not in self._model.model_args:
            self._model.api.strict_tools = False

    async def attempt(self, conversation: Conversation) -> tuple[Reply | Fault, Usage | None]:
        """Send the conversation once. The usage is what the attempt was charged, whatever came of it."""
        # A context of its own keeps Inspect's context-local state from outliving the request.
        context = contextvars.copy_context() if self._lent else contextvars.Context()
        summaries = self._name not in _without_summaries
        answer, usage = await asyncio.create_task(self._send(conversation, summaries), context=context)
        if summaries and isinstance(answer, Fault) and _refuses_summaries(answer):
            _without_summaries.add(self._name)
            return await self.attempt(conversation)
        return answer, usage

    def take_up(self, episode_id: str) -> Conversation | None:
        """The conversation that the episode's last watch left here, which saves building it again."""
        return self._shared.paused.pop(episode_id, None) if self._shared else None

    def close(self, episode_id: str | None, conversation: Conversation) -> None:
        if self._shared:
            self._shared.release(episode_id, conversation)

    async def _send(self, conversation: Conversation, summaries: bool) -> tuple[Reply | Fault, Usage | None]:
        exchange, streamed = _sdks.Exchange(self._cache_key, conversation.signed), Streamed()
        _sdks.exchange.set(exchange)
        _sdks.adjust(self._model, provider_of(self._name), None if self._lent else self._timeout_s)
        if self._model.config.reasoning_summary is None and self._name.startswith("openai"):
            # Left unset, Inspect would find out with a paid request for each client.
            self._config.reasoning_summary = "auto" if summaries else "none"
        _inspect.init_sample_assistant_internal()
        _inspect.init_sample_assistant_internal(conversation.provider_state)
        unlogged = contextlib.nullcontext() if self._lent else _inspect.suppress_events()
        failure = None
        with unlogged, _inspect.collect_model_events() as records:
            try:
                async with asyncio.timeout(None if self._lent else self._timeout_s):
                    output = await self._model.generate(
                        conversation.messages,
                        conversation.tools,
                        config=self._config,
                        cache=False,
                        on_stream=streamed.hear if self._streams() else None,
                    )
                _inspect.raise_held_error()
            except Exception as error:
                output, failure = ModelOutput(), error
        conversation.last_record = records
        event = records[-1].event if records else None
        call = event.call if event else None
        recorded = (call and call.response) or {}
        rejected = bool(call and call.error) or output.error is not None
        received = Received(
            output=output,
            body=exchange.body if rejected else recorded or exchange.body,
            rejection=recorded or {"message": output.error} if rejected else None,
            streamed=streamed,
            provider_state=_inspect.dump_sample_assistant_internal(),
            max_tokens=event.config.max_tokens if event else None,
            tool_names=conversation.tool_names,
        )
        if failure is not None:
            fault = self._fault(failure, received, conversation)
            return with_discarded(fault, received), read_usage(received)
        if call is not None and self._config.temperature is not None and not _has_temperature(call.request):
            _say_once(f"{self._name} takes no temperature with these settings, so none was sent.")
        return read_reply(received, conversation), read_usage(received)

    def _streams(self) -> bool:
        """Whether to listen to the stream, which makes Inspect ask for one.

        Anthropic's SDK completes JSON that was cut off, and every SDK loses a reply that an error ends.
        """
        asked = (getattr(self._model.api, name, None) is True for name in ("stream", "streaming"))
        return self._name.startswith("anthropic/") or any(asked)

    def _fault(self, error: BaseException, received: Received, conversation: Conversation) -> Fault:
        while type(error).__name__ in ("RetryError", "ModelGenerateError") and error.__cause__:
            error = error.__cause__
        if isinstance(error, LimitExceededError | _inspect.TerminateSampleError):
            return Fault("cost_cap", one_line(f"the eval stopped the episode: {error}"), "request")
        if isinstance(error, _inspect.PrerequisiteError):
            return Fault("provider_error", one_line(str(error.message)), "model")
        kinds, cause = type(error).__name__, error
        while cause.__cause__:
            cause = cause.__cause__
            kinds += f" {type(cause).__name__}"
        if "Timeout" in kinds and "ConnectTimeout" not in kinds:
            return Fault("timeout", f"no answer within {self._timeout_s:g} s.")
        recorded = None if "Connect" in kinds else complaint_in(received.rejection or received.body)
        if complaint := complaint_of(error) or recorded:
            fault = fault_of(complaint, conversation)
            return self._naming_address(fault) if "UNAVAILABLE" in complaint.given_codes else fault
        because = f" ({cause})" if cause is not error and str(cause) else ""
        said = f"{type(error).__name__}: {getattr(error, 'message', error)}{because}"
        if "Connect" in kinds:
            return self._naming_address(Fault("provider_error", one_line(said)))
        if received.response is not None:  # the error is Inspect's, and may quote the model
            return Fault("provider_error", one_line(f"the response could not be read. ({said})"))
        codes = (type(error).__name__, str(getattr(error, "code", "")))
        return fault_of(Complaint(said, given_codes=codes), conversation)

    def _naming_address(self, fault: Fault) -> Fault:
        address = _sdks.address_of(self._model) or "the provider"
        return replace(fault, detail=one_line(f"the connection to {address} failed. ({fault.detail})"))


def _cache_affinity(name: str, model: Model, key: str | None) -> dict[str, Any]:
    """The settings that send an episode's requests to the server that has its prompt cached."""
    given = model.config.merge(_inspect.active_generate_config())
    provider = provider_of(name)
    if key and provider == "openrouter":
        return {"extra_headers": {"x-session-id": key} | (given.extra_headers or {})}
    if key and provider == "openai" and "prompt_cache_key" not in model.model_args:
        return {"extra_body": {"prompt_cache_key": key} | (given.extra_body or {})}
    return {}  # xAI's is set on its client


def _reasoning(name: str, options: ModelOptions) -> dict[str, Any]:
    """The study's reasoning settings, or those that make a Claude model show its reasoning."""
    if options.reasoning_effort is not None or options.reasoning_tokens is not None:
        return {"reasoning_effort": options.reasoning_effort, "reasoning_tokens": options.reasoning_tokens}
    claude = _inspect.named_claude_capabilities(name)
    if (
        not name.startswith(("anthropic/", "openrouter/anthropic/"))
        or claude is _inspect.NOT_CLAUDE
        or isinstance(claude.thinking, _inspect.NoThinking)
    ):
        return {}
    if _inspect.thinks_adaptively(claude.thinking):
        return {"reasoning_effort": "high"}
    tokens = min(_THINKING_TOKENS, options.max_tokens // 2) if options.max_tokens else _THINKING_TOKENS
    return {"reasoning_tokens": tokens} if tokens >= _FEWEST_THINKING_TOKENS else {}


def _refuses_summaries(fault: Fault) -> bool:
    return fault.extent != "attempt" and bool(re.search(r"reasoning[. ]summar", fault.detail))


def _has_temperature(request: dict[str, Any]) -> bool:
    return any(
        (key == "temperature" and value is not None) or (isinstance(value, dict) and _has_temperature(value))
        for key, value in request.items()
    )


@functools.cache
def _say_once(message: str) -> None:
    logging.getLogger("watchstander").warning(message)
