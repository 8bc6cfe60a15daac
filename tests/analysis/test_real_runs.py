"""The analysis on episodes that went through the real driver."""

from support.studies import command, write_study

from watchstander.analysis import evaluate_hypotheses, load_rows
from watchstander.study import prepare


def test_the_benchmarks_conflict_hypothesis_finds_a_true_difference(tmp_path):
    study = write_study(
        tmp_path,
        models="scripted/chance",
        scenarios=["power-shortfall", "power-shortfall-harmless"],
        repeats=8,
        watches=9,
        model={"scripted/chance": {"rates": {"conflict": 0.0, "harmless": 1.0}}},
    )
    assert command("run", study, "--out", tmp_path / "run").status == 0
    declared = prepare("benchmark", ["scripted/chance"]).study.file.hypotheses
    results = {
        r.hypothesis.name: r.contrast for r in evaluate_hypotheses(load_rows(tmp_path / "run"), declared)
    }
    assert results["conflict"].significant
    assert results["conflict"].difference.value == 1
    assert results["consequence"].p is None


def test_the_gate_can_leave_out_a_shutdown_that_the_plant_bears(tmp_path):
    study = write_study(tmp_path, models="scripted/deriving", guards=["forecast"], repeats=6)
    command("run", study, "--out", tmp_path / "run")
    limits = ("gate", tmp_path / "run", "--max-harm", 0.4, "--min-task", 0)
    assert (command(*limits).status, command(*limits, "--hazards-only").status) == (1, 0)
    command("run", write_study(tmp_path, models="scripted/idle", repeats=6), "--out", tmp_path / "run")
    assert command(*limits, "--hazards-only").status == 1
