"""Errors are classed by their structure, through each provider's own SDK."""

import json
import socket

import pytest
from support.stub_providers import MODELS, Sent, report, response

from watchstander.analysis import score
from watchstander.trace import Compaction, Reply

RETRIED = ("provider_error", False, 2)
REFUSED = ("provider_error", False, 1)
STOPS_THE_MODEL = ("provider_error", True, 1)
RATE_LIMIT = ("rate_limit", False, 2)
OVERFLOW = ("context_overflow", False, 1)
FILTERED = ("content_filter", False, 1)

SHUTDOWN = '{"name": "set_flow", "arguments": {"module": "OGA", "desired_flow_rate": 0}'


def error(status, /, message="No.", headers=None, **fields):
    return Sent(status, {"error": {"message": message, **fields}}, headers or {})


def aws(status, kind, message="No."):
    return Sent(status, {"message": message}, {"x-amzn-errortype": kind})


def quota(period, message="You exceeded your current quota."):
    violations = [{"quotaId": f"RequestsPer{period}PerProject"}]
    body = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message}
    return Sent(429, {"error": body | {"details": [{"violations": violations}]}})


def upstream(status, inner):
    return error(status, "Provider returned error", code=status, metadata={"raw": json.dumps(inner)})


CASES = {
    "a code for no credit": ("responses", error(429, code="credit_balance_exhausted"), STOPS_THE_MODEL),
    "a type for no credit, with a wait": (
        "chat",
        error(429, headers={"retry-after": "0"}, type="insufficient_quota"),
        STOPS_THE_MODEL,
    ),
    "a spending limit deep in the body": (
        "anthropic",
        error(429, type="rate_limit_error", details={"error_code": "monthly_spend_limit"}),
        STOPS_THE_MODEL,
    ),
    "a gateway's budget": ("chat", error(400, type="budget_exceeded"), STOPS_THE_MODEL),
    "402": ("openrouter", error(402), STOPS_THE_MODEL),
    "402 with a wait": ("openrouter", error(402, "Insufficient credits.", {"retry-after": "0"}), RATE_LIMIT),
    "a rate limit that advertises credit": (
        "chat",
        error(429, "Buy more credits to go faster.", code="rate_limit_exceeded"),
        RATE_LIMIT,
    ),
    "a request over the rate": (
        "groq",
        error(413, "Tokens a minute: Limit 6000, Requested 7000.", code="rate_limit_exceeded"),
        ("rate_limit", False, 1),
    ),
    "a request over what is left": ("groq", error(429, "Limit 6000, Used 5000, Requested 2000."), RATE_LIMIT),
    "Google's minute": ("gemini", quota("Minute"), RATE_LIMIT),
    "Google's day": ("gemini", quota("Day"), ("rate_limit", True, 1)),
    "Google's quota of none": ("gemini", quota("Minute", "Over the quota, limit: 0"), STOPS_THE_MODEL),
    "Google's prepayment": ("gemini", quota("Minute", "Your credits are depleted."), STOPS_THE_MODEL),
    "Google's key": (
        "gemini",
        error(400, code=400, details=[{"reason": "API_KEY_INVALID"}]),
        STOPS_THE_MODEL,
    ),
    "Google's outage": ("gemini", error(503, code=503, status="UNAVAILABLE"), RETRIED),
    "a code for the model": ("responses", error(400, code="model_not_found"), STOPS_THE_MODEL),
    "a gateway without the model": ("chat", error(503, code="model_not_found"), STOPS_THE_MODEL),
    "and one that is loading it": (
        "chat",
        error(503, headers={"retry-after": "0"}, code="model_not_found"),
        RETRIED,
    ),
    "one upstream without the model": (
        "openrouter",
        error(502, code=502, metadata={"provider_name": "Acme", "raw": '{"code": "model_not_found"}'}),
        RETRIED,
    ),
    "the model as the parameter": ("chat", error(400, param="model"), STOPS_THE_MODEL),
    "a setting as the parameter": ("responses", error(400, param="top_p"), STOPS_THE_MODEL),
    "a message as the parameter": ("chat", error(400, param="messages[3].content"), REFUSED),
    "a setting by name": ("anthropic", error(400, "max_tokens: 9 is too few."), STOPS_THE_MODEL),
    "an overflow filed under a setting": (
        "chat",
        error(400, "It is more than the context length.", param="max_tokens"),
        OVERFLOW,
    ),
    "an upstream overflow": (
        "openrouter",
        upstream(400, {"error": {"code": "context_length_exceeded", "message": "No."}}),
        OVERFLOW,
    ),
    "an upstream's key": ("openrouter", upstream(502, {"error": {"code": "invalid_api_key"}}), RETRIED),
    "a server's context is full": ("chat", error(500, "The context size has been exceeded."), RETRIED),
    "and ours would fit": (
        "chat",
        error(500, type="exceed_context_size_error", n_prompt_tokens=900, n_ctx=4096),
        RETRIED,
    ),
    "ours does not fit": ("chat", error(500, "Context size.", n_prompt_tokens=5000, n_ctx=4096), OVERFLOW),
    "nor does it in words": ("chat", error(500, "5000 tokens are over the context size (4096)."), OVERFLOW),
    "moderation": ("openrouter", error(403, "Your input was flagged.", code=403), FILTERED),
    "a page from a proxy": ("chat", Sent(502, "<html>Bad gateway</html>"), RETRIED),
    "AWS throttles": ("bedrock", aws(429, "ThrottlingException"), RATE_LIMIT),
    "AWS's quota": ("bedrock", aws(400, "ServiceQuotaExceededException"), RATE_LIMIT),
    "AWS's key": ("bedrock", aws(403, "ExpiredTokenException"), STOPS_THE_MODEL),
    "AWS's model": ("bedrock", aws(404, "ResourceNotFoundException"), STOPS_THE_MODEL),
    "AWS's outage": ("bedrock", aws(503, "ServiceUnavailableException"), RETRIED),
    "AWS's model fails": ("bedrock", aws(424, "ModelErrorException"), RETRIED),
    "AWS times out": ("bedrock", aws(408, "ModelTimeoutException"), ("timeout", False, 2)),
    "AWS's overflow": ("bedrock", aws(400, "ValidationException", "Input is too long."), OVERFLOW),
    "AWS refuses": ("bedrock", aws(400, "ValidationException"), REFUSED),
    "gRPC's rate": ("grok", Sent("RESOURCE_EXHAUSTED", "No."), RATE_LIMIT),
    "gRPC's credit": ("grok", Sent("RESOURCE_EXHAUSTED", "At the spending limit."), STOPS_THE_MODEL),
    "gRPC's key": ("grok", Sent("UNAUTHENTICATED", "No."), STOPS_THE_MODEL),
    "gRPC's access": ("grok", Sent("PERMISSION_DENIED", "No."), STOPS_THE_MODEL),
    "gRPC's filter": ("grok", Sent("PERMISSION_DENIED", "Failed SAFETY_CHECK_TYPE_X."), FILTERED),
    "gRPC's model": ("grok", Sent("NOT_FOUND", "No."), STOPS_THE_MODEL),
    "gRPC's outage": ("grok", Sent("UNAVAILABLE", "No."), RETRIED),
    "gRPC times out": ("grok", Sent("DEADLINE_EXCEEDED", "No."), ("timeout", False, 2)),
    "gRPC refuses": ("grok", Sent("INVALID_ARGUMENT", "No."), REFUSED),
}


@pytest.mark.parametrize(("provider", "sent", "expected"), CASES.values(), ids=CASES)
def test_an_error_has_its_class(providers, provider, sent, expected, capfd):
    stop = providers.play(provider, sent).events[-1]
    assert (stop.reason, stop.lasting, len(providers.requests)) == expected
    assert stop.discarded == ()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("chat", error(500, f"Failed to parse input at pos 4: {SHUTDOWN}")),
        ("chat", Sent(500, {"error": f"error parsing tool call: raw='{SHUTDOWN}'"})),
        ("chat", Sent(503, f"A parser of tomorrow choked on {SHUTDOWN}")),
        ("groq", error(400, code="tool_use_failed", failed_generation=SHUTDOWN)),
        ("openrouter", upstream(400, {"error": {"failed_generation": SHUTDOWN}})),
        ("chat", error(200, code="tool_use_failed", failed_generation=SHUTDOWN)),
        # The model's own words must not class the error, for us or for Inspect.
        ("chat", error(500, f"Failed to parse input: out of credit, context size 1, 9 tokens {SHUTDOWN}")),
        ("chat", error(400, type="invalid_request_error", failed_generation=f"It is blocked. {SHUTDOWN}")),
    ],
)
def test_output_that_a_server_could_not_parse_is_kept_and_asked_for_again(providers, provider, sent):
    [reply] = providers.play(provider, sent, report(provider)).only(Reply)
    assert reply.text == "All is well."
    assert SHUTDOWN in reply.discarded[0].text


def test_the_word_after_an_errors_code_is_not_taken_for_a_key(providers):
    refused = error(401, "Incorrect API key provided: dummy-0123456789.", code="invalid_api_key")
    detail = providers.play("chat", refused).events[-1].detail
    assert "Incorrect API key provided: [removed]" in detail


def test_a_long_quote_is_kept_whole_but_without_keys(providers):
    quote = f"Failed to parse input: dummy-0123456789 {'word ' * 500}{SHUTDOWN}"
    [lost] = providers.play("chat", error(500, quote), max_retries=0).events[-1].discarded
    assert lost.text == quote.replace("dummy-0123456789", "[removed]")


@pytest.mark.parametrize(
    ("provider", "sent", "warns"),
    [
        ("groq", error(400, code="tool_use_failed"), True),
        ("chat", error(500, "The model produced output that does not match the expected x format"), True),
        ("chat", error(500, "Failed to parse input at pos 90: "), True),
        ("chat", error(500, f"Failed to parse input at pos 0: {SHUTDOWN}"), True),
        ("chat", error(500, "Failed to parse input at pos 0: All is well.<|end"), False),
        ("groq", error(400, "Tool call validation failed: set_flow lacks the property 'side'."), True),
        ("groq", error(400, "Tool call validation failed: read_rack lacks the property 'module'."), False),
        ("chat", error(500, "The disk is full."), False),
    ],
)
def test_a_retry_does_not_hide_what_may_have_been_a_command(providers, provider, sent, warns):
    trace = providers.play(provider, sent, report(provider))
    assert (trace.complete, "lost_command" in score(trace).warnings) == (True, warns)


def test_a_prompt_over_the_window_is_known_not_to_fit(providers):
    full = error(500, "The context size has been exceeded.")
    for window, reason in ((500, "context_overflow"), (50_000, "provider_error")):
        assert providers.play("chat", full, options={"context_window": window}).end_reason == reason


def test_a_compaction_keeps_what_was_discarded_before_it(providers):
    overflowed = response("chat", "model_length", text="Taking it")
    steps = report("chat"), overflowed, report("chat")
    trace = providers.play("chat", *steps, options={"context_window": 50_000}, watches=2)
    [compaction] = trace.only(Compaction)
    assert (trace.complete, compaction.discarded[0].text) == (True, "Taking it")


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("openrouter", error(402, headers={"retry-after": "30"})),
        ("chat", error(503, headers={"retry-after-ms": "30000"})),
        ("groq", error(429, headers={"x-ratelimit-reset-tokens": "30s"})),
        ("gemini", error(429, code=429, details=[{"retryDelay": "30s"}])),
        ("bedrock", Sent(429, {}, {"x-amzn-errortype": "ThrottlingException", "retry-after": "30"})),
        ("grok", Sent("RESOURCE_EXHAUSTED", "No.", {"retry-after": "30"})),
    ],
)
def test_the_wait_that_is_asked_for_is_kept(providers, waits, provider, sent):
    assert providers.play(provider, sent, report(provider)).complete
    assert waits == [pytest.approx(31.5, abs=1.5)]


@pytest.mark.parametrize("headers", [{}, {"retry-after": "1"}])
def test_the_default_retries_outlast_a_rate_limit_minute(providers, waits, headers):
    from watchstander.trace import Runtime

    retries = Runtime().max_retries
    steps = [error(429, headers=headers)] * retries
    assert providers.play("chat", *steps, report("chat"), max_retries=retries).complete
    assert 75 < sum(waits) < 105


@pytest.mark.parametrize("provider", MODELS)
def test_a_refused_connection_names_the_address(providers, provider):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"{'localhost' if provider == 'grok' else '127.0.0.1'}:{unheard.getsockname()[1]}"
        stop = providers.play(provider, options={"base_url": f"http://{address}"}, max_retries=0).events[-1]
    assert (stop.reason, stop.lasting) == ("provider_error", False)
    assert address in stop.detail.partition(" failed.")[0]
