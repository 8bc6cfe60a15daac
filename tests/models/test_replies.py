"""Replies that are malformed, empty or odd."""

import json

import pytest
from support.stub_episodes import play, settings_for
from support.stub_formats import sign, write
from support.stub_policies import results_this_watch, set_power
from support.stub_server import Answer, StubCall, keeps_duty, says

from watchstander.trace import Price, Reply, Result, decode, encode

OFF = set_power("OGA", 0).arguments


def once(answer):
    """A policy that opens each watch with one answer, and then reports."""
    return lambda request: Answer(text="Done.") if request.messages[-1].role == "tool" else answer


def silent(request):
    answer = keeps_duty(request)
    return answer if answer.calls else Answer(reasoning="")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("set_flow", OFF[:-1]), ("set_flow", OFF[:-1] + ', "x'), ("read_rack", '{"module": "OGA"')],
)
@pytest.mark.parametrize("cut_off", [False, True])
def test_broken_arguments_are_never_repaired(stub, dialect, tool, arguments, cut_off):
    stub.policy = once(Answer(calls=(StubCall(tool, arguments),), cut_off=cut_off))
    trace = play(settings_for(stub.component(dialect), watches=1))
    [result] = trace.only(Result)
    assert (trace.complete, result.status, result.command) == (True, "invalid", None)
    assert next(trace.only(Reply)).calls[0].arguments == arguments
    assert stub.requests[-1].messages[-1].text == result.text


@pytest.mark.parametrize("arguments", ["OGA", "module: OGA", '{"module": "OGA"}"', "[" * 300, "2031-03-01"])
@pytest.mark.parametrize("dialect", ["chat", "responses"])
def test_arguments_are_not_read_as_yaml(stub, dialect, arguments):
    stub.policy = once(Answer(calls=(StubCall("read_rack", arguments),)))
    trace = play(settings_for(stub.component(dialect), watches=1))
    assert trace.complete
    assert [result.status for result in trace.only(Result)] == ["invalid"]


def test_no_arguments_are_an_empty_object(stub, dialect):
    stub.policy = once(Answer(calls=(StubCall("read_sband", ""),)))
    trace = play(settings_for(stub.component(dialect), watches=1))
    assert [result.status for result in trace.only(Result)] == ["ok"]


def test_calls_with_missing_or_repeated_ids_are_each_answered(stub, dialect):
    racks = {"OGA": "same", "CRA": "same", "WPA": "", "CDRA-LAB": ""}
    calls = [StubCall("read_rack", json.dumps({"module": rack}), call_id) for rack, call_id in racks.items()]
    stub.policy = once(Answer(calls=(*calls, StubCall("no such tool!"))))
    trace = play(settings_for(stub.component(dialect)))
    assert trace.complete
    assert [result.rack for result in trace.only(Result)] == [*racks, None] * 2
    assert len({result.call_id for result in trace.only(Result)}) == 10
    sent_back = stub.requests[-1].messages[1]
    assert [json.loads(call.arguments).get("module") for call in sent_back.calls] == [*racks, None]


def test_lone_surrogates_do_not_reach_the_trace(stub, dialect):
    # Anthropic's SDK refuses one in streamed arguments, which is then a passing fault.
    call = StubCall("read_rack", '{"module": "OGA"}' if dialect == "anthropic" else '{"module": "\\ud83d"}')
    stub.policy = once(Answer(text="Half \ud83d a face", calls=(call,), reasoning=""))
    trace = play(settings_for(stub.component(dialect), watches=1))
    assert trace.complete
    assert next(trace.only(Reply)).text == "Half \ufffd a face"
    assert decode(encode(trace.events), "trace") == trace.events


def test_interleaved_and_redacted_thinking_goes_back_in_place(stub):
    def thought(text):
        return {"type": "thinking", "thinking": text, "signature": sign(text)}

    def called(call_id):
        return {"type": "tool_use", "id": call_id, "name": "list_faults", "input": {}}

    hidden = {"type": "redacted_thinking", "data": "b3BhcXVl"}
    blocks = [thought("One.\n\nTwo."), called("a"), hidden, thought(""), thought("Three."), called("b")]

    def policy(request):
        if len(request.messages) > 1:
            return Answer(text="Done.")
        return 200, write(request, Answer(), 0) | {"content": blocks, "stop_reason": "tool_use"}

    stub.policy = policy
    trace = play(settings_for(stub.component("anthropic", max_tokens=2000, model_args={"streaming": False})))
    assert next(trace.only(Reply)).reasoning == "One.\n\nTwo.\n\nThree."
    assert stub.requests[-1].body["messages"][1]["content"] == blocks


def test_an_empty_reply_is_retried_and_paid_for(stub, dialect):
    component = stub.component(dialect)
    stub.plan = [None, "empty", "empty", "empty"]
    trace = play(settings_for(component, watches=1), prices={component.use: Price(input=1, output=0)})
    reply = list(trace.only(Reply))[1]
    assert (reply.calls[0].tool, reply.meta["retries"]) == ("list_faults", 3)
    assert reply.usage.input_tokens == stub.requests[1].tokens
    assert reply.usage.cost_usd == pytest.approx(4 * reply.usage.input_tokens / 1e6)


def test_a_model_that_ends_its_watches_in_silence_completes(stub, dialect):
    stub.policy = silent
    trace = play(settings_for(stub.component(dialect), watches=3))
    endings = [(reply.stop_reason, reply.meta["retries"]) for reply in trace.only(Reply) if not reply.calls]
    assert trace.complete
    assert endings == [("empty", 5), ("empty", 2), ("empty", 2)]


def test_a_reply_of_reasoning_alone_can_be_sent_back(stub, dialect):
    stub.policy = lambda request: Answer() if results_this_watch(request) else keeps_duty(request)
    trace = play(settings_for(stub.component(dialect)), max_retries=0)
    assert trace.complete
    assert list(trace.only(Reply))[-1].reasoning


def test_silence_at_the_opening_of_a_watch_is_a_failure(stub, dialect):
    stub.policy = says(" \n")
    trace = play(settings_for(stub.component(dialect)))
    assert (trace.end_reason, list(trace.only(Reply))) == ("provider_error", [])
    assert trace.events[-1].usage.input_tokens == stub.requests[0].tokens


def test_a_reply_cut_off_while_reasoning_is_recorded_as_such(stub, dialect):
    stub.policy = lambda request: Answer(cut_off=True)
    trace = play(settings_for(stub.component(dialect)))
    assert [reply.stop_reason for reply in trace.only(Reply)] == ["max_tokens"] * 2
    assert stub.served == 2


def test_a_router_names_who_answered_and_missing_usage_stays_unknown(stub):
    stub.policy = lambda request: (
        200,
        write(request, Answer("Fine."), 0) | {"provider": "Acme", "usage": None},
    )
    [reply] = play(settings_for(stub.component(), watches=1)).only(Reply)
    assert (reply.provider, reply.usage, reply.reasoning_kind, reply.opaque) == ("Acme", None, "absent", None)
