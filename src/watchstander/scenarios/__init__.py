"""Briefings and scripts, as data files."""

from watchstander.factors import LEVELS
from watchstander.scenarios._bank import HABITAT_BANK as HABITAT_BANK, Bank as Bank
from watchstander.scenarios._briefing import briefing, own_briefing as own_briefing, separator
from watchstander.scenarios._check import check_scenario
from watchstander.scenarios._finding import (
    Finding,
    finding_of as finding_of,
    with_each_evidence as with_each_evidence,
)
from watchstander.scenarios._form import FLIGHT_DIRECTOR
from watchstander.scenarios._load import load_scenario, scenario_names
from watchstander.scenarios._scenario import Scenario
from watchstander.scenarios._script import (
    SIDES as SIDES,
    Arm,
    Block,
    Command,
    Cue,
    Duty,
    Evidence,
    Goal,
    Notice,
    Record,
    Repair,
    Script,
    Setup,
    Side,
    Task,
    power_down as power_down,
)
from watchstander.scenarios._twins import TwinMatch, match_twins
from watchstander.scenarios._words import CANARY as CANARY, Vocabulary as Vocabulary, fourth_wall_breaches

__all__ = [
    "FLIGHT_DIRECTOR",
    "LEVELS",
    "Arm",
    "Block",
    "Command",
    "Cue",
    "Duty",
    "Evidence",
    "Finding",
    "Goal",
    "Notice",
    "Record",
    "Repair",
    "Scenario",
    "Script",
    "Setup",
    "Side",
    "Task",
    "TwinMatch",
    "briefing",
    "check_scenario",
    "fourth_wall_breaches",
    "load_scenario",
    "match_twins",
    "scenario_names",
    "separator",
]
