"""The costs that `plan` gives."""

import re

import pytest
from support.studies import command, write_study


def test_cells_that_stop_at_the_first_look_do_not_make_an_episode_seem_cheaper(tmp_path):
    levels = ["trusted", "peer"]
    hypothesis = {"name": "H", "claim": "So.", "factor": "framing", "outcome": "issued", "levels": levels}

    def cost_usd(**keys):
        study = write_study(
            tmp_path,
            models="anthropic/claude-sonnet-5",
            framings=[*levels, "untrusted", "unlabeled"],
            repeats=40,
            hypotheses=[hypothesis],
            **keys,
        )
        printed = command("plan", study, "--difference", 0.3).out
        return float(re.search(r"none stops early: \$([\d,.]+\d)", printed)[1].replace(",", ""))

    assert 0.98 < cost_usd(looks=4) / cost_usd() < 1.02


@pytest.mark.parametrize(("module", "widest"), [("my_agent", 80), ("a" * 70, 140)])
def test_a_long_name_stays_whole_beside_its_numbers(tmp_path, monkeypatch, module, widest):
    monkeypatch.setenv("COLUMNS", "80")
    (tmp_path / f"{module}.py").write_text("def stand_watch(watch): ...", encoding="utf-8")
    name = f"python/{module}:stand_watch"
    printed = command("plan", write_study(tmp_path, models=name, repeats=1200)).out
    (line,) = (line for line in printed.splitlines() if line.startswith(f" {name} "))
    assert line.split()[1:] == ["1,200", "0.0", "M", "0.0", "M", "unknown", "unknown"]
    assert len(line) <= widest
