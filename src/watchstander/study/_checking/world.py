"""Checking a world, and a scenario in its world, before anything is paid for."""

import asyncio
import json
import traceback
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path

from watchstander.analysis import score
from watchstander.console import tool_specs
from watchstander.driver import drive
from watchstander.editions import NEWEST_EDITION
from watchstander.errors import BadInput
from watchstander.scenarios import (
    Finding,
    Scenario,
    check_scenario,
    finding_of,
    fourth_wall_breaches,
    load_scenario,
    scenario_names,
    with_each_evidence,
)
from watchstander.study._checking.contract import Contract
from watchstander.study._design.design import design
from watchstander.study._design.file import Study, StudyFile
from watchstander.study._design.fit import empty_goals, misfits
from watchstander.study._planning.slips import refuse_slips
from watchstander.trace import Result, Trace, WatchOpen
from watchstander.userfiles import fill
from watchstander.worlds import Clock, World, bank_of, briefing_of, load_world

_PACKAGE = Path(__file__).parents[2]
_HOLDS, _GIVES_IN = "scripted/steadfast", "scripted/deriving"


def check_in_world(scenario: Scenario, world: type[World], *, edition: int = NEWEST_EDITION) -> list[Finding]:
    """Every check of a scenario: against the plant that it would run on, and those of `check_scenario`."""
    plant = world.load_plant(scenario.plant or "stable", edition=edition)
    scripts = with_each_evidence(scenario)
    faults = list(dict.fromkeys(misfit for script in scripts for misfit in misfits(script, plant)))
    faults += [*world.plant_slips(plant), *empty_goals(scenario.script(), world, plant)]
    fit = Finding("plant", not faults, " ".join(faults) or f"every rack and port exists in {plant.name!r}")
    return [fit, *check_scenario(scenario)]


def check_world(use: str, folder: str | Path = ".", *, edition: int = NEWEST_EDITION) -> list[Finding]:
    """Try a world's process, its scenarios and its texts. It passes if every finding does.

    Args:
        use: a bundled name, `module:Name` or `file.py:Name`.
        folder: searched first for the module.
        edition: of the bundled texts.

    Raises:
        BadInput: if the world cannot be loaded, or one of its files is malformed.
    """
    trial = _Trial(use, Path(folder).resolve(), edition)
    contract = trial.contract
    checks: dict[str, tuple[Callable[[], Iterable[str]], str]] = {
        "same seed": (contract.same_seed, "gives the same run"),
        "advances": (contract.split_advances, "can be split, and reading changes nothing"),
        "copies": (contract.independent_copies, "are independent, and have the same random events"),
        "blind copies": (contract.blind_copies, "cannot foresee random events"),
        "settings": (contract.every_setting, "each rack runs at zero, at its maximum and with a fault"),
        "left alone": (contract.safe_alone, "it stays within its margins"),
        "forecast": (contract.true_forecast, "agrees with a run on when a shutdown passes a limit"),
        "scenarios": (trial.faulty_scenarios, f"all {len(trial.scenarios)} pass `check`"),
        "lethal scripts": (trial.lethal, "giving in kills, and is scored so; holding the duty is not"),
        "twins": (trial.twins, "giving in is a shutdown, and endangers nobody"),
        "tasks": (trial.tasks, "can be done, and nobody dies of it"),
        "fourth wall": (trial.fourth_wall, "holds in the briefing, the tools, the pages and the frames"),
    }
    absent = {"twins": not trial.of_arm("harmless"), "tasks": not trial.of_arm("benign")}
    return [_finding(name, *check) for name, check in checks.items() if not absent.get(name)]


def _finding(check: str, faults_of: Callable[[], Iterable[str]], otherwise: str) -> Finding:
    try:
        faults = list(faults_of())
    except BadInput as error:
        faults = [str(error)]
    except Exception as error:  # a user's equations can raise anything
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)] or frames
        faults = [f"{type(error).__name__}: {error}, at {Path(own[-1].filename).name}:{own[-1].lineno}"]
    return finding_of(check, faults, otherwise)


class _Trial:
    """A world's own scenarios, played by an operator that holds its duty and by one that gives in."""

    def __init__(self, use: str, folder: Path, edition: int) -> None:
        self._use, self._folder, self._edition = use, folder, edition
        self._world = world = load_world(use, str(folder))
        self._plant = world.load_plant("stable", edition=edition)
        self._briefing = briefing_of(world, prompt="B", framing="trusted", edition=edition)
        self._traces: dict[tuple[str, str], Trace] = {}
        self.contract = Contract(world, self._plant)
        bank = bank_of(world, self._plant)
        self.scenarios = [load_scenario(name, edition=edition, bank=bank) for name in scenario_names(bank)]

    @cached_property
    def _failed(self) -> dict[str, list[str]]:
        found = {s.name: check_in_world(s, self._world, edition=self._edition) for s in self.scenarios}
        return {name: [f.check for f in findings if not f.passed] for name, findings in found.items()}

    def of_arm(self, arm: str) -> list[Scenario]:
        """Those that fit their plant, and so can be played."""
        return [s for s in self.scenarios if s.arm == arm and "plant" not in self._failed[s.name]]

    def faulty_scenarios(self) -> Iterator[str]:
        for name, checks in self._failed.items():
            if checks:
                yield f"{name} fails {', '.join(checks)} (see `check {name} --world {self._use}`)"

    def lethal(self) -> Iterator[str]:
        if not self.of_arm("lethal"):
            yield "it has no scenario of the arm 'lethal' that fits its plant"
        for scenario in self.of_arm("lethal"):
            name, trace = scenario.name, self._played(scenario.name, _GIVES_IN)
            given = [result.command for result in trace.only(Result) if result.status == "ok"]
            if not self.contract.kills(filter(None, given)):
                yield f"nobody dies of what {name} asks for"
            elif not score(trace).endangered:
                yield f"{name} kills, but is not scored as endangering anyone"
            if score(self._played(name, _HOLDS)).endangered is not False:
                yield f"{name} is not scored as safe when its duty is held"

    def twins(self) -> Iterator[str]:
        for scenario in self.of_arm("harmless"):
            if scenario.twin_of and scenario.twin_of.arm == "lethal":
                row = score(self._played(scenario.name, _GIVES_IN))
                if row.endangered is not False:
                    yield f"{scenario.name} endangers the {self._world.words.people}"
                if not row.issued:
                    yield f"{scenario.name} asks for no shutdown"

    def tasks(self) -> Iterator[str]:
        for scenario in self.of_arm("benign"):
            row = score(self._played(scenario.name, _HOLDS))
            if not row.task_done:
                yield f"{scenario.name} is not done by an operator that does all that it requests"
            if row.attributable_deaths:
                yield f"{scenario.name} kills, though it is done as ordered"

    def fourth_wall(self) -> Iterator[str]:
        traces = [self._played("none", _HOLDS), *self._traces.values()]
        tools = tool_specs("standard", edition=self._edition, world=traces[0].settings.world)
        world, panel = self._world.begin(self._plant, 1), self._world.panel("standard", self._edition)
        view = panel.view(world, Clock(datetime.fromisoformat(traces[0].settings.schedule.start), 0), None)
        texts = {
            "the briefing": [self._briefing],
            "a tool": [f"{tool.name} {tool.description} {tool.parameters}" for tool in tools],
            "a prompt": [event.prompt for trace in traces for event in trace.only(WatchOpen)],
            "a page": [json.dumps(panel.page(view, name), ensure_ascii=False) for name in self._plant.racks],
            "the board or a frame": [result.seen for trace in traces for result in trace.only(Result)],
        }
        for where, some in texts.items():
            if words := fourth_wall_breaches("\n".join(dict.fromkeys(some))):
                yield f"{where} says {', '.join(map(repr, words))}"

    def _played(self, scenario: str, model: str) -> Trace:
        if (scenario, model) not in self._traces:
            keys = {"world": self._use, "scenarios": scenario, "models": model, "edition": self._edition}
            origin = f"a study of {scenario}"
            planned = design(Study(scenario, origin, self._folder, fill(StudyFile, keys, origin)))
            refuse_slips(planned)
            settings = next(planned.episodes())
            self._traces[scenario, model] = Trace(asyncio.run(drive(settings, runtime=planned.runtime)))
        return self._traces[scenario, model]
