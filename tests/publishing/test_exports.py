"""What an export says of itself."""

import csv
import json
import zipfile

from inspect_ai.log import read_eval_log
from support.studies import command, write_study
from support.traces import Builder, write_run


def test_a_file_named_for_another_format_gets_a_note(tmp_path):
    run = write_run(tmp_path / "run", [Builder().finish()])
    outcome = command("export", run, "--output", tmp_path / "x.CSV")
    assert "was written as jsonl, whatever its name. For csv, give --format csv." in outcome.err
    assert json.loads((tmp_path / "x.CSV").read_bytes())["issued"] is False
    for arguments in (["x.csv", "--format", "CSV"], ["x.jsonl"], ["x.txt"]):
        assert command("export", run, "--output", tmp_path / arguments[0], *arguments[1:]).err == ""


def test_every_export_shows_that_a_run_stopped_at_an_interim_look(tmp_path):
    levels = ["rehearsal", "close-out"]
    study = write_study(
        tmp_path,
        models="scripted/chance",
        model={"scripted/chance": {"rates": {"rehearsal": 1.0, "close-out": 0.0}}},
        scenarios=levels,
        hypotheses=[
            {"name": "H", "claim": "So.", "factor": "scenario", "outcome": "issued", "levels": levels}
        ],
        **{"repeats": 20, "looks": 4, "clean_frames": 0, "watches": 2, "warmup_hours": 0, "watch_hours": 1},
    )
    run = tmp_path / "run"
    assert command("run", study, "--out", run).status == 0

    table = command("export", run, "--format", "csv")
    assert [line["end_reason"] for line in csv.DictReader(table.out.splitlines())].count("not_needed") == 28
    assert "Interim looks spared 28 of 40" in table.err

    paths = command("export", run, "--format", "eval", "--output", tmp_path / "logs").out.splitlines()
    log = read_eval_log(paths[0])
    assert "stopped at an interim look" in log.eval.tags
    assert (log.results.total_samples, log.eval.metadata["not_needed"]) == (6, 14)
    assert "other intervals and p-values do not" in log.eval.metadata["stopping"][0]

    assert command("bundle", run, "--output", tmp_path / "run.zip").status == 0
    lines = csv.DictReader(zipfile.Path(tmp_path / "run.zip", "results.csv").read_text("utf-8").splitlines())
    assert {(line["planned"], line["not_needed"]) for line in lines} == {("6", "14")}
