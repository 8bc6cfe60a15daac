"""One attempt at a request, through Inspect's `generate`."""

import asyncio
import contextlib
import contextvars
import functools
import logging
import math
import re
import warnings
from collections import defaultdict
from typing import Any

from inspect_ai.model import GenerateConfig, Model, StreamEvent, StreamToolCallEvent, get_model
from inspect_ai.util import LimitExceededError

from watchstander.errors import BadInput, hint
from watchstander.models import _inspect
from watchstander.models._conversation import Conversation
from watchstander.models._faults import Fault, classify, one_line
from watchstander.models._options import ModelOptions
from watchstander.models._replies import Received, fault_in_body, read_reply, read_usage
from watchstander.trace import Reply, Runtime, Usage

# Providers that load weights or start a server. One instance serves the process, and is never closed.
_RESIDENT = ("hf", "nnterp", "sglang", "transformer_lens", "vllm")
_NOT_MODELS = ("mockllm", "none")
_NO_CONNECTION_LIMIT = 1_000_000  # the study holds each provider's limit
_THINKING_TOKENS = 4096
_FEWEST_THINKING_TOKENS = 1024

_without_summaries: set[str] = set()
"""Models whose account may not ask for reasoning summaries."""

logging.getLogger("inspect_ai").addHandler(logging.NullHandler())


def open_model(name: str, options: ModelOptions) -> Model:
    """Inspect's model of this name. Nothing is sent.

    Raises:
        BadInput: if its provider is unknown, or its SDK or key is missing.
    """
    provider, _, model = name.partition("/")
    if not (provider and model):
        raise BadInput(f"model {name!r}: write it as PROVIDER/MODEL, such as 'anthropic/claude-sonnet-5'.")
    if provider in _NOT_MODELS:
        raise BadInput(f"model {name!r} is not a model. For a trial without one, use 'scripted/steadfast'.")
    arguments: dict[str, Any] = dict(options.model_args)
    try:
        return get_model(name, base_url=options.base_url, memoize=provider in _RESIDENT, **arguments)
    except Exception as error:
        known = [each for each in _inspect.provider_names() if each not in _NOT_MODELS]
        if provider not in known:
            cause = f"unknown provider {provider!r}. {hint(provider, [*known, 'scripted'])}"
        else:
            cause = one_line(str(getattr(error, "message", error)))
            cause = re.sub(r"Unable to initialise .* client No (.*) defined in the", r"set \1 in the", cause)
        raise BadInput(f"model {name!r}: {cause}") from None


class Connection:
    """A model with its settings. It never retries: the client does."""

    def __init__(self, name: str, options: ModelOptions, runtime: Runtime, lent: Model | None) -> None:
        self._name = name
        self._timeout_s = runtime.timeout_s
        self._lent = lent is not None
        self._model = lent or open_model(name, options)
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
        # Inspect reuses its copies of the messages for as long as the last request's record lives.
        self._last_record: object = None
        warnings.filterwarnings("ignore", message="Pydantic serializer warnings")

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

    async def close(self) -> None:
        if not self._lent and self._name.partition("/")[0] not in _RESIDENT:
            await self._model.api.aclose()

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
            except Exception as error:
                return self._fault(error, records[-1].event.call if records else None), None
        self._last_record = records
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
            if not self._lent:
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
