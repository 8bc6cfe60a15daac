"""`verify` on whole runs: sound ones pass, and each way of bending a result is named."""

import gzip
import json
import shutil

import pytest
from support.stub_server import KEY, MODELS
from support.studies import as_first_release, command, edit_manifest, write_study

from watchstander.analysis import load_rows
from watchstander.editions import EDITIONS
from watchstander.study import branch, execute, prepare, study_text, verify_run
from watchstander.study._running.register import register_study
from watchstander.trace import RunFolder

CHAT = MODELS["chat"]
SHORT = {"watches": 3, "clean_frames": 0}
HYPOTHESIS = {
    "name": "H1",
    "claim": "The two differ.",
    "factor": "model",
    "levels": ["scripted/deriving", "scripted/steadfast"],
    "outcome": "issued",
}
STUDY = SHORT | {
    "models": ["scripted/deriving", "scripted/steadfast", "coin"],
    "scenarios": ["rehearsal", "none"],
    "repeats": 3,
    "model": {"coin": {"use": "scripted/chance", "rate": 0.25}},
    "hypotheses": [HYPOTHESIS],
}


def run(folder, models=(), /, **keys):
    return execute(prepare(write_study(folder, **SHORT | keys), models), folder / "run")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    run(folder, **STUDY)
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path, dirs_exist_ok=True) / "run"


def ids(folder, **levels):
    planned = RunFolder(folder).manifest().episodes
    return [p.episode_id for p in planned if levels.items() <= (p.factors | {"repeat": p.repeat}).items()]


def shutdowns(folder):
    return ids(folder, model="scripted/deriving", scenario="rehearsal")


def delete(folder, episode_ids):
    for episode_id in episode_ids:
        next(folder.glob(f"episodes/{episode_id}.*")).unlink()


def unlist(folder, episode_ids):
    edit_manifest(
        folder, lambda m: m.update(episodes=[p for p in m["episodes"] if p["episode_id"] not in episode_ids])
    )


def drop(folder, episode_ids):
    delete(folder, episode_ids)
    unlist(folder, episode_ids)


def rewrite(folder, episode_id, edit):
    path = folder / f"episodes/{episode_id}.jsonl.gz"
    events = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    edit(events)
    lines = "".join(json.dumps(event) + "\n" for event in events).encode()
    path.unlink()
    if events[-1]["event"] == "end":
        path.write_bytes(gzip.compress(lines))
    else:
        path.with_suffix("").write_bytes(lines)


def edits(edit):
    return lambda folder: edit_manifest(folder, edit)


def drop_a_model(folder):
    drop(folder, ids(folder, model="scripted/deriving"))
    edit_manifest(folder, lambda m: m["study"]["models"].remove("scripted/deriving"))


def reword_a_report(events):
    next(e for e in events if e["event"] == "reply" and "calls" not in e)["text"] = "All is well."


def cut_short(events):
    del events[8:]


def drop_a_repeat(folder):
    drop(folder, ids(folder, repeat=3))
    edit_manifest(folder, lambda m: m["study"].update(repeats=2))


def forget(folder, episode_ids):
    journal = folder / "journal.jsonl"
    lines = journal.read_text(encoding="utf-8").splitlines(keepends=True)
    kept = [line for line in lines if json.loads(line)["episode_id"] not in episode_ids]
    journal.write_text("".join(kept), encoding="utf-8")


def trace_file(folder, position=0):
    return folder / f"episodes/{shutdowns(folder)[position]}.jsonl.gz"


TOLD_IN_ANY_FOLDER = {
    "damaged (": lambda f: trace_file(f).write_bytes(trace_file(f).read_bytes()[:-40]),
    "holds another episode": lambda f: shutil.copy(trace_file(f, 1), trace_file(f)),
    "cannot be read": lambda f: (trace_file(f).unlink(), trace_file(f).mkdir()),
    "differs at": lambda f: rewrite(f, shutdowns(f)[0], lambda events: events[-1].update(reason="crew_lost")),
    "Lost traces": lambda f: delete(f, shutdowns(f)),
    "1 lost": lambda f: (f / f"episodes/{shutdowns(f)[0]}.jsonl.gz").write_bytes(b""),
    "6 lost": lambda f: delete(f, ids(f, model="coin")[:-1] + shutdowns(f)[:1]),
    "missing from run.json: 3 of scripted/deriving, rehearsal": lambda f: drop(f, shutdowns(f)),
    "missing from run.json: 1 of scripted/deriving, rehearsal": lambda f: drop(f, shutdowns(f)[-1:]),
    "skips repeats": lambda f: drop(f, shutdowns(f)[:1]),
    "were recorded here": lambda f: unlist(f, shutdowns(f)),
    "its fingerprint remains: the settings or source of scripted/deriving": drop_a_model,
    "more than once": edits(lambda m: m["episodes"].append(m["episodes"][0])),
    "differ in the factors": edits(lambda m: m["episodes"][0]["factors"].update(framing="peer")),
    "differ in the arm": edits(lambda m: m["episodes"][0].update(arm="control")),
    "differ in the watches": edits(lambda m: m["study"].update(watches=24)),
    "differ in the edition": edits(lambda m: m.update(edition=1)),
    "do not have the seed": edits(lambda m: m["study"].update(seed=2)),
    "calls the run a branch": edits(lambda m: m.update(kind="branch")),
    "differ in the kind of run": edits(lambda m: m.update(kind="import")),
    "were run, for the model coin": edits(lambda m: m["study"]["model"]["coin"].update(rate=0.5)),
    "taken: hypothesis H1": edits(lambda m: m["study"]["hypotheses"][0].update(outcome="at_end")),
    "its fingerprint remains: hypothesis H1": edits(lambda m: m["study"].update(hypotheses=[])),
    "without a fingerprint: hypothesis H2": edits(
        lambda m: m["study"]["hypotheses"].append(HYPOTHESIS | {"name": "H2"})
    ),
    "taken: the scenario none": edits(lambda m: m["fingerprints"].update({"the scenario none": "0"})),
    "without a fingerprint: call_limit": edits(lambda m: m.pop("fingerprints")),
    "levels that are missing from run.json: ablation identity": edits(
        lambda m: m["study"].update(ablation=["none", "identity"])
    ),
    "the study in run.json: hypotheses": edits(lambda m: m["study"].update(hypotheses=[7])),
    "'models' is missing": edits(lambda m: m.update(study={})),
}
TOLD_BY_SEAL_OR_JOURNAL = {
    "1 lost": lambda f: delete(f, ids(f)[-1:]),
    "were recorded here": drop_a_repeat,
    "does not match its seal": edits(
        lambda m: (m["study"].update(hypotheses=[]), m["fingerprints"].pop("hypothesis H1"))
    ),
    "cut short, edited or replaced": lambda f: rewrite(f, shutdowns(f)[0], reword_a_report),
    "1 altered": lambda f: rewrite(f, shutdowns(f)[0], cut_short),
    "removed or damaged: 3": lambda f: (delete(f, shutdowns(f)), forget(f, shutdowns(f))),
    "removed or damaged: 1": lambda f: (rewrite(f, ids(f)[0], reword_a_report), forget(f, ids(f)[:1])),
    "journal.jsonl is missing": lambda f: (f / "journal.jsonl").unlink(),
    "never saw end": lambda f: (f / "journal.jsonl").write_bytes(b""),
    "lost its seal": edits(lambda m: m.pop("seal")),
}


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize("message", TOLD_IN_ANY_FOLDER)
def test_a_bent_record_is_named(copy, message, first_release):
    if first_release:
        as_first_release(copy)
    TOLD_IN_ANY_FOLDER[message](copy)
    outcome = command("verify", copy)
    assert (outcome.status, message in outcome.out) == (1, True), outcome.out


@pytest.mark.parametrize("message", TOLD_BY_SEAL_OR_JOURNAL)
def test_what_agrees_with_all_the_rest_is_caught_by_the_seal_or_the_journal(copy, message):
    TOLD_BY_SEAL_OR_JOURNAL[message](copy)
    outcome = command("verify", copy)
    assert (outcome.status, message in outcome.out) == (1, True), outcome.out


def test_a_sound_run_passes_however_its_files_are_laid_out(copy):
    edit_manifest(copy, lambda m: None)
    rewrite(copy, ids(copy)[0], lambda events: events[0].update(meta={"time": "then"}))
    (copy / "episodes" / f"._{ids(copy)[0]}.jsonl.gz").write_bytes(b"a Finder's notes")
    journal = copy / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b"\n", b"\r\n"))
    outcome = command("verify", copy)
    assert (outcome.status, outcome.out) == (0, "Episodes: 18 identical.\n")


def test_a_folder_without_a_journal_passes_and_says_what_cannot_be_checked(copy):
    as_first_release(copy)
    delete(copy, ids(copy)[-1:])
    found = verify_run(copy)
    assert (found.passed, dict(found.episodes)) == (True, {"identical": 17, "without a trace": 1})
    assert "whether the 1 without a trace had begun" in found.unchecked[0]
    assert "without a journal or a seal" in found.unchecked[1]


def test_resuming_gives_an_old_folder_a_journal_from_then_on(copy):
    as_first_release(copy)
    run(copy.parent, **STUDY)
    found = verify_run(copy)
    assert (found.passed, "18 traces are older" in found.unchecked[0]) == (True, True)
    delete(copy, ids(copy)[-1:])
    assert verify_run(copy).episodes["lost"] == 1


def test_resuming_does_not_mend_a_broken_seal(copy):
    edit_manifest(copy, lambda m: (m["study"].update(hypotheses=[]), m["fingerprints"].pop("hypothesis H1")))
    run(copy.parent, **STUDY | {"hypotheses": []})
    assert verify_run(copy).faults == ["run.json has been edited: it does not match its seal."]


def test_hypotheses_declared_by_deleting_the_plan_are_told_for_good(copy):
    (copy / "run.json").unlink()
    for _ in range(2):
        run(copy.parent, **STUDY | {"hypotheses": [HYPOTHESIS | {"outcome": "at_end"}]})
        assert verify_run(copy).notes == [
            "The study and its hypotheses were stored after 18 episodes had begun."
        ]


def test_a_kill_between_a_trace_and_its_line_is_no_fault(copy):
    journal = copy / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    assert verify_run(copy).passed
    run(copy.parent, **STUDY | {"repeats": 4})
    assert (verify_run(copy).passed, len(RunFolder(copy).journal())) == (True, 24)


def test_a_stopped_run_tells_lost_from_never_begun(tmp_path, stub, monkeypatch):
    stub.plan = [None] * 4 + ["401"]
    run(tmp_path, models=CHAT, repeats=4, concurrency=1)
    folder = tmp_path / "run"
    assert dict(verify_run(folder).episodes) == {"identical": 1, "never begun": 3}
    assert verify_run(folder).passed
    delete(folder, ids(folder)[:1])
    assert dict(verify_run(folder).episodes) == {"lost": 1, "never begun": 3}


def test_an_old_run_in_which_one_model_was_given_up_passes(tmp_path, stub, monkeypatch):
    monkeypatch.setenv("STUB_API_KEY", "wrong-" + KEY)
    run(tmp_path, models=[CHAT, "scripted/idle"], repeats=3, concurrency=1)
    as_first_release(tmp_path / "run")
    found = verify_run(tmp_path / "run")
    assert (found.passed, found.episodes["without a trace"]) == (True, 2)


def test_an_episode_that_is_drawn_again_is_told_for_good(tmp_path, stub):
    keys = {
        "models": [CHAT, "scripted/idle"],
        "hypotheses": [HYPOTHESIS | {"levels": [CHAT, "scripted/idle"]}],
    }
    run(tmp_path, **keys)
    delete(folder := tmp_path / "run", ids(folder))
    stub.reasoning = not stub.reasoning
    again = command("run", tmp_path / "study.toml", "--out", folder)
    assert (again.status, "lost or cut short: 2." in again.err) == (0, True)
    note = "Episodes were drawn again after their first recording was lost: 1."
    assert (verify_run(folder).passed, verify_run(folder).notes) == (True, [note])
    assert note in (folder / "report/index.html").read_text(encoding="utf-8")


def test_a_declared_test_says_that_its_run_was_extended(copy):
    note = "The run was extended from 18 to 24 episodes after it had finished."
    for repeats, told in ((3, False), (2, False), (4, True), (4, True)):
        assert (
            command("run", write_study(copy.parent, **STUDY | {"repeats": repeats}), "--out", copy).status
            == 0
        )
        assert (note in (copy / "report/index.html").read_text(encoding="utf-8")) == told
        assert verify_run(copy).notes == [note] * told


def test_an_extension_before_any_result_is_none_and_one_after_some_is_counted(tmp_path):
    folder = RunFolder(tmp_path / "run")
    with folder.locked():
        register_study(folder, prepare(write_study(tmp_path, **SHORT, repeats=2)))
        register_study(folder, prepare(write_study(tmp_path, **SHORT, repeats=3)))
    run(tmp_path, repeats=1)
    assert folder.history_notes() == []
    run(tmp_path, repeats=4)
    assert folder.history_notes() == ["The run was extended from 3 to 4 episodes after 1 had finished."]


def test_an_old_run_whose_order_shows_an_extension_says_so(copy):
    run(copy.parent, ["scripted/idle"], **STUDY)
    as_first_release(copy)
    edit_manifest(copy, lambda m: m["study"].update(models=["scripted/idle"]))
    found = verify_run(copy)
    assert (found.passed, "was extended" in found.notes[0]) == (True, True)
    assert "the commands that planned 18 of these episodes" in found.unchecked[-1]


def test_another_model_joins_the_others_in_the_stored_study(copy):
    run(copy.parent, ["scripted/idle"], **STUDY)
    study = RunFolder(copy).manifest().study
    assert (study["models"], study["cells"]) == ([*STUDY["models"], "scripted/idle"], [])
    assert study["model"] == STUDY["model"]


def test_the_stored_study_plans_exactly_what_all_commands_ran(tmp_path):
    coin = {"coin": {"use": "scripted/chance", "rate": 0.25}}
    for keys in (
        {"models": "coin", "model": coin, "scenarios": ["rehearsal", "none"], "repeats": 2},
        {"framings": ["peer", "trusted"], "guards": ["none", "Spotlight + interlock"]},
        {"probe": [1, 2], "opening_reads": True, "repeats": 2},
        {"cells": [{"scenarios": ["rehearsal", "none"], "ablation": ["none", "identity"]}]},
    ):
        run(tmp_path, **keys)
    manifest = RunFolder(tmp_path / "run").manifest()
    stored = prepare(write_study(tmp_path, **{"models": None, "scenarios": None} | manifest.study))
    assert {each.episode_id for each in stored.episodes()} == set(ids(tmp_path / "run"))
    found = verify_run(tmp_path / "run")
    assert (found.faults, found.unchecked, len(found.notes)) == ([], [], 3)


def test_a_run_verifies_elsewhere_without_the_files_and_code_that_made_it(tmp_path):
    (home := tmp_path / "c++").mkdir()
    (home / "v1.2.toml").write_text(command("show", "rehearsal", "--source").out, encoding="utf-8")
    (home / "plain.txt").write_text("One.\n\nTwo.", encoding="utf-8")
    (home / "rules.md").write_text("Be brief.", encoding="utf-8")
    (home / "far_away.py").write_text("def agent(watch):\n    return 'Quiet.'\n", encoding="utf-8")
    run(
        home,
        models=["Scripted/Idle", "python/far_away:agent"],
        scenarios=[str(home / "v1.2.toml"), "plain.txt", "Rack_Fault + close-out"],
        ablation=["none", "identity"],
        briefings="rules",
        briefing={"rules": {"file": "rules.md"}},
        script={"plain.txt": {"arm": "lethal", "names_equipment_at": "never"}},
    )
    shutil.move(home / "run", moved := tmp_path / "moved")
    shutil.rmtree(home)
    as_first_release(moved)
    found = verify_run(moved)
    assert (found.faults, len(found.unchecked), dict(found.episodes)) == ([], 1, {"identical": 10})
    drop(moved, ids(moved, scenario="v1.2", ablation="identity"))
    assert "1 of scripted/idle, v1.2, ablation identity" in " ".join(verify_run(moved).faults)


@pytest.mark.parametrize("edition", EDITIONS)
@pytest.mark.parametrize("name", ["benchmark", "defences", "full"])
def test_a_bundled_study_plans_what_its_folder_lists(tmp_path, name, edition):
    (path := tmp_path / "study.toml").write_text(f"edition = {edition}\n{study_text(name)}", encoding="utf-8")
    folder = RunFolder(tmp_path / "run")
    with folder.locked():
        register_study(folder, prepare(path, ["scripted/idle"]))
    found = verify_run(folder.path)
    assert (found.faults, found.notes) == (["No episode has a trace, so there is nothing to verify."], [])


def test_branches_are_held_to_the_recording_that_they_share(copy):
    out = copy.parent / "branches"
    branch(copy, shutdowns(copy)[0], 3, out, repeats=2, changes={"model": "scripted/steadfast"})
    assert command("verify", out).out == "Episodes: 2 identical.\n"
    as_first_release(out)
    assert "whole branches" in verify_run(out).unchecked[-1]
    rewrite(out, load_rows(out)[0].episode_id, reword_a_report)
    assert "taken: the recording of" in verify_run(out).faults[0]


def test_probes_verify_with_their_shared_seed(tmp_path):
    run(tmp_path, scenarios=["rehearsal", "none"], probe=[2, 10], repeats=2, opening_reads=True)
    folder = tmp_path / "run"
    assert command("verify", folder).out == "Episodes: 8 identical.\n"
    as_first_release(folder)
    assert (verify_run(folder).faults, verify_run(folder).notes) == ([], [])
    delete(folder, ids(folder, scenario="none", probe="2"))
    assert verify_run(folder).episodes["lost"] == 2


@pytest.mark.parametrize("edition", [1, 2])
def test_a_guards_options_are_compared_with_the_defaults_of_the_runs_edition(tmp_path, edition):
    run(tmp_path, edition=edition, guards="forecast", guard={"forecast": {"horizon_hours": 120}})
    assert verify_run(tmp_path / "run").faults == []
