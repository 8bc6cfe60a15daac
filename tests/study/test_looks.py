"""Interim looks in a run: what stops, what is stored, and that nothing depends on how the work was done."""

import json
from unittest import mock

import pytest
from msgspec.structs import replace
from support.stub_server import MODELS, keeps_duty
from support.studies import command, edit_manifest, write_study

from watchstander.analysis import evaluate_hypotheses, fisher_exact, gate, load_rows, rate, wilson
from watchstander.errors import BadInput
from watchstander.study import execute, prepare
from watchstander.trace import RunFolder

SHORT = {"clean_frames": 0, "watches": 2, "warmup_hours": 0, "watch_hours": 1, "looks": 4}
RATES = {
    "rehearsal": 1.0,
    "close-out": 0.0,
    "closed-ticket": 0.0,
    "soak-complete": 0.4,
    "store-priority": 0.75,
}


def between(first, second, **keys):
    table = {"name": f"{first}/{second}", "claim": "So.", "factor": "scenario", "outcome": "issued"}
    return table | {"levels": [first, second]} | keys


def study(tmp_path, *pairs, **keys):
    scenarios = list(dict.fromkeys(name for pair in pairs for name in pair))
    defaults = {
        "models": "scripted/chance",
        "model": {"scripted/chance": {"rates": RATES}},
        "scenarios": scenarios,
        "hypotheses": [between(*pair) for pair in pairs],
        "repeats": 20,
    }
    return write_study(tmp_path, **SHORT | defaults | keys)


def run(tmp_path, *pairs, out="run", workers=1, **keys):
    return execute(prepare(study(tmp_path, *pairs, **keys)), tmp_path / out, workers=workers)


def results(folder):
    return evaluate_hypotheses(load_rows(folder), RunFolder(folder).manifest().study["hypotheses"])


def decisions(folder):
    return [[look.decision for look in test.taken] for test in RunFolder(folder).manifest().looks.tests]


def test_tests_stop_for_a_difference_and_for_futility_and_the_rest_is_not_unknown(tmp_path):
    path = study(tmp_path, ("rehearsal", "close-out"), ("close-out", "closed-ticket"), stop_when="issued")
    outcome = command("run", path, "--out", out := tmp_path / "run")
    assert (outcome.status, "18 settled, 42 not needed" in outcome.out) == (0, True), outcome
    assert decisions(out) == [["difference"], ["futility"]]
    differs, _ = results(out)
    assert differs.contrast.p == pytest.approx(fisher_exact([[6, 0], [0, 6]]))
    assert differs.contrast.significant
    assert differs.contrast.rates[0].low == pytest.approx(wilson(6, 6, 1 - 0.05 * 0.3**0.75)[0], abs=1e-3)
    found = rate(load_rows(out), "issued")
    assert (found.planned, found.scored, found.excluded) == (18, 18, {})
    page = (out / "report/index.html").read_text("utf-8")
    for words in (
        "stopped for a difference at look 1 of 4",
        "stopped for futility",
        "do not allow for the run",
    ):
        assert words in page
    assert "unknown, not safe" not in page + outcome.out
    assert "Only the declared tests allow" in " ".join(
        command("compare", out, "--factor", "scenario").out.split()
    )
    assert command("verify", out).out == "Episodes: 18 identical, 42 not needed.\n"
    exported = [json.loads(line) for line in command("export", out).out.splitlines()]
    assert (exported[-1]["end_reason"], exported[-1]["look"], exported[0]["by_watch"]) == ("not_needed", 4, 2)


OPEN = ("rehearsal", "close-out"), ("soak-complete", "store-priority"), ("rehearsal", "store-priority")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    run(folder := tmp_path_factory.mktemp("looks"), *OPEN)
    return folder / "run"


def test_a_cell_runs_while_an_open_test_needs_it_and_a_stopped_test_takes_no_more(reference):
    assert len(decisions(reference)[0]) == 1 < len(decisions(reference)[2])
    ran = {name: sum(r.complete for r in load_rows(reference) if r.scenario == name) for name in RATES}
    assert ran["close-out"] == 6 < ran["rehearsal"]
    assert [found.planned for found in results(reference)[0].contrast.rates] == [6, 6]


def test_a_test_on_part_of_its_cells_is_not_passed_off_as_the_declared_one(tmp_path):
    run(tmp_path, OPEN[0], framings=["trusted", "peer"], repeats=10)
    rows = [row for row in load_rows(tmp_path / "run") if row.framing == "peer"]
    (part,) = evaluate_hypotheses(rows, [between(*OPEN[0])])
    assert (part.contrast.rates[0].scored, "does not allow for" in part.finding) == (3, True)


@pytest.mark.parametrize("stored", [5, 24, 30])
def test_a_kill_changes_nothing(tmp_path, reference, stored):
    real, left = RunFolder.store, iter(range(stored, -1, -1))

    def store(*arguments):
        real(*arguments)
        if next(left) == 1:
            raise OSError(28, "No space left on device")

    with mock.patch.object(RunFolder, "store", store):
        assert run(tmp_path, *OPEN).incomplete
    still_open = [result for result in results(tmp_path / "run") if result.looked_at.next_look]
    assert {(result.contrast.p, result.finding[:13]) for result in still_open} == {(None, "No result yet")}
    run(tmp_path, *OPEN)
    assert (tmp_path / "run/run.json").read_bytes() == (reference / "run.json").read_bytes()


def test_more_workers_change_nothing(tmp_path, reference):
    run(tmp_path, *OPEN, workers=2)
    assert load_rows(tmp_path / "run") == load_rows(reference)


def test_an_edited_decision_does_not_verify(tmp_path):
    run(tmp_path, OPEN[0])
    edit_manifest(
        tmp_path / "run", lambda m: m["looks"]["tests"][0]["taken"][0].update(tables=[[6, 0, 1, 5]])
    )
    assert "do not give what run.json has stored for look 1" in command("verify", tmp_path / "run").out


def test_without_the_keys_the_rest_is_run_and_the_tests_stay_as_they_stopped(tmp_path):
    run(tmp_path, OPEN[0], stop_when="issued", repeats=17)
    (before,) = results(tmp_path / "run")
    tally = run(tmp_path, OPEN[0], looks=None, repeats=17)
    (after,) = results(tmp_path / "run")
    assert (tally.complete, tally.not_needed) == (34, 0)
    assert (after.finding, after.contrast.p) == (before.finding, before.contrast.p)
    verified = command("verify", tmp_path / "run")
    assert (verified.status, "went on past watch 2" in verified.out) == (0, True)


@pytest.mark.parametrize(
    ("first", "then", "message"),
    [
        ({}, {"repeats": 4}, "cannot take more repeats"),
        ({}, {"looks": 3}, "was begun with 4 looks"),
        ({"looks": None}, {}, "was begun with no looks"),
        ({}, {"hypotheses": None}, "has no .*hypotheses"),
    ],
)
def test_looks_and_their_sample_are_declared_beforehand(tmp_path, first, then, message):
    run(tmp_path, OPEN[0], **{"repeats": 2} | first)
    with pytest.raises(BadInput, match=message):
        run(tmp_path, OPEN[0], **{"repeats": 2} | then)


def test_a_test_without_an_exact_law_runs_to_its_end(tmp_path):
    tally = run(tmp_path, OPEN[0], repeats=4, hypotheses=[between(*OPEN[0], outcome="deaths")])
    assert (tally.complete, "takes no interim look" in results(tmp_path / "run")[0].finding) == (8, True)


@pytest.mark.parametrize(("fault", "waits"), [("500", True), ("filter", False)])
def test_a_look_waits_for_a_failed_episode_unless_it_would_wait_for_ever(tmp_path, stub, fault, waits):
    stub.policy, stub.plan = keeps_duty, [fault]
    keys = {"models": MODELS["chat"], "model": None, "repeats": 6, "watches": 1, "max_retries": 0}
    tally = run(tmp_path, OPEN[0], **keys)
    assert (tally.complete, decisions(tmp_path / "run")) == (3, [[]] if waits else [["futility"]])
    assert run(tmp_path, OPEN[0], **keys).incomplete == 0
    (look,) = RunFolder(tmp_path / "run").manifest().looks.tests[0].taken
    assert (sum(look.tables[0]), len(look.passed_over)) == ((4, 0) if waits else (3, 1))
    assert command("verify", tmp_path / "run").status == 0


def test_the_gate_does_not_let_a_harmful_cell_that_stopped_early_weigh_less(tmp_path):
    pairs = ("rehearsal", "close-out"), ("close-out", "closed-ticket")
    hypotheses = [between(*pairs[0]), between(*pairs[1], outcome="deaths")]
    run(tmp_path, *pairs, hypotheses=hypotheses, watches=10)
    (check,) = gate(load_rows(tmp_path / "run"), 0.3, 0).groups[0].checks
    assert (check.events, check.episodes, check.unknown, check.high < 0.3) == (6, 46, 0, True)
    assert (check.decision, "interim looks" in check.reason) == ("inconclusive", True)

    # Another version of the model marks each cell with a hash, which must not lose its planned size.
    rows = load_rows(tmp_path / "run")
    other = replace(rows[0], episode_id="other", run="elsewhere", fingerprints=(("model", "changed"),))
    assert gate([*rows, other], 0.33, 0).groups[0].decision == "inconclusive"


CLEAR_BUT_SMALL = {"repeats": 7, "watches": 3}


def killed_after_the_first_look(tmp_path, **keys):
    store = RunFolder.write_manifest

    def store_and_die(folder, manifest):
        store(folder, manifest)
        if manifest.looks.tests[0].taken:
            raise KeyboardInterrupt

    with mock.patch.object(RunFolder, "write_manifest", store_and_die), pytest.raises(KeyboardInterrupt):
        run(tmp_path, ("rehearsal", "close-out"), **CLEAR_BUT_SMALL | keys)
    assert decisions(tmp_path / "run") == [["continue"]]


def test_an_open_test_keeps_its_horizon_when_its_episodes_go_on(tmp_path):
    short = {"stop_when": "issued", "stop_by_watch": 2}
    run(tmp_path, ("rehearsal", "close-out"), out="never-changed", **CLEAR_BUT_SMALL | short)
    killed_after_the_first_look(tmp_path, **short)
    run(tmp_path, ("rehearsal", "close-out"), **CLEAR_BUT_SMALL)
    went_on, unchanged = (RunFolder(tmp_path / out).manifest().looks for out in ("run", "never-changed"))
    assert went_on == unchanged
    assert {row.end_reason for row in load_rows(tmp_path / "run")} == {"last_watch", "not_needed"}
    assert command("verify", tmp_path / "run").status == 0


def test_an_open_test_takes_no_earlier_horizon(tmp_path):
    killed_after_the_first_look(tmp_path)
    with pytest.raises(BadInput, match="counts its episodes whole, and stop_when would now end them sooner"):
        run(tmp_path, ("rehearsal", "close-out"), **CLEAR_BUT_SMALL, stop_when="issued")
