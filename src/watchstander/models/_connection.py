"""One attempt at a request, through Inspect's `generate`."""

import asyncio
import contextlib
import contextvars
import functools
import logging
import math
import re
from collections import defaultdict
from typing import Any

from inspect_ai.model import GenerateConfig, Model, StreamEvent, StreamToolCallEvent
from inspect_ai.util import LimitExceededError

from watchstander.models import _inspect
from watchstander.models._conversation import Conversation
from watchstander.models._faults import Fault, classify, one_line
from watchstander.models._options import ModelOptions
from watchstander.models._pool import Shared
from watchstander.models._replies import Received, fault_in_body, read_reply, read_usage
from watchstander.trace import Reply, Runtime, Usage

_NO_CONNECTION_LIMIT = 1_000_000  # the study holds each provider's limit
_SDK_TIMEOUT_S = 600
_THINKING_TOKENS = 4096
_FEWEST_THINKING_TOKENS = 1024

_without_summaries: set[str] = set()
"""Models whose account may not ask for reasoning summaries."""


class Connection:
    """A model with its settings. It never retries: the client does."""

    def __init__(self, name: str, options: ModelOptions, runtime: Runtime, lent: Model | None) -> None:
        self._name = name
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
        streamed: dict[str | None, str] = defaultdict(str)

        async def keep_arguments(event: StreamEvent) -> None:
            if isinstance(event, StreamToolCallEvent):
                streamed[event.id] += event.arguments

        self._stop_sdk_retries()
        if self._model.config.reasoning_summary is None and self._name.startswith("openai"):
            # Left unset, Inspect would find out with a paid request for each client.
            self._config.reasoning_summary = "auto" if summaries else "none"
        _inspect.init_sample_assistant_internal()
        _inspect.init_sample_assistant_internal(conversation.provider_state)
        unlogged = contextlib.nullcontext() if self._lent else _inspect.suppress_events()
        with unlogged, _inspect.collect_model_events() as records:
            try:
                async with asyncio.timeout(None if self._lent else self._timeout_s):
                    output = await self._model.generate(
                        conversation.messages,
                        conversation.tools,
                        config=self._config,
                        cache=False,
                        # Anthropic's SDK completes JSON that was cut off, so we keep the text as it came.
                        on_stream=keep_arguments if self._name.startswith("anthropic/") else None,
                    )
                _inspect.raise_held_error()
            except Exception as error:
                return self._fault(error, records[-1].event.call if records else None), None
        conversation.last_record = records
        call = records[-1].event.call if records else None
        if call is not None and self._config.temperature is not None and not _has_temperature(call.request):
            _say_once(f"{self._name} takes no temperature with these settings, so none was sent.")
        received = Received(
            output=output,
            body=(call and call.response) or {},
            rejected=bool(call and call.error),
            streamed=streamed,
            provider_state=_inspect.dump_sample_assistant_internal(),
        )
        return read_reply(received, conversation), read_usage(output)

    def _stop_sdk_retries(self) -> None:
        client = getattr(self._model.api, "client", None)
        if client is not None and hasattr(client, "max_retries"):
            client.max_retries = 0
            if not self._lent and self._timeout_s > _SDK_TIMEOUT_S:
                client.timeout = self._timeout_s + 1

    def _fault(self, error: BaseException, call: Any) -> Fault:
        while type(error).__name__ in ("RetryError", "ModelGenerateError") and error.__cause__:
            error = error.__cause__
        kind = type(error).__name__
        if isinstance(error, LimitExceededError | _inspect.TerminateSampleError):
            return Fault("cost_cap", one_line(f"the eval stopped the episode: {error}"), "request")
        if isinstance(error, _inspect.PrerequisiteError):
            return Fault("provider_error", one_line(str(error.message)), "model")
        if "Timeout" in kind:
            return Fault("timeout", f"no answer within {self._timeout_s:g} s.")
        status = _inspect.status_code_of(error)
        if status is not None and 400 <= status < 600:
            return classify(status, str(error), _inspect.parse_retry_after_from_exception(error))
        if call is not None and (fault := fault_in_body(call.response or {})):
            return fault
        cause = f" ({error.__cause__})" if str(error.__cause__ or "") else ""
        return classify(None, f"{kind}: {getattr(error, 'message', error)}{cause}")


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
