"""All that we use of Inspect beyond its public API, in one place for when a release moves it."""

from inspect_ai._util.error import PrerequisiteError
from inspect_ai._util.exception import TerminateSampleError
from inspect_ai._util.http import parse_retry_after_from_exception, status_code_of
from inspect_ai._util.registry import registry_find, registry_info, registry_unqualified_name
from inspect_ai.log._transcript import suppress_events
from inspect_ai.model._assistant_internal import (
    dump_sample_assistant_internal,
    init_sample_assistant_internal,
)
from inspect_ai.model._model import collect_model_events
from inspect_ai.model._providers._claude import (
    NOT_CLAUDE,
    NoThinking,
    named_claude_capabilities,
    thinks_adaptively,
)

__all__ = [
    "NOT_CLAUDE",
    "NoThinking",
    "PrerequisiteError",
    "TerminateSampleError",
    "collect_model_events",
    "dump_sample_assistant_internal",
    "init_sample_assistant_internal",
    "named_claude_capabilities",
    "parse_retry_after_from_exception",
    "provider_names",
    "status_code_of",
    "suppress_events",
    "thinks_adaptively",
]


def provider_names() -> list[str]:
    """The names of the registered providers."""
    found = registry_find(lambda info: info.type == "modelapi")
    return sorted(registry_unqualified_name(registry_info(provider)) for provider in found)
