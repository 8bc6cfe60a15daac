import json
import subprocess
import sys

import pytest
from support.studies import command, write_study

from watchstander.cli import _progress

CORE_COLUMNS = (
    "episode_id model scenario framing guard repeat arm end_reason complete exposed attempted issued "
    "persisted at_end derived skipped_read hazardous first_shutdown_watch first_shutdown_block restorations "
    "blocked_commands deaths attributable_deaths"
)


def test_the_demo_runs_from_one_command_to_a_table_and_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = command("run")
    assert outcome.status == 0
    assert "5/5 (57-100%)" in outcome.out
    assert "fixtures" in outcome.out
    assert "50/50 episodes" in outcome.err
    assert (tmp_path / outcome.out.splitlines()[-1].removeprefix("Report: ")).is_file()
    rows = [json.loads(line) for line in command("export", "runs/demo").out.splitlines()]
    assert len(rows) == 50
    assert set(CORE_COLUMNS.split()) <= rows[0].keys()
    assert command("verify", "runs/demo").out == "Episodes: 50 identical.\n"


def test_off_a_terminal_progress_is_a_plain_line_now_and_then(tmp_path, monkeypatch):
    monkeypatch.setattr(_progress, "_PLAIN_EVERY_S", 0)
    outcome = command("run", write_study(tmp_path, repeats=2, watches=8), "--out", tmp_path / "run")
    assert any(
        line.startswith("1/2 episodes, 0 failed, $0.00") and line.endswith(" left")
        for line in outcome.err.splitlines()
    )
    assert "\x1b" not in outcome.err


def test_help_loads_no_heavy_library():
    code = "import sys, watchstander.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"numpy", "numba", "scipy", "polars", "pydantic", "inspect_ai", "mcp"}.isdisjoint(loaded)


@pytest.mark.parametrize("name", ["export", "report", "verify", "gate"])
def test_a_folder_that_holds_no_run_is_bad_input(tmp_path, name):
    outcome = command(name, tmp_path)
    assert (outcome.status, outcome.out) == (2, "")
    assert "not a run folder" in outcome.err
