"""Why a request failed, and whether to try it again."""

import re
from dataclasses import dataclass
from typing import Literal

from watchstander.errors import printable
from watchstander.models._secrets import scrub
from watchstander.trace import Failure

_LONGEST_DETAIL = 400


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_NO_CREDIT = _any_of(
    "insufficient[_ ](quota|credits?|balance|funds)",
    "credit balance",
    "billing[_ ](hard[_ ]limit|error|not[_ ]active)",
    "specified API usage limits",
    "exceeded your current quota",
)
_PASSING_QUOTA = _any_of("RESOURCE_EXHAUSTED")  # Google words its per-minute limit like an empty account
_WRONG_KEY = _any_of("(invalid|incorrect)[_ ](x-)?api[-_ ]key", "API key not valid", "authentication[_ ]")
_UNKNOWN_MODEL = _any_of("model_not_found", "(invalid|unknown|not a valid|no such) model", "not_found_error")
_WRONG_SETTING = _any_of(
    "unsupported[_ ](parameter|value)",
    "unknown[_ ]parameter",
    "unrecognized request argument",
    "does not support",
    "enable-auto-tool-choice",
    "--jinja",
)
_OVERFLOW = _any_of(
    "context[_ ](length|window|size|limit)",
    "(prompt|input) is too long",
    "maximum (prompt length|number of tokens)",
    "maximum model length",
)
_FILTER = _any_of("content[_ ](filter|policy|management)", "flagged", "moderation")
_RATE_LIMIT = _any_of("rate[_ ]?limit", "throttl")


@dataclass(frozen=True)
class Fault:
    """One failed attempt."""

    reason: Failure
    detail: str
    """One line, free of keys."""
    extent: Literal["attempt", "request", "model"] = "attempt"
    """What would fail alike: only this attempt, every try of this request, or every episode of the model."""
    retry_after_s: float | None = None


def classify(status: int | None, message: str, retry_after_s: float | None = None) -> Fault:
    """The fault that an HTTP status, if there was one, and a provider's message describe."""
    said = one_line(message)
    if status == 402 or (_NO_CREDIT.search(message) and not _PASSING_QUOTA.search(message)):
        return Fault("provider_error", f"the account is out of credit or quota. Top it up. ({said})", "model")
    if status == 429 or (status in (None, 400) and _RATE_LIMIT.search(message)):
        return Fault("rate_limit", said, retry_after_s=retry_after_s)
    if status in (408, 504):
        return Fault("timeout", said, retry_after_s=retry_after_s)
    if status == 413 or (status != 401 and _OVERFLOW.search(message)):
        return Fault("context_overflow", said, "request")
    if status is not None and (status >= 500 or status in (409, 425)):
        return Fault("provider_error", said, retry_after_s=retry_after_s)
    if _FILTER.search(message):
        return Fault("content_filter", said, "request")
    if status in (401, 403) or _WRONG_KEY.search(message):
        return Fault("provider_error", f"the key was refused. Check it and its access. ({said})", "model")
    if status == 404 or _UNKNOWN_MODEL.search(message):
        return Fault("provider_error", f"no such model there. Check its name and base URL. ({said})", "model")
    if status is None:
        return Fault("provider_error", said)
    if _WRONG_SETTING.search(message):
        return Fault("provider_error", f"the model does not take these settings. ({said})", "model")
    return Fault("provider_error", said, "request")


def one_line(message: str) -> str:
    """A provider's or a library's message, fit for a trace and a terminal."""
    plain = re.sub(r"\[/?(bold|blue)\]|ERROR(\[/bold\])?: ", "", scrub(message))
    line = printable(" ".join(plain.split())).encode(errors="replace").decode()
    return line if len(line) <= _LONGEST_DETAIL else f"{line[:_LONGEST_DETAIL]}..."
