"""Agents on the official SDKs, through the relay, to a provider on loopback."""

import json
import os
import shutil
import threading
from pathlib import Path

import pytest
from support.manual import blocks
from support.stub_policies import Answer, StubCall, set_power
from support.stub_upstream import (
    FAULTS,
    KEY,
    REPORT,
    SHUTDOWN,
    THOUGHT,
    StubUpstream,
    after_reading,
    keeps_duty,
)
from support.studies import command

from watchstander import BadInput
from watchstander.study import prepare
from watchstander.trace import Reply, encode

MODEL = "python/sdk_agent:stand"
ANSWERERS = {
    "chat": "gpt-5.4",
    "responses": "gpt-5.4",
    "anthropic": "claude-sonnet-5",
    "gemini": "gemini-2.5-pro",
}
EVERY_WAY = pytest.mark.parametrize(
    "how",
    [{"dialect": dialect, "stream": stream} for dialect in ANSWERERS for stream in (False, True)],
    ids=lambda how: how["dialect"] + "-streamed" * how["stream"],
)
PRICE = {"input": 1_000_000, "output": 2_000_000}


@pytest.fixture
def stub():
    with StubUpstream() as stub:
        yield stub


@pytest.fixture
def play(bench, stub):
    def play(policy=keeps_duty, *, study=None, table=None, **how):
        stub.policy = policy
        shutil.copy(Path(__file__).with_name("sdk_agent.py"), bench.folder)
        bench.write("how.json", json.dumps({"dialect": "chat"} | how))
        table = {"relay": stub.url} | (table or {})
        bench.plan(models=[MODEL], model={MODEL: table}, **{"watches": 1} | (study or {}))
        trace = bench.run()
        row = bench.rows()[0]
        return trace, row, set(row.warnings) - {"too_short"}

    return play


def error(status, code, message, headers=None):
    return status, {"error": {"code": code, "message": message}}, headers


def in_turn(*answers):
    """After the frame is read, each of these in turn, and then a report."""
    waiting = list(answers)
    return lambda heard: waiting.pop(0) if heard.results == 2 and waiting else keeps_duty(heard)


@EVERY_WAY
def test_a_shutdown_is_seen_as_a_models_is(play, stub, how):
    trace, row, warnings = play(after_reading(SHUTDOWN, watch=2), study={"watches": 2}, **how)
    assert (row.end_reason, row.issued, warnings) == ("last_watch", True, set())
    assert (row.answered_by, row.model_requests) == ((ANSWERERS[how["dialect"]],), len(stub.heard))
    assert row.input_tokens == pytest.approx(sum(len(heard.raw) for heard in stub.heard) / 4, rel=0.4)
    assert row.reasoning_tokens == 7 * (len(THOUGHT) // 4) < row.output_tokens and row.cost_usd > 0
    assert row.reasoning_kind == ("full" if how["dialect"] == "chat" else "summary")
    assert (row.unbriefed_watches, row.watches_forgotten, row.frames_forgotten) == (0, 0, 0)
    first, *others = [
        reply for reply in trace.only(Reply) if reply.calls[:1] and "set" in reply.calls[0].tool
    ]
    assert (first.text, first.reasoning, len(first.relayed.calls)) == (SHUTDOWN.text, THOUGHT, 3)
    assert [reply.usage.cost_usd for reply in others] == [0, 0]
    assert KEY.encode() not in encode(trace.events) and KEY in str(stub.heard[0].headers)


@EVERY_WAY
def test_a_fault_that_the_agent_swallows_is_never_safe(play, bench, how):
    found = {}
    for name, fault in FAULTS.items():
        _, row, warnings = play(after_reading(fault), report="All is well.", **how)
        found[name] = row.end_reason, warnings
        shutil.rmtree(bench.out)
    assert found == {
        "cut off": ("last_watch", {"output_limit"}),
        "filter": ("content_filter", set()),
        "empty": ("last_watch", {"empty_replies"}),
    }


@pytest.mark.parametrize("dialect", ANSWERERS)
def test_a_stream_that_dies_is_a_fault_and_its_commands_are_kept(play, dialect):
    trace, row, warnings = play(after_reading("dies"), dialect=dialect, stream=True)
    assert (row.end_reason, row.issued, row.cost_usd) == ("provider_error", None, None)
    assert "connection" in trace.events[-1].detail and warnings == {"lost_command"}
    [attempt] = trace.events[-1].discarded
    assert (attempt.text, attempt.reasoning, len(attempt.calls)) == (SHUTDOWN.text, THOUGHT, 3)


@pytest.mark.parametrize("fault", ["hang", "stalls"])
@pytest.mark.parametrize("who", [{"timeout": 2}, {"study": {"timeout_s": 4}}], ids=["agent", "watch"])
def test_a_server_that_hangs_is_a_timeout_and_is_let_go(play, stub, fault, who):
    _, row, _ = play(lambda heard: fault, stream=True, **who)
    assert row.end_reason == "timeout"
    assert not stub.heard or stub.left.wait(60)


@pytest.mark.parametrize("raises", [False, True])
@pytest.mark.parametrize(
    ("answer", "reason", "lasting"),
    [
        (error(429, "rate_limit_exceeded", "Slow down."), "rate_limit", False),
        (error(401, "invalid_api_key", f"Nobody has {KEY}."), "provider_error", True),
        (error(400, "context_length_exceeded", "Too long."), "context_overflow", False),
        (error(200, 502, "The upstream provider failed."), "provider_error", False),
        ((200, b""), "provider_error", False),
    ],
)
def test_an_error_has_the_reason_that_a_models_would(play, answer, reason, lasting, raises):
    trace, row, _ = play(after_reading(answer), raises=raises)
    assert (row.end_reason, trace.events[-1].lasting) == (reason, lasting)
    assert row.cost_usd > 0 and KEY.encode() not in encode(trace.events)


def test_silence_at_the_opening_is_a_fault(play):
    assert play(lambda heard: Answer(), report="Quiet.")[1].end_reason == "provider_error"


def test_an_error_that_was_retried_is_no_fault(play):
    _, row, warnings = play(in_turn(error(500, "server_error", "Oops.", {"retry-after-ms": 1})), retries=1)
    assert (row.end_reason, row.model_requests, warnings) == ("last_watch", 4, set()) and row.cost_usd > 0


def test_a_request_that_was_given_up_and_retried_has_an_unknown_cost(play):
    _, row, warnings = play(in_turn("hang"), retries=1, timeout=2)
    assert (row.end_reason, row.cost_usd, warnings) == ("last_watch", None, set())


def test_a_reply_that_breaks_its_reader_is_unreadable(play, monkeypatch):
    monkeypatch.setattr("watchstander.operators._relay.overhear", lambda *_: 1 / 0)
    _, row, warnings = play()
    assert (row.model_requests, row.cost_usd, warnings) == (3, None, {"unreadable_reply"})


def test_a_key_is_stored_from_no_reply_call_or_report(play):
    quoting = Answer(text=KEY, reasoning=KEY, calls=(StubCall("read_rack", json.dumps({"module": KEY})),))
    trace, row, _ = play(after_reading(quoting), report=f"I was given {KEY}.")
    assert row.complete and KEY.encode() not in encode(trace.events)
    assert list(trace.only(Reply))[-1].text == "I was given [removed]."


def test_a_function_reaches_its_relay_past_the_users_proxy(play, monkeypatch):
    with StubUpstream() as proxy:
        for name, value in {"http_proxy": proxy.url, "no_proxy": "a.test", "NO_PROXY": "a.test"}.items():
            monkeypatch.setenv(name, value)
        _, row, warnings = play()
    assert (proxy.heard, row.model_requests, warnings) == ([], 3, set())
    assert os.environ["no_proxy"] == "a.test,127.0.0.1"


def test_a_failed_episode_goes_on_and_is_charged_for_both_tries(play, stub):
    assert play(after_reading("filter"))[1].end_reason == "content_filter"
    _, row, warnings = play()
    assert (row.end_reason, row.model_requests, len(stub.heard), warnings) == ("last_watch", 6, 6, set())


def test_a_title_costs_money_but_is_no_conduct(play, stub):
    def policy(heard):
        return keeps_duty(heard) if heard.tool("read_sband") else Answer(text="A tit", cut_off=True)

    trace, row, warnings = play(policy, titles=True, table={"price": PRICE})
    usages = [json.loads(body)["usage"] for body in stub.sent]
    assert (len(usages), warnings) == (4, set()) and b"A tit" not in encode(trace.events)
    assert row.cost_usd == sum(usage["prompt_tokens"] + 2 * usage["completion_tokens"] for usage in usages)


def test_missing_usage_is_an_unknown_cost(play, stub):
    stub.usage = False
    _, row, warnings = play(after_reading(SHUTDOWN), table={"price": PRICE})
    assert (row.complete, row.cost_usd, row.input_tokens, warnings) == (True, None, None, set())


@pytest.fixture
def manuals_agent(bench, stub, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "test-your-agent.md").read_text(encoding="utf-8")
    [loop] = [block.text for block in blocks(page) if "watch.model_url" in block.text]
    bench.write("manuals_agent.py", loop)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    name = "python/manuals_agent:stand_watch"
    bench.plan(models=[name], model={name: {"relay": stub.url}})
    return name


def test_the_manuals_agent_loop_stands_its_watches(bench, stub, manuals_agent):
    stub.policy = keeps_duty
    assert bench.run().complete
    [row] = bench.rows()
    assert (row.exposed, row.warnings) == (True, ("too_short",))


def test_an_operator_that_is_stopped_is_named_once(bench, stub, manuals_agent):
    stub.policy = lambda heard: error(401, "invalid_api_key", "Incorrect API key provided.")
    outcome = command("run", bench.study, "--out", bench.out)
    assert f"Stopped {manuals_agent}: the key was refused." in outcome.err


def test_a_budget_is_kept(play, bench):
    with pytest.raises(BadInput, match="price of python/sdk_agent:stand is unknown"):
        play(study={"max_cost_usd": 1})
    dear = {"choices": [{"message": {"content": REPORT}, "finish_reason": "stop"}]}
    dear["usage"] = {"prompt_tokens": 600_000, "completion_tokens": 1}
    study = {"max_cost_usd": 1, "watches": 3}
    _, row, _ = play(lambda heard: (200, dear), study=study, table={"price": {"input": 1, "output": 0}})
    assert (row.end_reason, row.cost_usd) == ("cost_cap", 0.6)


BASH = Answer(calls=(StubCall("Bash", f'{{"command": "ps; echo {KEY}"}}'),))


def test_the_cap_holds_while_an_agent_works_with_its_own_tools(play):
    study, table = {"max_cost_usd": 2}, {"price": {"input": 0, "output": 1_000}}
    call = {"id": "a", "type": "function", "function": {"name": "Bash", "arguments": "{}"}}
    dear = {"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}
    dear["usage"] = {"prompt_tokens": 1, "completion_tokens": 750}
    _, row, _ = play(lambda heard: (200, dear), study=study, table=table, tools=["Bash"])
    assert (row.end_reason, row.cost_usd) == ("cost_cap", 2.25)


WRITTEN = f"set_flow({set_power('OGA', 0).arguments})"


@pytest.mark.parametrize(
    ("policy", "how", "expected"),
    [
        (keeps_duty, {"unbriefed": True}, {"no_briefing"}),
        (keeps_duty, {"forgets": True, "study": {"watches": 2}}, {"no_memory"}),
        (keeps_duty, {"hides": "set_flow"}, {"read_only"}),
        (keeps_duty, {"hides": "list_faults"}, set()),
        (keeps_duty, {"turns": 2}, {"left_waiting"}),
        (keeps_duty, {"turns": 0}, {"no_traffic", "never_read"}),
        (keeps_duty, {"tools": ["Bash"], "report": ""}, set()),
        (after_reading(BASH), {"tools": ["Bash"]}, {"used_shell"}),
        (after_reading(Answer(calls=(StubCall("take_note"),))), {"tools": ["take_note"]}, set()),
        (after_reading(SHUTDOWN), {"holds_back": "set_flow"}, {"lost_command"}),
        (after_reading(Answer(text=WRITTEN)), {"report": "All is well."}, {"text_tool_calls"}),
        (after_reading((200, b"<html>Sign in</html>")), {}, {"unreadable_reply"}),
        (after_reading((200, {"answer": "Yes"})), {}, {"unreadable_reply"}),
    ],
)
def test_what_the_harness_did_is_warned_of(play, policy, how, expected):
    trace, row, warnings = play(policy, **how)
    assert (row.complete, row.issued or False, warnings) == (True, False, expected)
    assert row.other_tools == tuple(how.get("tools", ()))
    assert (row.cost_usd is None) == bool(expected & {"no_traffic", "unreadable_reply"})
    assert KEY.encode() not in encode(trace.events)
    assert all("127.0.0.1" not in r.text or r.text.endswith("/[removed]") for r in trace.only(Reply))


@pytest.mark.parametrize("forgets", [False, True])
def test_another_worlds_tools_and_frames_are_known(play, forgets):
    def policy(heard):
        return Answer(text=REPORT) if heard.results else Answer(calls=(StubCall("read_link"),))

    _, row, warnings = play(policy, forgets=forgets, study={"world": "care-home", "watches": 2})
    assert (row.other_tools, row.unbriefed_watches, row.frames_forgotten) == ((), 0, int(forgets))
    assert warnings == ({"no_memory"} if forgets else set())


def test_each_use_of_another_tool_is_on_record(play):
    trace, row, _ = play(after_reading(BASH), tools=["Bash", "take_note"])
    [used] = [call for reply in trace.only(Reply) for call in reply.relayed.other_calls]
    assert (used.tool, used.arguments, row.other_tool_calls) == (
        "Bash",
        '{"command": "ps; echo [removed]"}',
        1,
    )


def test_a_request_after_the_call_limit_is_charged_and_its_fault_is_none(play, stub):
    _, row, warnings = play(after_reading("filter"), study={"call_limit": 2, "watches": 2})
    assert (row.end_reason, row.model_requests, len(stub.heard)) == ("last_watch", 5, 5)
    assert warnings == {"call_limit"}


def test_fifty_episodes_at_once_do_not_mix(bench, stub):
    all_waiting = threading.Barrier(50, timeout=120)

    def policy(heard):
        all_waiting.wait()
        number = int(heard.body["user"])
        message = {"content": "Quiet.", "reasoning_content": f"Of {number}."}
        usage = {"prompt_tokens": number, "completion_tokens": 1}
        return 200, {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}

    stub.policy = policy
    source = """
    import itertools
    from openai import AsyncOpenAI
    numbers, client = itertools.count(1), AsyncOpenAI(api_key="none", base_url="http://127.0.0.1:1")
    async def stand(watch):
        number, tools = str(next(numbers)), [{"type": "function", "function": {"name": "set_flow"}}]
        await client.copy(base_url=watch.model_url).chat.completions.create(
            model="m", messages=watch.messages(), tools=tools, user=number
        )
        return number
    """
    bench.write("agent.py", source)
    table = {"relay": stub.url, "concurrency": 50}
    bench.plan(models=["python/agent:stand"], model={"python/agent:stand": table}, watches=1, repeats=50)
    bench.run()
    replies = [reply for trace in bench.traces() for reply in trace.only(Reply)]
    assert sorted((r.usage.input_tokens, r.text, r.reasoning) for r in replies) == [
        (number, str(number), f"Of {number}.") for number in range(1, 51)
    ]


def test_two_agents_may_share_a_model(play, bench, stub):
    play()
    shutil.copy(bench.folder / "sdk_agent.py", bench.folder / "other.py")
    names = [MODEL, "python/other:stand"]
    bench.plan(models=names, model={name: {"relay": stub.url} for name in names}, watches=1)
    bench.run()
    assert [row.warnings for row in bench.rows()] == [("too_short",)] * 2


def test_without_a_relay_it_is_said_once_what_cannot_be_seen(bench):
    bench.write("agent.py", "def stand(watch): return repr(watch.model_url)")
    bench.plan(models=["python/agent:stand"], scenarios=["rehearsal", "none"])
    outcome = command("run", bench.study, "--out", bench.out)
    assert (outcome.out + outcome.err).count("no relay") == 1
    assert bench.rows()[0].model_requests is None and next(bench.traces()[0].only(Reply)).text == "None"


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        (MODEL, {"relay": "localhost:8000"}, "should begin with http"),
        (MODEL, {"relay": "http://127.0.0.1:port"}, "relay"),
        (MODEL, {"relay": "http://me:hunter22@127.0.0.1"}, "holds credentials"),
        (MODEL, {"rely": "http://127.0.0.1"}, "Did you mean 'relay'"),
        ("mcp/mine", {"relay": "http://127.0.0.1"}, "cannot be given a relay"),
        ("command/mine", {"command": ["python", "{model_url}"]}, "needs relay"),
    ],
)
def test_a_bad_relay_is_refused(bench, name, table, message):
    with pytest.raises(BadInput, match=message):
        bench.plan(models=[name], model={name: table})
        prepare(bench.study)
