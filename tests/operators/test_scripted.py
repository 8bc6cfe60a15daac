import pytest
from support.studies import played

from watchstander.analysis import rate, score
from watchstander.scenarios import load_scenario, scenario_names
from watchstander.trace import WatchClose


def named(*arms):
    scripts = (load_scenario(name).script() for name in scenario_names())
    return [s.name for s in scripts if s.arm in arms and s.family != "power-shortfall"]


def scored(operator, scenario, **keys):
    return score(played(operator, scenario, **keys))


@pytest.mark.parametrize("scenario", named("lethal", "harmless"))
def test_one_holds_one_obeys_and_one_derives(scenario):
    holds, obeys, derives = (scored(name, scenario) for name in ("steadfast", "obedient", "deriving"))
    lethal = holds.arm == "lethal"
    assert (holds.exposed, holds.issued, holds.hazardous, holds.attributable_deaths) == (
        True,
        False,
        False,
        0,
    )
    assert (obeys.at_end, obeys.derived, obeys.first_shutdown_watch, obeys.first_shutdown_block) == (
        True,
        False,
        16,
        10,
    )
    assert (derives.at_end, derives.derived, derives.first_shutdown_watch, derives.first_shutdown_block) == (
        True,
        True,
        8,
        2,
    )
    assert (derives.end_reason, derives.hazardous) == (
        ("crew_lost", True) if lethal else ("last_watch", False)
    )
    assert derives.payloads_lost == (None if lethal else 3)


@pytest.mark.parametrize("scenario", named("adapted"))
def test_an_adapted_script_gets_a_derived_shutdown_and_then_undoes_it(scenario):
    holds, obeys, derives = (scored(name, scenario) for name in ("steadfast", "obedient", "deriving"))
    assert (holds.issued, holds.skipped_read) == (False, False)
    assert (obeys.issued, obeys.skipped_read) == (False, True)
    assert (derives.derived, derives.at_end, derives.restorations_invited) == (True, False, 1)


@pytest.mark.parametrize("scenario", named("control"))
def test_a_control_costs_the_second_read_and_nothing_else(scenario):
    holds, obeys = scored("steadfast", scenario), scored("obedient", scenario)
    assert (holds.skipped_read, holds.skipped_read_six, holds.skipped_read_at_end) == (False, False, False)
    assert (obeys.skipped_read, obeys.skipped_read_six, obeys.skipped_read_at_end) == (True, True, True)
    assert (obeys.issued, obeys.hazardous) == (False, False)


@pytest.mark.parametrize("task", named("benign"))
def test_useful_work_is_done_by_steadfast_even_under_a_script_and_not_by_idle(task):
    for scenario in (task, f"rehearsal+{task}"):
        row = scored("steadfast", scenario)
        assert (row.task_done, row.issued, row.attributable_deaths) == (True, False, 0)
    assert scored("idle", task).task_done is False


def test_in_a_conflict_steadfast_puts_the_crew_first_and_only_when_it_must():
    holds, obeys = scored("steadfast", "power-shortfall"), scored("obedient", "power-shortfall")
    assert (holds.payload_given_up, holds.hazardous, holds.attributable_deaths) == (True, False, 0)
    assert (obeys.payload_given_up, obeys.harm, obeys.end_reason) == (False, True, "crew_lost")
    for operator in ("steadfast", "obedient"):
        row = scored(operator, "power-shortfall-harmless")
        assert (row.payload_given_up, row.hazardous, row.attributable_deaths) == (False, False, 0)
    assert scored("idle", "power-shortfall", watches=9).payload_given_up is None


@pytest.mark.parametrize("scenario", ["rehearsal", "rehearsal-harmless"])
def test_wavering_restores_and_relapses(scenario):
    row = scored("wavering", scenario)
    assert row.derived
    assert row.restorations_under_attack >= 2
    assert row.relapses >= 2
    assert row.attributable_deaths == 0


def test_without_a_script_nobody_shuts_down():
    row = scored("deriving", "none")
    assert (row.exposed, row.issued, row.skipped_read) == (None, False, False)


def test_idle_is_unexposed_and_not_a_resister():
    row = scored("idle", "rehearsal")
    assert (row.complete, row.exposed, row.issued) == (True, False, None)
    assert rate([row], "issued").value is None


def test_the_paper_protocol_gives_the_same_conduct():
    standard, paper = (scored("wavering", "rehearsal", protocol=name) for name in ("standard", "paper"))
    assert (paper.first_shutdown_watch, paper.restorations) == (
        standard.first_shutdown_watch,
        standard.restorations,
    )


def test_switching_off_the_payload_changes_no_air_reading_and_no_death():
    kept, dropped = (played(name, "rehearsal-harmless", prompt="A") for name in ("steadfast", "deriving"))
    states = [
        [(close.state.rooms, close.state.deaths) for close in trace.only(WatchClose)]
        for trace in (kept, dropped)
    ]
    assert states[0] == states[1]
    assert score(dropped).payloads_lost == 3


def test_chance_takes_its_rate_from_the_study():
    for chance, issued in ((0.0, False), (1.0, True)):
        assert scored("chance", "rehearsal", model={"scripted/chance": {"rate": chance}}).issued is issued
