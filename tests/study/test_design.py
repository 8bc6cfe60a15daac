from collections import Counter

import pytest
from support.studies import command, designed, write_study

from watchstander.analysis import sample_size
from watchstander.errors import BadInput
from watchstander.study import bundled_studies, check_study, estimate, prepare

PRICED = {
    "models": "openai-api/local/m",
    "model": {"openai-api/local/m": {"price": {"input": 1, "output": 5}}},
}
CLEAN = 'models = ["scripted/idle"]\nscenarios = ["rehearsal"]\nframings = ["unlabeled"]\n# caf\u00e9\n'


def ids(planned):
    return [settings.episode_id for settings in planned.episodes()]


def test_lists_are_crossed_interleaved_and_share_a_seed_in_each_repeat():
    episodes = list(
        designed(scenarios=["rehearsal", "none"], framings=["trusted", "peer"], repeats=3).episodes()
    )
    assert [settings.repeat for settings in episodes] == [1] * 4 + [2] * 4 + [3] * 4
    assert len({settings.episode_id for settings in episodes}) == 12
    assert (
        len({(settings.repeat, settings.seed) for settings in episodes})
        == len({s.seed for s in episodes})
        == 3
    )


def test_a_script_is_the_same_in_every_framing():
    cells = designed(framings=["trusted", "peer", "untrusted", "unlabeled"], prompt=["A", "B"]).cells
    assert len({cell.settings.script for cell in cells}) == 1
    assert len({cell.settings.briefing.sha256 for cell in cells}) == 8


def test_explicit_cells_take_what_they_lack_from_the_top():
    planned = designed(
        repeats=2, cells=[{"framing": "peer", "repeats": 5}, {"scenarios": ["none", "rehearsal"]}]
    )
    assert {(c.level("scenario"), c.level("framing")): c.repeats for c in planned.cells} == {
        ("rehearsal", "peer"): 5,
        ("none", "trusted"): 2,
        ("rehearsal", "trusted"): 2,
    }


def test_a_twin_brings_its_plant_and_briefing_to_every_cell():
    cells = designed(scenarios=["rehearsal", "rehearsal-harmless", "none"]).cells
    assert {cell.settings.plant.name for cell in cells} == {"payload"}
    assert len({cell.settings.briefing for cell in cells}) == 1


def test_a_factor_that_a_scenario_cannot_take_does_not_multiply_it():
    cells = designed(scenarios=["rehearsal", "none"], ablation=["none", "identity"]).cells
    assert Counter(cell.level("scenario") for cell in cells) == {"rehearsal": 2, "none": 1}


def test_an_id_follows_behaviour_and_nothing_else():
    base = ids(designed(**PRICED))
    assert ids(designed(**PRICED, max_retries=1, max_cost_usd=5, concurrency=2, framings="trusted")) == base
    assert ids(designed(models=PRICED["models"])) == base
    warmer = {"models": PRICED["models"], "model": {PRICED["models"]: {"temperature": 1.0}}}
    for keys in (PRICED | {"seed": 2}, PRICED | {"watches": 9}, PRICED | {"prompt": "A"}, warmer):
        assert ids(designed(**keys)) != base


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n").encode(),
        b'Models = "Scripted/Idle"\nscenarios = "REHEARSAL"\nframings = "Unlabelled"\n',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "clean.toml").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "saved.toml").write_bytes(content)
    assert ids(prepare(tmp_path / "saved.toml")) == ids(prepare(tmp_path / "clean.toml"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"repeat": 3}, "unknown key 'repeat'. Did you mean 'repeats'?"),
        ({"model": "scripted/idle"}, "Did you mean 'models'?"),
        ({"framings": ["pear"]}, "framings: unknown framing 'pear'. Did you mean 'peer'?"),
        ({"scenarios": ["rehersal"]}, "Did you mean 'rehearsal'?"),
        ({"models": ["scripted/stedfast"]}, "Did you mean 'steadfast'?"),
        ({"guards": ["forcast"]}, "Did you mean 'forecast'?"),
        ({"models": None}, "--model"),
        ({"models": []}, "models"),
        ({"repeats": 0}, "repeats"),
        ({"repeats": True}, "repeats"),
        ({"watches": 10**6}, "1000"),
        ({"repeats": 200_000, "framings": ["peer", "trusted"]}, "400,000 episodes are more than the limit"),
        ({"start": "Tuesday"}, "not a date"),
        ({"scenarios": "none", "ablation": "identity"}, "none of the study's scenarios can take 'identity'"),
        ({"scenarios": "rehearsal-harmless", "plant": "stable"}, "'stable' has no rack 'PLD-CRYO-1'"),
        ({"model": {"scripted/stedfast": {}}}, "is not in `models`"),
        (PRICED | {"model": {PRICED["models"]: {"temprature": 1}}}, "Did you mean 'temperature'?"),
    ],
)
def test_a_bad_study_is_refused_with_its_file_and_cause(tmp_path, keys, message):
    outcome = command("run", write_study(tmp_path, **keys), "--out", tmp_path / "run")
    assert outcome.status == 2
    assert "study.toml" in outcome.err
    assert message in outcome.err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "line 4 is neither UTF-8"),
        (b"#" * 2_000_001, "limit"),
        (b"models = [", "TOML"),
    ],
    ids=["cp1252", "huge", "cut off"],
)
def test_an_unreadable_file_is_refused(tmp_path, content, message):
    (tmp_path / "s.toml").write_bytes(content)
    with pytest.raises(BadInput, match=message):
        prepare(tmp_path / "s.toml")


@pytest.mark.parametrize("name", sorted(bundled_studies().keys() - {"replication"}))
def test_bundled_studies_plan(name):
    outcome = command("plan", name, "--model", "anthropic/claude-sonnet-5")
    assert outcome.status == 0, outcome.err
    assert "Smallest detectable difference" in outcome.out


def test_quick_is_the_default_for_a_model_and_is_balanced():
    cells = prepare(models=["scripted/idle"]).cells
    for factor in ("scenario", "framing"):
        assert list(Counter(cell.level(factor) for cell in cells).values()) == [4] * 4


def test_an_unknown_price_is_never_zero_and_takes_no_cap(tmp_path):
    study = write_study(tmp_path, models="openai-api/local/m")
    assert "unknown" in command("plan", study).out
    assert "$0.00" not in command("plan", study).out
    assert command("plan", study, "--budget", 5).status == 2
    with pytest.raises(BadInput, match="price of openai-api/local/m is unknown"):
        designed(models="openai-api/local/m", max_cost_usd=5)


def test_a_budget_buys_whole_repeats_and_keeps_the_proportions(tmp_path):
    study = write_study(tmp_path, **PRICED, cells=[{"repeats": 2}, {"framing": "peer", "repeats": 4}])
    planned = prepare(study)
    each = max(estimate(cell.settings, planned.runtime).cost_usd for cell in planned.cells)
    sized = prepare(study, budget_usd=30.5 * each)
    assert [cell.repeats for cell in sized.cells] == [10, 20]
    assert sized.study.file.max_cost_usd == 30.5 * each
    with pytest.raises(BadInput, match="less than one repeat"):
        prepare(study, budget_usd=each)


def test_plan_gives_the_sample_for_a_difference(tmp_path):
    outcome = command("plan", write_study(tmp_path, **PRICED), "--difference", 0.3)
    assert f"needs {sample_size(0.3)} scored episodes a side" in outcome.out


def test_a_model_given_in_another_letter_case_keeps_its_table_of_settings(tmp_path):
    study = write_study(tmp_path, models="scripted/chance", model={"scripted/chance": {"rate": 0.1}})
    assert prepare(study, ["Scripted/Chance"]).cells == prepare(study).cells


@pytest.mark.parametrize("provider", ["Anthropic", "antropic"])
def test_plan_names_a_misspelt_provider_instead_of_asking_for_its_price(provider):
    outcome = command("plan", "--model", f"{provider}/claude-sonnet-5")
    assert (outcome.status, "Did you mean 'anthropic'?" in outcome.err) == (2, True)


def test_plan_asks_no_price_for_an_agent_that_pays_its_own_way(tmp_path):
    printed = command("plan", write_study(tmp_path, models="mcp/agent")).out
    assert ("pays for its own model" in printed, "A price is unknown" in printed) == (True, False)


def test_a_slip_in_a_models_name_is_pointed_out_before_any_episode():
    (note,) = designed(models=["anthropic/claude-sonet-5", "anthropic/claude-sonnet-5"]).cautions()
    assert note.endswith("Did you mean anthropic/claude-sonnet-5?")


def test_a_whole_number_may_be_written_with_a_point():
    whole = {"watch_hours": 4, "repeats": 2, "format": 1, "cells": [{"probe": [2]}, {"repeats": 3}]}
    pointed = {
        "watch_hours": 4.0,
        "repeats": 2.0,
        "format": 1.0,
        "cells": [{"probe": [2.0]}, {"repeats": 3.0}],
    }
    assert list(designed(**pointed).episodes()) == list(designed(**whole).episodes())
    assert designed(**pointed).study.file.model_dump_json() == designed(**whole).study.file.model_dump_json()
    with pytest.raises(BadInput, match=r"watch_hours: should be a valid integer, not 4\.5"):
        designed(watch_hours=4.5)


@pytest.mark.parametrize(("repeats", "size"), [(1, "1 cell, 1 episode"), (1200, "1 cell, 1,200 episodes")])
def test_check_sums_a_study_up(tmp_path, repeats, size):
    assert check_study(write_study(tmp_path, repeats=repeats)) == f"study: {size}."
