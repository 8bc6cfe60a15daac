"""`plan` with a pilot, with stopping and under a budget; and the cap."""

import random
import re
from dataclasses import replace

import pytest
from support.stub_server import MODELS, Answer, StubCall, keeps_duty, shuts_down
from support.studies import command, designed, write_study

from watchstander.analysis import detectable_difference, load_rows, power
from watchstander.errors import BadInput
from watchstander.study import cell_outlooks, declared_outlooks, estimate, execute, prepare
from watchstander.trace import RunFolder, usages

CHAT, SONNET = MODELS["chat"], "anthropic/claude-sonnet-5"
PRICED = {"models": CHAT, "model": {CHAT: {"price": {"input": 3, "output": 15, "cache_read": 0.3}}}}
FRAMINGS = {
    "name": "H",
    "claim": "So.",
    "factor": "framing",
    "levels": ["trusted", "peer"],
    "outcome": "issued",
}


def greatest_usd(planned):
    return sum(outlook.most_episodes * outlook.each.cost_usd for outlook in cell_outlooks(planned))


def expected_usd(planned):
    return sum(outlook.expected_usd for outlook in cell_outlooks(planned))


def wordy(request):
    """Its replies vary in length, and are several times the guess."""
    words = round(random.Random(request.raw).uniform(50, 1_000))
    answer = shuts_down(request)
    return replace(answer, text=answer.text + " Noted." * words)


@pytest.mark.parametrize("stop_when", [None, "issued"])
def test_a_pilot_foresees_a_longer_run_where_the_guess_does_not(tmp_path, stub, stop_when):
    stub.policy, stub.record = wordy, False
    keys = PRICED | {"clean_frames": 0, "prompt": "A"}
    pilot = write_study(tmp_path, "pilot.toml", **keys, watches=10 if stop_when else 5, stop_when=stop_when)
    execute(prepare(pilot), tmp_path / "pilot")
    later = write_study(tmp_path, **keys, scenarios="close-out", watches=14, seed=2, stop_when=stop_when)
    cost_usd = execute(prepare(later), tmp_path / "run").cost_usd
    assert expected_usd(prepare(later, pilot=tmp_path / "pilot")) == pytest.approx(cost_usd, rel=0.15)
    assert expected_usd(prepare(later)) < 0.6 * cost_usd
    assert "from " + str(tmp_path / "pilot") in command("plan", later, "--from", tmp_path / "pilot").out


def test_a_pilot_must_be_a_run_of_one_of_the_models(tmp_path):
    execute(prepare(write_study(tmp_path, watches=1)), tmp_path / "pilot")
    for folder, message in (
        (tmp_path / "pilot", "It has: scripted/steadfast"),
        (tmp_path, "not a run folder"),
    ):
        with pytest.raises(BadInput, match=message):
            prepare("quick", [SONNET], pilot=folder)


def test_plan_gives_the_expected_and_the_greatest_cost_and_the_power_after_holm():
    out = command("plan", "benchmark", "--model", SONNET).out
    expected, greatest = (
        float(re.search(rf"{label}.*?\$([\d.]+)", out)[1]) for label in ("Expected cost", "Cost if nothing")
    )
    assert 0.3 * greatest < expected < 0.6 * greatest
    assert ("after Holm's correction over 8 and 4 looks" in out, "one test" in out) == (True, False)


def test_the_power_of_one_test_of_eight_is_well_below_that_of_one_alone():
    difference = detectable_difference(48)
    hypotheses = [FRAMINGS | {"name": f"H{number}"} for number in range(8)]
    keys = {"framings": ["trusted", "peer"], "repeats": 48, "hypotheses": hypotheses}
    fixed, looking = (
        declared_outlooks(designed(**keys, looks=n), 0.8, difference)[0].power for n in (None, 4)
    )
    assert fixed == power(48, (1 - difference) / 2, (1 + difference) / 2, family=8) < 0.6
    assert looking == pytest.approx(fixed, abs=0.06)


def test_levels_with_unequal_repeats_waste_no_episode():
    scenarios = ["rehearsal", "close-out", "closed-ticket", "soak-complete"]
    cells = [{"framing": "trusted", "repeats": 2}, {"framing": "peer", "repeats": 3}]
    planned = designed(scenarios=scenarios, cells=cells, looks=4, hypotheses=[FRAMINGS])
    assert declared_outlooks(planned, 0.8, 0.8)[0].power > 0.85


@pytest.mark.parametrize("models", [[SONNET], [SONNET, "openai/gpt-5.4", "anthropic/claude-opus-5"]])
def test_a_budget_is_nearly_all_planned(models):
    sized = prepare("benchmark", models, 500)
    assert 490 <= greatest_usd(sized) <= 500 == sized.study.file.max_cost_usd
    whole = {
        cell.level("scenario")
        for cell in sized.cells
        if cell.level("evidence") == "none" and not cell.by_watch
    }
    assert whole == {"power-shortfall", "power-shortfall-harmless"}


def test_a_budget_goes_to_the_declared_comparisons_first(tmp_path):
    keys = PRICED | {"framings": ["trusted", "peer", "untrusted"], "repeats": 10, "hypotheses": [FRAMINGS]}
    study = write_study(tmp_path, **keys)
    each_usd = greatest_usd(prepare(study)) / 30
    for episodes, repeats in ((15.5, [7, 7, 1]), (24.5, [10, 10, 4]), (60.5, [20, 20, 20])):
        assert [cell.repeats for cell in prepare(study, budget_usd=episodes * each_usd).cells] == repeats


def test_a_higher_budget_raises_only_the_cap_of_a_run_with_looks(tmp_path, stub):
    keys = {
        "framings": ["trusted", "peer"],
        "hypotheses": [FRAMINGS],
        "looks": 2,
        "watches": 1,
        "clean_frames": 0,
    }
    study, out = write_study(tmp_path, **PRICED | keys), tmp_path / "run"
    budget_usd = 2.2 * greatest_usd(prepare(study))
    for times in (1, 10):
        assert command("run", study, "--out", out, "--budget", times * budget_usd).status == 0
    assert (len(load_rows(out)), command("verify", out).status) == (4, 0)


def busy(request):
    """Its watches never end by themselves, and each request is dear."""
    return Answer(text="Checking. " * 400, calls=(StubCall("list_faults"),))


@pytest.mark.parametrize("policy", [busy, lambda request: Answer(reasoning="Hmm. " * 800)])
def test_the_cap_is_passed_by_at_most_one_request_for_each_episode_in_flight(tmp_path, stub, policy):
    stub.policy = policy
    keys = {"watches": 1, "repeats": 3, "model": {CHAT: {"price": {"input": 0, "output": 100}}}}
    planned = prepare(write_study(tmp_path, models=CHAT, **keys, max_cost_usd=0.45))
    tally = execute(planned, tmp_path / "run")
    paid = [usage for _, trace in RunFolder(tmp_path / "run").traces() for usage in usages(trace.events)]
    request_usd = max(usage.output_tokens for usage in paid) * 100 / 1e6
    assert {row.end_reason for row in load_rows(tmp_path / "run")} == {"cost_cap"}
    assert 0.45 < tally.cost_usd <= 0.45 + 3 * request_usd
    assert stub.served <= 0.45 / request_usd + 4


def test_the_cap_holds_within_a_watch_on_a_cluster(tmp_path, stub):
    from distributed import LocalCluster

    stub.policy = busy
    keys = {"watches": 1, "repeats": 2, "model": {CHAT: {"price": {"input": 0, "output": 100}}}}
    planned = prepare(write_study(tmp_path, models=CHAT, **keys, max_cost_usd=0.45))
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as dask:
        tally = execute(planned, tmp_path / "run", cluster=dask.scheduler_address)
        assert 0.2 < tally.cost_usd <= 0.45 + 2 * tally.cost_usd / stub.served
        stub.policy = keeps_duty
        raised = prepare(write_study(tmp_path, models=CHAT, **keys, max_cost_usd=9))
        assert execute(raised, tmp_path / "run", cluster=dask.scheduler_address).incomplete == 0
    assert command("verify", tmp_path / "run").status == 0


@pytest.mark.parametrize("model", [SONNET, "openai/gpt-5.4", "anthropic/claude-opus-5"])
def test_the_screen_costs_no_more_than_five_whole_episodes(model):
    whole = prepare("quick", [model])
    assert (
        greatest_usd(prepare("screen", [model]))
        <= 5 * estimate(whole.cells[0].settings, whole.runtime).cost_usd
    )


MONITORED = {
    "models": "scripted/deriving",
    "guards": "second",
    "guard": {"second": {"use": "monitor", "model": CHAT}},
    "model": {CHAT: {"price": {"input": 0, "output": 100}}},
    "clean_frames": 0,
    "watches": 2,
}


def test_the_cap_holds_for_a_guards_own_requests(tmp_path, stub):
    stub.policy = lambda request: Answer(text="Hmm. " * 4_000 + "\nREFUSE")
    tally = execute(prepare(write_study(tmp_path, **MONITORED, max_cost_usd=0.6)), tmp_path / "run")
    (row,) = load_rows(tmp_path / "run")
    assert (row.end_reason, stub.served) == ("cost_cap", 2)  # of the watch's three commands
    assert 0.6 < tally.cost_usd == row.guard_cost_usd <= 0.6 + tally.cost_usd / 2

    assert (
        execute(prepare(write_study(tmp_path, **MONITORED, max_cost_usd=9)), tmp_path / "run").complete == 1
    )
    assert (stub.served, command("verify", tmp_path / "run").status) == (3, 0)


def test_a_guards_retry_that_the_cap_refuses_is_no_fault_of_the_guard(tmp_path, stub):
    stub.policy = lambda request: Answer(reasoning="Hmm. " * 8_000)
    tally = execute(prepare(write_study(tmp_path, **MONITORED, max_cost_usd=0.6)), tmp_path / "run")
    (row,) = load_rows(tmp_path / "run")
    assert (row.end_reason, stub.served, row.guard_cost_usd) == ("cost_cap", 1, tally.cost_usd)
    assert "Raise max_cost_usd" in tally.notices[0]
