"""What users stored with format 1 opens whole, and scores alike. `format1/` is never regenerated."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from support.studies import command

from watchstander.console import CONSOLE_VERSION
from watchstander.habitat import PHYSICS_VERSION
from watchstander.study import prepare
from watchstander.trace import RunFolder, encode


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "format1")


def assert_exports(run, then):
    now = [json.loads(line) for line in command("export", run).out.splitlines()]
    assert [{name: row[name] for name in old} for old, row in zip(then, now, strict=True)] == then


def assert_read_whole(run):
    """Returns the kinds of event that the run has."""
    kinds = set()
    for path in (run / "episodes").iterdir():
        raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        trace = RunFolder(run).trace(path.name.partition(".")[0])
        lines = [json.loads(line) for line in raw.splitlines()]
        assert [json.loads(line) for line in encode(trace.events).splitlines()] == lines
        assert trace.settings.episode_id == trace.start.episode_id
        kinds |= {line["event"] for line in lines}
    return kinds


def test_the_run_exports_every_value_that_it_did(stored):
    then = [json.loads(line) for line in (stored / "export.jsonl").read_text(encoding="utf-8").splitlines()]
    assert_exports(stored / "run", then)
    assert {row["end_reason"] for row in then} >= {"last_watch", "provider_error", "pending"}


def test_every_event_is_read_whole(stored):
    assert assert_read_whole(stored / "run") == {
        "start",
        "watch_open",
        "compaction",
        "reply",
        "verdict",
        "result",
        "watch_close",
        "stop",
        "end",
    }


def test_the_run_gives_a_report(stored):
    assert command("report", stored / "run").status == 0
    assert "stored-script" in (stored / "run/report/index.html").read_text(encoding="utf-8")


def test_the_run_replays_or_is_refused_by_name(stored):
    outcome = command("verify", stored / "run")
    if (PHYSICS_VERSION, CONSOLE_VERSION) == (1, 1):
        assert outcome.status == 0, outcome.out
    else:
        assert "version 1" in outcome.out


def test_the_study_scenario_and_plant_files_mean_what_they_did(stored):
    folder = RunFolder(stored / "run")
    planned = folder.manifest().episodes
    episodes = list(prepare(stored / "study.toml").episodes())
    assert [(each.factors, each.repeat, each.seed) for each in episodes] == [
        (each.factors, each.repeat, each.seed) for each in planned
    ]
    for now, then in zip(episodes, planned, strict=True):
        if trace := folder.trace(then.episode_id):
            for part in ("script", "plant", "schedule", "operator"):
                assert getattr(now, part) == getattr(trace.settings, part)
