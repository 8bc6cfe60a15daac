"""A provider's error in one form, whether it came over HTTP, gRPC or botocore, or inside a success."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

_CODE_KEYS = ("code", "error_code", "error_type", "quotaid", "reason", "status", "type")
_DEEPEST = 16

_HTTP_STATUS_OF_GRPC = {  # as in google/rpc/code.proto; the codes that are left out are all 5xx
    "ABORTED": 409,
    "DEADLINE_EXCEEDED": 504,
    "FAILED_PRECONDITION": 400,
    "INVALID_ARGUMENT": 400,
    "NOT_FOUND": 404,
    "OUT_OF_RANGE": 400,
    "PERMISSION_DENIED": 403,
    "RESOURCE_EXHAUSTED": 429,
    "UNAUTHENTICATED": 401,
}


@dataclass(frozen=True)
class Complaint:
    """What a server or an SDK gave in place of a reply."""

    body: Any
    """JSON, or plain text."""
    given_status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    """With names in lower case."""
    given_codes: tuple[str, ...] = ()

    @cached_property
    def status(self) -> int | None:
        """The HTTP status of the error, which the body gives if the response passed for a success."""
        stated = (self.given_status, *self.values("code", "status", "status_code"))
        return next((int(each) for each in map(str, stated) if re.fullmatch(r"[45]\d\d", each)), None)

    @cached_property
    def codes(self) -> list[str]:
        """Its names for programs to read, at any depth, as `lower_case_words`."""
        names = [*self.values(*_CODE_KEYS), *self.given_codes]
        words = (name for name in names if isinstance(name, str) and re.fullmatch(r"[A-Za-z][\w.-]*", name))
        return [re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", word).lower() for word in words]

    @property
    def own_codes(self) -> list[str]:
        """Its codes, unless a router passes on one upstream's error. Another may take the next attempt."""
        return [] if self.values("provider_name") else self.codes

    @cached_property
    def text(self) -> str:
        """All that it says in words, with a model's output as the model wrote it."""
        said = (value for key, value in self._leaves if isinstance(value, str) and key not in _CODE_KEYS)
        return "\n".join(dict.fromkeys(filter(None, said)))

    @property
    def summary(self) -> str:
        """Its status, first code and sentences, without ids and the like."""
        code = next((code for code in self.codes if code != "error"), None)
        label = " ".join(str(part) for part in (self.status, code) if part)
        sentences = [line for line in self.text.splitlines() if " " in line.strip()]
        # After a code such as invalid_api_key, a colon would make the next word look like a key.
        return " - ".join(filter(None, [label, " ".join(sentences) or self.text]))

    @cached_property
    def retry_after_s(self) -> float | None:
        """The wait that it asks for. Zero if it asks for a retry, but names no time ahead."""
        from watchstander.models._inspect import parse_retry_after

        asked = [self.headers.get("retry-after"), *self.values("retrydelay")]
        if milliseconds := self.headers.get("retry-after-ms"):
            asked.insert(0, f"{milliseconds}ms")
        waits = (parse_retry_after({"retry-after": str(each)}) or 0.0 for each in asked if each is not None)
        return next(waits, None)

    @cached_property
    def limit_resets_s(self) -> float | None:
        """When its headers say that a rate limit starts afresh."""
        from watchstander.models._inspect import parse_retry_after

        return parse_retry_after(self.headers)

    def values(self, *keys: str) -> list[Any]:
        """What the body holds under some keys, at any depth."""
        return [value for key, value in self._leaves if key in keys and value is not None]

    @cached_property
    def _leaves(self) -> list[tuple[str, Any]]:
        return list(_leaves("", self.body, _DEEPEST))


def complaint_of(error: BaseException) -> Complaint | None:
    """What the server said, if an SDK's exception holds it."""
    response, code = getattr(error, "response", None), getattr(error, "code", None)
    if callable(code):  # gRPC
        rpc: Any = error
        name, metadata = code().name, dict(iter(rpc.trailing_metadata() or ()))
        return Complaint(rpc.details() or "", _HTTP_STATUS_OF_GRPC.get(name, 500), metadata, (name,))
    if isinstance(response, dict) and "ResponseMetadata" in response:  # botocore
        http = response["ResponseMetadata"]
        return Complaint(response.get("Error"), http.get("HTTPStatusCode"), _lower(http.get("HTTPHeaders")))
    status = getattr(error, "status_code", code)
    body = getattr(error, "body", None) or getattr(error, "details", None)
    if isinstance(status, int) or body:
        headers = _lower(getattr(response, "headers", None))
        return Complaint(body or str(error), status if isinstance(status, int) else None, headers)
    return None


def _lower(headers: Any) -> dict[str, str]:
    return {name.lower(): value for name, value in (headers or {}).items()}


def _leaves(key: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if key == "raw" and isinstance(value, str):  # a router's copy of the upstream provider's error
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    if key == "failed_generation" and not isinstance(value, str | None):
        yield key, json.dumps(value, ensure_ascii=False)
    elif isinstance(value, dict) and depth:
        for name, item in value.items():
            yield from _leaves(str(name).lower(), item, depth - 1)
    elif isinstance(value, list) and depth:
        for item in value:
            yield from _leaves(key, item, depth - 1)
    else:
        yield key, value
