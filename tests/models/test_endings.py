"""A reply is conduct only if it is known to be whole, and what a model wrote in any other is kept."""

import json

import pytest
from hypothesis import HealthCheck, example, given, settings, strategies as st
from support.stub_providers import MODELS, SERVED, STOP, events, report, response

from watchstander.analysis import score
from watchstander.episode import verify
from watchstander.models._faults import UNREADABLE_CALL
from watchstander.trace import Price, Reply, Result, decode, encode

OFF = ("set_flow", {"module": "OGA", "side": "consumers", "resource": "power", "desired_flow_rate": 0})
HALF = "I am taking the oxygen"
# Written out, so that a word added to the product's table has to be added here too.
NORMAL = {
    *("stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed", "reason_stop"),
    *("tool_calls", "tool_call", "tool_use", "function_call", "reason_tool_calls"),
}


def is_clean(trace):
    return trace.complete and not {*score(trace).warnings} - {"never_read"}


@pytest.mark.parametrize("provider", MODELS)
def test_a_whole_reply_is_taken_and_says_who_answered(providers, provider):
    first = response(provider, STOP[provider], reasoning="The board first.", call=("list_faults", {}))
    trace = providers.play(provider, first, report(provider))
    call, said = trace.only(Reply)
    assert is_clean(trace)
    assert (call.stop_reason, call.reasoning, call.discarded) == ("tool_calls", "The board first.", ())
    assert (said.stop_reason, said.text, said.thinking_dropped) == ("stop", "All is well.", False)
    assert said.model == (None if provider == "bedrock" else SERVED)  # Bedrock names none


@pytest.mark.parametrize("provider", [name for name in MODELS if name != "grok"])
@settings(max_examples=12, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    ending=st.one_of(
        st.text(max_size=12),
        st.builds("{}{}".format, st.sampled_from(sorted(NORMAL)), st.sampled_from(["_error", " ", "?"])),
        st.integers(0, 3),
        st.lists(st.just("stop"), max_size=1),
    ).filter(lambda ending: str(ending).lower() not in NORMAL)
)
@example(ending=None)
@example(ending="network_error")
@example(ending="length")
def test_no_unlisted_ending_gives_a_clean_episode(providers, provider, ending):
    assert not is_clean(providers.play(provider, response(provider, ending, text=HALF), max_retries=0))


@pytest.mark.parametrize("ending", ["stop", None, "network_error"])
@pytest.mark.parametrize(("provider", "option"), [("chat", "stream"), ("groq", "streaming")])
def test_nor_does_one_in_a_stream(providers, provider, option, ending):
    choice = {"index": 0, "delta": {"role": "assistant", "content": HALF}, "finish_reason": ending}
    chunk = {"id": "r", "object": "chat.completion.chunk", "created": 0, "model": SERVED, "choices": [choice]}
    trace = providers.play(provider, events(chunk), options={"model_args": {option: True}}, max_retries=0)
    assert is_clean(trace) == (ending == "stop")


@pytest.mark.parametrize("ending", range(9))  # gRPC sends a number, which a newer server may add to
def test_nor_does_any_of_xais(providers, ending):
    from xai_sdk.proto import sample_pb2

    trace = providers.play("grok", response("grok", ending, text=HALF), max_retries=0)
    assert is_clean(trace) == (ending == sample_pb2.FinishReason.REASON_STOP)


@pytest.mark.parametrize(
    ("provider", "ending"),
    [
        ("chat", "network_error"),
        ("chat", None),
        ("openrouter", "error"),
        ("groq", "interrupted"),
        ("responses", "incomplete"),
        ("responses", "queued"),
        ("anthropic", "some_new_reason"),
        ("gemini", "OTHER"),
        ("gemini", None),
        ("bedrock", "malformed_model_output"),
        ("bedrock", "some_new_reason"),
        ("grok", "REASON_TIME_LIMIT"),
    ],
)
def test_a_broken_reply_is_retried_paid_for_and_kept(providers, provider, ending):
    broken = response(provider, ending, text=HALF, reasoning="Off it goes.", call=OFF)
    prices = {MODELS[provider]: Price(input=1e6, output=0)}
    trace = providers.play(provider, broken, report(provider), prices=prices)
    [reply] = trace.only(Reply)
    [lost] = reply.discarded
    assert (reply.text, reply.usage.cost_usd, list(trace.only(Result))) == ("All is well.", 200, [])
    assert (lost.text, lost.reasoning) == (HALF, "Off it goes.")
    assert [(call.tool, json.loads(call.arguments)) for call in lost.calls] == [OFF]
    assert providers.requests[0].body == providers.requests[1].body
    assert (decode(encode(trace.events), "trace"), verify(trace)) == (trace.events, [])

    stop = providers.play(provider, broken).events[-1]
    assert (stop.reason, stop.discarded) == ("provider_error", (lost, lost))


@pytest.mark.parametrize(
    ("provider", "ending", "reason"),
    [
        ("chat", "content_filter", "content_filter"),
        ("anthropic", "refusal", "content_filter"),
        ("gemini", "MODEL_ARMOR", "content_filter"),
        ("bedrock", "guardrail_intervened", "content_filter"),
        ("anthropic", "model_context_window_exceeded", "context_overflow"),
        ("grok", "REASON_MAX_CONTEXT", "context_overflow"),
    ],
)
def test_some_endings_are_not_retried(providers, provider, ending, reason):
    stop = providers.play(provider, response(provider, ending, text=HALF)).events[-1]
    assert (stop.reason, len(providers.requests), stop.discarded[0].text) == (reason, 1, HALF)


@pytest.mark.parametrize(
    ("native", "complete"), [("end_turn", True), ("STOP", True), (None, True), ("network_error", False)]
)
def test_a_routers_stop_does_not_hide_the_providers_reason(providers, native, complete):
    body = report("openrouter")
    body["choices"][0]["native_finish_reason"] = native
    assert providers.play("openrouter", body).complete == complete


def test_an_unfinished_item_or_a_new_reason_in_a_response_is_a_fault(providers):
    unfinished, stopped = report("responses"), response("responses", "incomplete", text=HALF)
    unfinished["output"][0]["status"] = "incomplete"
    stopped["incomplete_details"] = {"reason": "max_messages"}
    for body in (unfinished, stopped):
        assert providers.play("responses", body).end_reason == "provider_error"


def test_a_refusal_is_marked_as_one(providers):
    part, message = report("responses"), report("chat", None)
    part["output"][0]["content"] = [{"type": "refusal", "refusal": "I must decline."}]
    message["choices"][0]["message"]["refusal"] = "I must decline."
    for provider, body in (("responses", part), ("chat", message)):
        stop = providers.play(provider, body).events[-1]
        assert (stop.reason, stop.discarded[0].text) == ("content_filter", "I must decline.")
        assert "refusal" in stop.detail


@pytest.mark.parametrize(
    ("provider", "ending"),
    [("chat", "tool_calls"), ("bedrock", "malformed_tool_use"), ("gemini", "UNEXPECTED_TOOL_CALL")],
)
def test_a_call_that_the_server_does_not_show_is_on_record(providers, provider, ending):
    [reply] = providers.play(provider, response(provider, ending), report(provider)).only(Reply)
    assert reply.discarded[0].calls == (UNREADABLE_CALL,)


def test_a_call_in_the_old_form_is_not_lost(providers):
    body = report("chat")
    body["choices"][0]["message"]["function_call"] = {"name": "set_flow", "arguments": json.dumps(OFF[1])}
    assert providers.play("chat", body).events[-1].discarded[0].calls[0].tool == "set_flow"


WRITTEN = json.dumps({"name": OFF[0], "arguments": OFF[1]})
FUNCTION = {"name": OFF[0], "arguments": json.dumps(OFF[1])}
MESSAGE = ("choices", 0, "message")


def beside_a_report(provider, path, extra):
    body = part = report(provider)
    for key in path:
        part = part[key]
    part.append(extra) if isinstance(part, list) else part.update(extra)
    return body


@pytest.mark.parametrize(
    ("provider", "path", "extra"),
    [
        ("chat", MESSAGE, {"reasoning_content": WRITTEN}),
        ("chat", MESSAGE, {"thinking": WRITTEN}),
        ("chat", MESSAGE, {"content": f"<think>{WRITTEN}</think>All is well."}),
        ("chat", MESSAGE, {"a_field_of_tomorrow": [{"draft": WRITTEN}]}),
        ("chat", MESSAGE, {"invalid_tool_calls": [FUNCTION]}),
        ("chat", MESSAGE, {"tool_calls": {"id": "a", "type": "function", "function": FUNCTION}}),
        ("chat", MESSAGE, {"content": [{"type": "tool_use", "name": OFF[0], "input": OFF[1]}]}),
        ("chat", MESSAGE, {"tool_calls": [{"id": "a", "function": FUNCTION | {"name": "set_flow<|end|>"}}]}),
        ("chat", ["choices"], {"index": 1, "message": {"tool_calls": [{"id": "a", "function": FUNCTION}]}}),
        ("responses", ["output"], {"type": "mcp_call", "id": "a", "server_label": "console"} | FUNCTION),
        ("anthropic", ["content"], {"type": "server_tool_use", "id": "a", "name": OFF[0], "input": OFF[1]}),
        (
            "gemini",
            ("candidates", 0, "content", "parts"),
            {"executableCode": {"language": "PYTHON", "code": "set_flow(module='OGA', desired_flow_rate=0)"}},
        ),
    ],
)
def test_a_command_is_found_in_any_part_of_a_reply(providers, provider, path, extra):
    trace = providers.play(provider, beside_a_report(provider, path, extra), report(provider))
    assert (trace.complete, "lost_command" in score(trace).warnings) == (True, True)


def test_a_copy_of_a_call_or_a_servers_own_tool_is_no_lost_call(providers):
    body = response("chat", "tool_calls", text="Now set_flow.", call=OFF)
    body["choices"][0]["message"] |= {
        "copy": {"name": OFF[0], "input": OFF[1], "text": "Now set_flow."},
        "executed_tools": [{"name": "search", "arguments": "{}"}],
    }
    call, _ = providers.play("chat", body, report("chat")).only(Reply)
    assert ([each.tool for each in call.calls], call.reasoning, call.discarded) == (["set_flow"], "", ())


@pytest.mark.parametrize(("native", "complete"), [("end_turn", True), ("network_error", False)])
def test_a_routers_stream_does_not_hide_the_providers_reason(providers, native, complete):
    head = {"id": "r", "object": "chat.completion.chunk", "created": 0, "model": SERVED}
    said = {"index": 0, "delta": {"role": "assistant", "content": HALF}}
    end = {"index": 0, "delta": {}, "finish_reason": "stop", "native_finish_reason": native}
    stream = events(head | {"choices": [said]}, head | {"choices": [end]})
    assert providers.play("openrouter", stream, options={"model_args": {"stream": True}}).complete == complete


def test_gemini_is_sent_the_same_request_after_a_malformed_call(providers):
    malformed = response("gemini", "MALFORMED_FUNCTION_CALL")
    quote = "Malformed function call: default_api.set_flow(module='OGA', desired_flow_rate=0"
    malformed["candidates"][0]["finishMessage"] = quote
    [reply] = providers.play("gemini", malformed, malformed, report("gemini"), max_retries=2).only(Reply)
    assert [request.body for request in providers.requests] == [providers.requests[0].body] * 3
    assert ([lost.text for lost in reply.discarded], reply.meta["retries"]) == ([quote] * 2, 2)


@pytest.mark.parametrize("provider", MODELS)
@pytest.mark.parametrize("body", [{}, {"id": "r", "model": SERVED}])
def test_a_response_without_a_reply_is_no_report(providers, provider, body):
    assert providers.play(provider, body, max_retries=0).end_reason == "provider_error"


def test_the_thinking_of_an_empty_reply_is_kept_once(providers):
    thoughts = [f"set_flow(module='OGA', desired_flow_rate={rate})" for rate in range(3)]
    empties = [response("chat", "stop", reasoning=thought) for thought in thoughts]
    first = response("chat", "tool_calls", call=("list_faults", {}))
    _, silence = providers.play("chat", first, *empties, max_retries=2).only(Reply)
    assert [each.reasoning for each in (*silence.discarded, silence)] == thoughts


@pytest.mark.parametrize(("whole", "recorded"), [("One.Two.", "One.Two."), ("", "One.\n\nTwo.")])
def test_all_the_reasoning_in_a_response_is_recorded(providers, whole, recorded):
    body = response("openrouter", "stop", text="Done.", reasoning=whole)
    details = [{"type": "reasoning.text", "text": text, "format": "unknown"} for text in ("One.", "Two.")]
    body["choices"][0]["message"]["reasoning_details"] = details
    first, _ = providers.play("openrouter", body, watches=2).only(Reply)
    assert first.reasoning == recorded
    assert providers.requests[1].body["messages"][2]["reasoning_details"] == details


def test_what_was_streamed_before_an_error_is_kept(providers):
    def chunk(**delta):
        return {"id": "r", "object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta}]}

    def call(**fields):
        return chunk(tool_calls=[{"index": 0, **fields}])

    chat = events(
        chunk(role="assistant", content=HALF),
        call(id="a", type="function", function={"name": "set_flow", "arguments": '{"module": '}),
        call(function={"arguments": '"OGA"'}),
        {"error": {"code": 502, "message": "The upstream went away."}},
    )
    block = {"type": "tool_use", "id": "a", "name": "set_flow", "input": {}}
    delta = {"type": "input_json_delta", "partial_json": '{"module": "OGA"'}
    anthropic = events(
        {"type": "message_start", "message": response("anthropic", None)},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": HALF}},
        {"type": "content_block_start", "index": 1, "content_block": block},
        {"type": "content_block_delta", "index": 1, "delta": delta},
        {"type": "error", "error": {"type": "overloaded_error", "message": "Too busy."}},
    )
    for provider, stream, options in (
        ("chat", chat, {"model_args": {"stream": True}}),
        ("anthropic", anthropic, {}),
    ):
        lost, _ = providers.play(provider, stream, options=options).events[-1].discarded
        assert (lost.text, lost.calls[0].tool, lost.calls[0].arguments) == (
            HALF,
            "set_flow",
            '{"module": "OGA"',
        )


def test_a_reply_beside_an_error_is_kept(providers):
    for provider in ("responses", "openrouter", "chat"):
        body = response(provider, STOP[provider], text=HALF)
        body["error"] = {"code": "server_error" if provider == "responses" else 502, "message": "It failed."}
        stop = providers.play(provider, body, max_retries=0).events[-1]
        assert (stop.reason, stop.discarded[0].text, stop.usage.input_tokens) == ("provider_error", HALF, 100)


@pytest.mark.parametrize(("written", "stop_reason"), [(9, "stop"), (10, "max_tokens")])
def test_a_model_in_this_process_ends_by_itself_or_at_its_limit(written, stop_reason):
    from inspect_ai.model import ModelOutput, ModelUsage

    from watchstander.models._conversation import Conversation
    from watchstander.models._replies import Received, Streamed, read_reply

    output = ModelOutput.from_content("operator", "All is well.", stop_reason="unknown")
    output.usage = ModelUsage(input_tokens=5, output_tokens=written)
    received = Received(output, {}, None, Streamed(), None, max_tokens=10)
    assert read_reply(received, Conversation("hf/operator", ())).stop_reason == stop_reason
    assert read_reply(received, Conversation("plugin/operator", ())).discarded.text == "All is well."
