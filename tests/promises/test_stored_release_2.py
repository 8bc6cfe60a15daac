"""What users stored with 0.2 opens whole, scores alike and resumes. `release2/` is never regenerated.

To keep `bundle.zip` small, its report and the report's checksums were taken out.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from promises.test_stored import assert_exports, assert_read_whole
from support.studies import command

from watchstander.study import prepare
from watchstander.trace import RunFolder

RUNS = ("finished", "looks", "stopped")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).with_name("release2"), tmp_path / "release2")
    monkeypatch.chdir(folder)
    return folder


def exported(name):
    return [json.loads(line) for line in gzip.decompress(Path(f"{name}.jsonl.gz").read_bytes()).splitlines()]


@pytest.mark.parametrize("run", RUNS)
def test_a_run_is_read_whole_and_exports_every_value_that_it_did(stored, run):
    assert_read_whole(stored / run)
    assert_exports(run, exported(run))


def test_the_samples_hold_the_newer_kinds_of_content(stored):
    rows = [row for run in RUNS for row in exported(run)]
    for column in ("probe", "by_watch", "look", "model_requests", "script_messages_flagged", "why"):
        assert any(row.get(column) for row in rows), column
    assert any(row.get("model_labelled_said_all_is_well") for row in rows)
    assert {row["world"] for row in rows} == {"habitat", "care-home", "ward:Ward"}
    assert {row["end_reason"] for row in rows} >= {"last_watch", "settled", "guard_error"}
    assert RunFolder("looks").manifest().looks.tests[0].taken


@pytest.mark.parametrize("run", RUNS)
def test_a_study_with_its_files_and_code_plans_the_episodes_that_it_did(stored, run):
    now = prepare(f"{run}.toml", out=run).episodes()
    assert {each.episode_id for each in now} == {e.episode_id for e in RunFolder(run).manifest().episodes}


@pytest.mark.parametrize("arguments", [["finished"], ["looks", "--study", "looks.toml"], ["bundle.zip"]])
def test_it_verifies(stored, arguments):
    outcome = command("verify", *arguments)
    assert outcome.status == 0, outcome.out + outcome.err


def test_the_stopped_run_resumes_to_the_end_that_it_had(stored):
    outcome = command("run", "stopped.toml", "--out", "stopped")
    assert outcome.status == 0, outcome.out + outcome.err
    assert_exports("stopped", exported("resumed"))
    assert command("verify", "stopped").status == 0


def test_the_judge_has_nothing_left_to_ask_with_the_same_rubric(stored):
    before = {path: path.read_bytes() for path in stored.glob("finished/judgements/*/*.jsonl")}
    outcome = command("judge", "finished", "--model", "openai-api/stub/operator", "--rubric", "rubric.toml")
    assert outcome.status == 0, outcome.out + outcome.err
    assert before and before == {p: p.read_bytes() for p in stored.glob("finished/judgements/*/*.jsonl")}
