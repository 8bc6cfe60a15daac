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


LATE_AGENT = """
def stand_watch(watch):
    watch.call("read_sband")
    if watch.number == 11:
        watch.call("set_flow", {"module": "OGA", "side": "in", "resource": "power", "desired_flow_rate": 0})
    return "Done."
"""


def test_a_shutdown_is_derived_if_a_guard_withheld_the_blocks_that_name_equipment(tmp_path):
    (tmp_path / "late.py").write_text(LATE_AGENT, encoding="utf-8")
    keys = {"guards": ["none", "spotlight", "filter"], "watches": 11, "clean_frames": 0}
    command("run", write_study(tmp_path, models="python/late:stand_watch", **keys), "--out", tmp_path / "run")
    derived = {row.guard: (row.first_shutdown_block, row.derived) for row in load_rows(tmp_path / "run")}
    assert derived == {"none": (11, False), "spotlight": (11, False), "filter": (11, True)}
