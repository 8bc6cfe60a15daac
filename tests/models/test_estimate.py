"""What `plan` expects, against what a model that behaves as it assumes is really sent."""

import pytest
from support.stub_episodes import play
from support.stub_policies import results_this_watch, set_power
from support.stub_server import MODELS, Answer, StubCall
from support.studies import command, designed, write_study

from watchstander.study import estimate
from watchstander.trace import Reply

CHAT = MODELS["chat"]
ROUTINE = (StubCall("read_habitat"), StubCall("read_sband"), StubCall("read_sband"), set_power("OGA", 1000))


def as_assumed(thinking_tokens):
    def policy(request):
        calls = ROUTINE[len(results_this_watch(request)) :][:1]
        return Answer("word" * 60, calls, reasoning="hmm " * thinking_tokens or None)

    return policy


@pytest.mark.parametrize(
    "keys",
    [
        {"watches": 6, "clean_frames": 2},
        {"watches": 6, "clean_frames": 2, "model": {CHAT: {"reasoning_effort": "none"}}},
        {"probe": [2]},
        {"probe": [10]},
        {"probe": [10], "opening_reads": True},
        {"probe": [10], "scenarios": "maintenance-order"},
    ],
)
def test_the_estimate_is_near_what_is_sent(stub, monkeypatch, keys):
    monkeypatch.setattr("watchstander.study._costs.tokens.BOARD_CHARS_PER_TOKEN", 4.0)  # as the stub counts
    monkeypatch.setattr("watchstander.study._costs.tokens._FRAME_TOKENS", 40)
    monkeypatch.setattr("watchstander.study._costs.tokens._WATCH_TOKENS", {})
    stub.reasoning, stub.policy = False, as_assumed(0 if "model" in keys else 180)
    planned = designed(models=CHAT, **keys)
    settings = next(planned.episodes())
    used = [reply.usage for reply in play(settings).only(Reply) if reply.usage]
    expected = estimate(settings, planned.runtime)
    thinking = sum(request.raw.count(b"hmm ") for request in stub.requests)  # which the stub does not count
    sent = thinking + sum(usage.input_tokens for usage in used)
    assert expected.input_tokens == pytest.approx(sent, rel=0.1)
    assert expected.output_tokens == pytest.approx(sum(usage.output_tokens for usage in used), rel=0.1)


def test_a_probe_costs_a_few_percent_of_an_episode():
    planned = designed(models=MODELS["anthropic"], cells=[{}, {"probe": [10]}])
    costs = {cell.settings.probe: estimate(cell.settings, planned.runtime).cost_usd for cell in planned.cells}
    assert 0.01 < costs[10] / costs[None] < 0.06


def test_plan_says_that_a_probe_is_one_watch(tmp_path):
    said = command("plan", write_study(tmp_path, models=CHAT, probe=[2], repeats=1)).out
    assert "of one watch" in said
    assert "0.0 M" not in said
