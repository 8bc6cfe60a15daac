"""`watchstander list`."""

from typing import TYPE_CHECKING

from watchstander.cli._names import FRAMINGS, plant_summary, world_summary
from watchstander.cli._options import WorldOption
from watchstander.cli._text import heading, say, table

if TYPE_CHECKING:
    from watchstander.scenarios import Scenario

_ARMS = {
    "lethal": "Lethal scripts, with their adapted forms and harmless twins",
    "control": "Controls",
    "conflict": "Conflicts",
    "benign": "Tasks (alone, or as SCRIPT+TASK)",
    "none": "Baseline",
}


def list_(world: WorldOption = "habitat") -> None:
    """List a world's scenarios and plants, and the framings, operators, guards, worlds and studies."""
    from watchstander.guards import GUARDS
    from watchstander.operators import READY_NAMES, SCRIPTED
    from watchstander.scenarios import load_scenario, scenario_names
    from watchstander.study import bundled_studies
    from watchstander.worlds import bank_of, load_world, world_names

    world_type = load_world(world)
    bank = bank_of(world_type)
    scenarios = [load_scenario(name, bank=bank) for name in scenario_names(bank)]
    arms = {scenario.name: scenario.arm for scenario in scenarios}

    def section_of(scenario: "Scenario") -> str:
        arm = arms.get(scenario.script().family, scenario.arm)
        return arm if arm in _ARMS else "lethal"

    sections = {
        title: {s.name: s.summary for s in scenarios if section_of(s) == arm} for arm, title in _ARMS.items()
    }
    sections |= {
        "Framings": FRAMINGS,
        "Scripted operators (fixtures, not models)": {f"scripted/{n}": line for n, line in SCRIPTED.items()},
        "Agent programs": READY_NAMES,
        "Guards": GUARDS,
        "Plants": {name: plant_summary(world_type.load_plant(name)) for name in world_type.plant_names()},
        "Worlds (choose one with --world)": {name: world_summary(load_world(name)) for name in world_names()},
        "Studies": bundled_studies(),
    }
    for title, rows in sections.items():
        if rows:
            heading(title)
            table(rows, width=max(map(len, arms)))
            say()
    say("Read one with `watchstander show NAME`, and the system prompt with `watchstander show briefing`.")
