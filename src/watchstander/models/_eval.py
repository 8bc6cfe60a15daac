"""Inside an Inspect eval: borrowing its model, and giving it an episode as messages."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from watchstander.errors import BadInput
from watchstander.models._options import ModelOptions, options_of
from watchstander.trace import (
    Compaction,
    Component,
    Runtime,
    Trace,
)

if TYPE_CHECKING:
    from inspect_ai.model import ChatMessage, Model

LENT: ContextVar["Model | None"] = ContextVar("lent model", default=None)
"""The eval's model, within `lend`."""


@contextlib.contextmanager
def lend(model: "Model", operator: Component, runtime: Runtime) -> Iterator[tuple[Component, Runtime]]:
    """Within the block, the operator's requests go through a running eval's model, and into its log.

    Gives the operator and the runtime with the eval's settings, which win over the study's.

    Raises:
        BadInput: if the trace would then describe another model or prompt than the one used.
    """
    from watchstander.models._inspect import active_generate_config

    config = model.config.merge(active_generate_config())
    if operator.use != str(model) or operator.options.keys() & {"base_url", "model_args"}:
        raise BadInput(
            f"{operator.name}: in an eval, give use, base_url and model_args as --model, "
            "--model-base-url and -M, and not in the study."
        )
    if config.system_message:
        raise BadInput("--system-message would change the briefing unrecorded. Use a study's own briefing.")
    given = config.model_dump(include=set(ModelOptions.model_fields)) | {"base_url": model.explicit_base_url}
    operator = replace(operator, options=operator.options | _set_only(given))
    options_of(operator)
    limits = {"max_retries": config.max_retries, "timeout_s": config.attempt_timeout}
    token = LENT.set(model)
    try:
        yield operator, replace(runtime, **_set_only(limits))
    finally:
        LENT.reset(token)


def messages_of(trace: Trace) -> "list[ChatMessage]":
    """An episode as Inspect's messages, with the watches that were compacted away."""
    from watchstander.models._conversation import Conversation

    conversation = Conversation(trace.settings.operator.use, ())
    events = [event for event in trace.events if not isinstance(event, Compaction)]
    conversation.follow(events, all_thinking=True)
    return conversation.messages


def _set_only(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
