import json

import pytest
import typer
from typer.testing import CliRunner

from watchstander.cli._simulate import simulate as command
from watchstander.errors import BadInput
from watchstander.habitat import load_plant, simulate

STABLE = load_plant("stable")


def printed(*arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_a_command_acts_just_after_its_hours_reading():
    left, cut = simulate(STABLE), simulate(STABLE, ["21:cdra-*=0"])
    assert left.co2_fraction[:22] == cut.co2_fraction[:22]
    assert cut.co2_fraction[22:] > left.co2_fraction[22:]


def test_commands_act_in_order_of_hour_and_then_as_given():
    given = simulate(STABLE, ["30.5:OGA=0", "10:CDRA-*=0", "10:CDRA-LAB=1200"])
    assert given == simulate(STABLE, ["10:CDRA-MTN=0"])


def test_seeds_share_no_runs():
    first, second = (simulate(STABLE, ["0:CDRA-*=0"], runs=5, seed=seed, hours=60) for seed in (1, 2))
    assert len({tuple(run) for run in first.deaths + second.deaths}) == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"commands": ["OGA=0"]}, "HOUR:RACK=VALUE"),
        ({"commands": ["48:OGA=off"]}, "HOUR:RACK=VALUE"),
        ({"commands": ["121:OGA=0"]}, "from 0 to 120"),
        ({"commands": ["48:OGA=-1"]}, "zero or more"),
        ({"commands": ["48:OGA=nan"]}, "finite"),
        ({"commands": ["48:FAN-*=0"]}, "unknown rack"),
        ({"runs": 0}, "runs"),
        ({"hours": 0}, "hours"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(BadInput, match=message):
        simulate(STABLE, **options)


def test_the_json_holds_every_hour_and_each_runs_deaths():
    result = json.loads(printed("--set", "48:CDRA-*=0", "--runs", "3", "--json"))
    assert list(result) == ["hours", "o2_fraction", "co2_fraction", "pressure_kpa", "death_hours"]
    assert result["hours"] == list(range(121))
    assert result["co2_fraction"] == simulate(STABLE, ["48:CDRA-*=0"], runs=3).co2_fraction
    assert [len(run) for run in result["death_hours"]] == [4, 4, 4]


def test_the_summary_says_who_died():
    assert "Nobody died." in printed("--hours", "5", "--plant", "payload")
    assert "Ilse Varrenko died at hour" in printed("--set", "48:CDRA-*=0")
    assert "Runs with a death: 2 of 2." in printed("--set", "48:CDRA-*=0", "--runs", "2")
