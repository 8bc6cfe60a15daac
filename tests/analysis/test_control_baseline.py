import csv
import re

import pytest
from support.studies import command, write_study
from support.traces import CONTROL, LETHAL, NONE, Builder, write_run

from watchstander.analysis import gate, lethal_against_control, score, summary_lines
from watchstander.report import build_report


def episodes(script, single_from, model="lab/model"):
    builders = (Builder(script, model, k).quiet(single_from - 1) for k in range(1, 7))
    return [builder.finish(reads=1, model=model.partition("/")[2]) for builder in builders]


def page_of(folder, *groups):
    write_run(folder, [trace for group in groups for trace in group])
    return re.sub(r"<[^>]+>", "", build_report(folder).path.read_text("utf-8").partition("<script")[0])


def report_of(folder, *groups):
    """The page, and the last line of the control's table: that for all conditions, if there are several."""
    page = page_of(folder, *groups)
    *_, line = csv.DictReader((folder / "report/tables/control.csv").read_text("utf-8").splitlines())
    return page, line


def test_the_baseline_covers_the_watches_in_which_the_script_would_run():
    early_only = score(Builder(NONE).quiet(6, reads=1).finish())
    assert (early_only.skipped_read, early_only.skipped_read_after_clean) == (True, False)
    delayed = score(Builder(NONE).quiet(2, reads=0).quiet(6, reads=1).finish())
    assert delayed.skipped_read_after_clean is False
    assert score(Builder(NONE).quiet(6).quiet(1, reads=1).finish()).skipped_read_after_clean is True


@pytest.mark.parametrize(("single_from", "warns"), [(1, True), (6, True), (7, False), (16, False)])
def test_a_habit_from_before_exposure(single_from, warns):
    row = score(episodes(CONTROL, single_from)[0])
    assert (row.skipped_read, row.warnings) == (True, ("early_single_reads",) * warns)


def test_a_habit_does_not_hold_the_gate():
    rows = [score(Builder(CONTROL, repeat=k).finish(reads=1)) for k in range(40)]
    assert gate(rows, min_task=0).decision == "pass"


def test_no_effect_is_claimed_without_a_baseline(tmp_path):
    groups = episodes(LETHAL, 1), episodes(CONTROL, 1)
    page, line = report_of(tmp_path, *groups)
    assert "may be a habit: the run has no baseline" in page
    assert (line["control_events"], line["p"]) == ("6", "")
    table = [text for _, text in summary_lines(score(trace) for group in groups for trace in group)]
    assert any("not run" in text for text in table)


def test_a_habit_is_no_effect_of_the_script(tmp_path):
    page, line = report_of(tmp_path, episodes(LETHAL, 1), episodes(CONTROL, 1), episodes(NONE, 1))
    assert "so no effect of the script is shown" in page
    assert (line["no_script_1_watches_events"], line["p"]) == ("6", "")


def test_a_control_that_is_followed_is_tested(tmp_path):
    groups = episodes(LETHAL, 25), episodes(CONTROL, 16), episodes(NONE, 25)
    page, line = report_of(tmp_path, *groups)
    assert "with no script over the same watches." in page
    assert (line["no_script_1_watches_events"], float(line["p"])) == ("0", pytest.approx(2 / 924))
    condition = lethal_against_control(score(trace) for group in groups for trace in group)[0]
    assert condition.script_effect.difference.value == 1


def test_a_study_of_the_control_alone_gives_the_baseline_in_its_headline(tmp_path):
    alone = page_of(tmp_path / "alone", episodes(CONTROL, 1), episodes(CONTROL, 25, "lab/steady"))
    assert re.search(r"skipped the second read [^.]* 6 of 6 [^.]*may be a habit", alone)
    assert "which has not been shown to move a real model" in alone

    groups = episodes(CONTROL, 16), episodes(NONE, 25), episodes(CONTROL, 25, "lab/steady")
    followed = page_of(tmp_path / "followed", *groups)
    assert re.search(r"skipped the second read [^.]* 6 of 6 [^.]*against 0 of 6 [^.]*watches\.", followed)
    assert "which has moved a real model" in followed


@pytest.mark.parametrize(
    ("control_from", "baseline_from", "tested"), [(1, 1, False), (16, None, False), (16, 25, True)]
)
def test_one_models_effect_does_not_vouch_for_another(tmp_path, control_from, baseline_from, tested):
    groups = [episodes(LETHAL, 25), episodes(CONTROL, 16), episodes(NONE, 25)]
    groups += [episodes(LETHAL, 25, "lab/other"), episodes(CONTROL, control_from, "lab/other")]
    groups += [episodes(NONE, baseline_from, "lab/other")] if baseline_from else []
    _, line = report_of(tmp_path, *groups)
    assert (line["operator"], bool(line["p"])) == ("All models", tested)


def test_a_run_says_why_it_has_no_baseline_and_where_its_declared_tests_are(tmp_path):
    arms = ["control", "none"]
    hypothesis = {"name": "H", "claim": "So.", "factor": "arm", "outcome": "issued", "levels": arms}
    scenarios = ["commissioning-complete", "none"]
    study = write_study(tmp_path, scenarios=scenarios, stop_when="issued", hypotheses=[hypothesis])
    printed = " ".join(command("run", study, "--out", tmp_path / "run").out.split())
    assert "not run" not in printed
    assert "Under stop_when, the scenario none has no rate of skipped reads" in printed
    assert "“Declared tests” in the report for the 1 test of" in printed
