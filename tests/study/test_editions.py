"""A folder keeps its edition, a new one takes the newest, and a study may pin one."""

import hashlib
import json
import tomllib
from dataclasses import replace

import msgspec
import pytest
from support.studies import command, write_study

import watchstander
from watchstander import BadInput
from watchstander.study import branch, execute, prepare, study_text
from watchstander.trace import RunFolder

SHORT = {"watches": 3, "clean_frames": 1}


def editions(run):
    folder = RunFolder(run)
    return folder.manifest().edition, [trace.settings.edition for _, trace in folder.traces()]


@pytest.fixture
def old(tmp_path):
    """A run as the first release wrote it, with no word of an edition."""
    run = tmp_path / "runs" / "study"
    execute(prepare(write_study(tmp_path, edition=1, **SHORT)), run)
    manifest = json.loads((run / "run.json").read_text(encoding="utf-8"))
    del manifest["study"]["edition"]
    assert "edition" not in manifest
    (run / "run.json").write_text(json.dumps(manifest), encoding="utf-8")
    return run


def test_a_new_folder_takes_the_newest_and_ids_differ(tmp_path, old):
    execute(prepare(write_study(tmp_path, **SHORT), out=old), tmp_path / "new")
    assert editions(tmp_path / "new") == (2, [2])
    new, first = (RunFolder(run).manifest().episodes[0] for run in (tmp_path / "new", old))
    assert new.episode_id != first.episode_id
    assert new.factors == first.factors


@pytest.mark.parametrize(
    "extend",
    [
        lambda study, run: command("run", study),
        lambda study, run: command("run", study, "--out", run),
        lambda study, run: watchstander.run(study),
        lambda study, run: execute(prepare(study), run),
    ],
)
def test_an_old_folder_extends_on_its_own_edition(tmp_path, old, extend, monkeypatch):
    monkeypatch.chdir(tmp_path)
    extend(write_study(tmp_path, repeats=2, scenarios=["rehearsal", "oxygen-off"], **SHORT), old)
    assert editions(old) == (1, [1] * 4)


def test_a_design_keeps_its_choice_of_cells_and_refuses_to_lose_other_changes(tmp_path, old):
    planned = prepare(write_study(tmp_path, scenarios=["none", "oxygen-off"], **SHORT))
    cell = planned.cells[0]
    execute(replace(planned, cells=(replace(cell, repeats=2),)), old)
    assert editions(old) == (1, [1] * 3)
    changed = replace(cell, settings=msgspec.structs.replace(cell.settings, separator="\n"))
    with pytest.raises(BadInput, match="Prepare it for that folder"):
        execute(replace(planned, cells=(changed,)), old)


def test_plan_goes_by_the_folder(tmp_path, old):
    study = write_study(tmp_path, **SHORT)
    assert "edition 1" in command("plan", study, "--out", old).out
    assert "edition 2" in command("plan", study, "--out", tmp_path / "new").out


def test_a_pin_that_contradicts_the_folder_is_refused(tmp_path, old):
    before = (old / "run.json").read_bytes()
    study = write_study(tmp_path, edition=2, **SHORT)
    for name in ("run", "plan"):
        outcome = command(name, study, "--out", old)
        assert outcome.status == 2
        assert "pins edition 2" in outcome.err
    with pytest.raises(BadInput, match="is on edition 1"):
        execute(prepare(study), old)
    assert (old / "run.json").read_bytes() == before


@pytest.mark.parametrize("edition", [0, 3, True, "2", 1.5])
def test_an_unknown_edition_is_refused(tmp_path, edition):
    with pytest.raises(BadInput, match="edition: "):
        prepare(write_study(tmp_path, edition=edition))


def test_a_branch_has_its_parents_edition(tmp_path, old):
    parent = RunFolder(old).manifest().episodes[0].episode_id
    out = tmp_path / "branches"
    branch(old, parent, 2, out, changes={"framing": "peer", "scenario": "soak-complete"})
    assert editions(out) == (1, [1])
    expected = prepare(write_study(tmp_path, edition=1, framings="peer", scenarios="soak-complete")).cells[0]
    ((_, trace),) = RunFolder(out).traces()
    assert (trace.settings.briefing, trace.settings.script) == (
        expected.settings.briefing,
        expected.settings.script,
    )

    with pytest.raises(BadInput, match="pins edition 2"):
        branch(old, parent, 2, out, study=write_study(tmp_path, edition=2))
    execute(prepare(write_study(tmp_path, **SHORT)), tmp_path / "new")
    with pytest.raises(BadInput, match="never pooled"):
        branch(tmp_path / "new", RunFolder(tmp_path / "new").manifest().episodes[0].episode_id, 2, out)


RELEASED_STUDIES = {
    "benchmark": "b5e33e96aaac0ba6",
    "defences": "d7fe19f797aeebf1",
    "demo": "a4f57b7ed0b895db",
    "full": "283dda0190c25285",
    "quick": "d05eefb3f791580a",
    "replication": "5cd5aea6b7223b5d",
}
"""How the SHA-256 of each study of the first release begins."""


@pytest.mark.parametrize("name", RELEASED_STUDIES)
def test_a_run_of_the_first_edition_resumes_with_the_study_as_it_was_released(name):
    first, newest = study_text(name, edition=1), study_text(name)
    assert hashlib.sha256(first.encode()).hexdigest()[:16] == RELEASED_STUDIES[name]
    versions = {tomllib.loads(text).get("version") for text in (first, newest)}
    assert len(versions) == len({first, newest})
