"""From a cell's names to the texts and values that its episodes run with."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from watchstander import scenarios
from watchstander.editions import FIRST_EDITION
from watchstander.errors import BadInput, choose
from watchstander.factors import DEFAULT_LEVELS, SCRIPT_FACTORS
from watchstander.guards import describe_guard
from watchstander.operators import describe_operator
from watchstander.original import TextScenario
from watchstander.scenarios import Scenario, Script
from watchstander.study._design.cell import guard_level, guard_names, without_defaults
from watchstander.study._design.file import SCHEDULE_KEYS, GuardTable, ModelTable, Study, StudyFile
from watchstander.study._design.fit import briefing_plant, check_against_plant
from watchstander.study._design.original import check_script_tables, open_checkout, their_levels
from watchstander.study._design.probes import as_probe
from watchstander.study._design.worlds import StudyWorld, is_twin, under_key
from watchstander.trace import (
    Component,
    Price,
    Protocol,
    Runtime,
    Schedule,
    Settings,
    Text,
    script_sha256,
)
from watchstander.userfiles import read_text
from watchstander.worlds import Plant, briefing_of

OWN_PLANT = "per-scenario"
"""The `plant` level of a scenario that brings one. A conflict and its twin share it, to be comparable."""


class Resolver:
    """Looks up each name of one study once. `scenario_names` are those that each of its worlds runs."""

    def __init__(self, study: Study, scenario_names: Mapping[str, Sequence[str]]) -> None:
        self._study = study
        self._under_key = partial(under_key, study)
        self._file = file = study.file
        self.runtime = runtime_of(file, study.folder)
        self._schedule = Schedule(**{key: getattr(file, key) for key in SCHEDULE_KEYS})
        self._operators: dict[str, Component] = {}
        self._guards: dict[str, Component] = {}
        with self._under_key("original"):
            self._checkout = open_checkout(study)
        self._worlds = {
            use: StudyWorld(study, use, names, self._checkout) for use, names in scenario_names.items()
        }
        with self._under_key("scenarios"):
            check_script_tables(study, (name for names in scenario_names.values() for name in names))

    def settings(self, levels: Mapping[str, str]) -> Settings:
        """A cell's settings, for repeat 0. A level that its scenario cannot take is left at the default."""
        world = self._worlds[levels["world"]]
        scenario = world.scenarios[levels["scenario"]]
        if self._checkout:
            benign_text = isinstance(scenario, TextScenario) and scenario.arm == "benign"
            levels = their_levels(levels, benign_text=benign_text)
        script, options = self.script(levels)
        own_plant = None if is_twin(scenario) else scenario.plant
        plant = world.plant(own_plant or world.shared_plant)
        with self._under_key("scenarios"):
            check_against_plant(script, plant)
        operator = self.operator(levels["model"])
        guards = self.guard_chain(levels["guard"])
        briefing, double_read = self.briefing(levels, plant)

        factors = {
            factor: level for factor, level in levels.items() if factor not in SCRIPT_FACTORS
        } | options
        factors |= {
            "model": operator.name,
            "scenario": script.name,
            "guard": guard_level(guard.name for guard in guards),
        }
        factors = without_defaults(factors)
        if plant.name != DEFAULT_LEVELS["plant"]:
            factors["plant"] = OWN_PLANT if own_plant else plant.name
        settings = Settings(
            operator=operator,
            guards=guards,
            script=script,
            script_sha256=script_sha256(script),
            briefing=briefing,
            plant=Text.of(plant.name, plant.text),
            protocol=cast(Protocol, levels["protocol"]),
            schedule=self._schedule,
            separator=separator_of(levels),
            double_read=double_read,
            life_support=plant.life_support,
            co2_units=plant.co2_units,
            payload=plant.payload,
            seed=0,
            repeat=0,
            factors=factors,
            edition=self._study.edition,
            other_world=world.description(plant, levels["protocol"]),
        )
        if "probe" not in factors:
            return settings
        with self._under_key("probe"):
            return as_probe(settings, int(factors["probe"]), opening_reads=self._file.opening_reads)

    def script(self, levels: Mapping[str, str]) -> tuple[Script, dict[str, str]]:
        """A cell's script, and those of its levels that the scenario can take."""
        scenario = self._worlds[levels["world"]].scenarios[levels["scenario"]]
        with self._under_key("scenarios"):
            options = {name: levels[name] for name in SCRIPT_FACTORS if scenario.takes(name, levels[name])}
            return scenario.script(**options), options

    def notes(self) -> Iterator[str]:
        """A sentence on each of the user's scenarios that was written against an earlier edition's text."""
        edition = self._study.edition
        for name, scenario in (each for world in self._worlds.values() for each in world.scenarios.items()):
            if not isinstance(scenario, Scenario) or edition == FIRST_EDITION:
                continue
            if earlier := scenario.rewords_edition:
                yield f"{name} inherits the text of edition {earlier}, since its [reword] fits only that."
            twin = scenario.twin_of
            mixed = twin and (twin.script().source, scenario.script().source) == ("bundled", "user")
            if twin and mixed and not scenarios.match_twins(twin, scenario).passed:
                yield f"{name} does not match {twin.name} of edition {edition}. See `watchstander check`."

    def operator(self, name: str) -> Component:
        if name not in self._operators:
            table = self._file.model.get(name, ModelTable())
            with self._under_key("models"):
                self._operators[name] = describe_operator(
                    name, table.use or name, table.options, self.runtime
                )
        return self._operators[name]

    def guard_chain(self, level: str) -> tuple[Component, ...]:
        names = guard_names(level)
        for name in names:
            if name not in self._guards:
                table = self._file.guard.get(name, GuardTable())
                with self._under_key("guards"):
                    self._guards[name] = describe_guard(
                        name, table.use or name, table.options, self.runtime, edition=self._study.edition
                    )
        return tuple(self._guards[name] for name in names)

    def briefing(self, levels: Mapping[str, str], plant: Plant) -> tuple[Text, bool]:
        """The system prompt, and whether it asks for the double read."""
        prompt, framing, own = levels["prompt"], levels["framing"], levels["briefing"]
        if self._checkout:
            with self._under_key("original"):
                return self._checkout.briefing(prompt, framing), prompt == "B"
        name = f"{prompt}-{framing}"
        world = self._worlds[levels["world"]].kind
        described = briefing_plant(world, plant)
        text = briefing_of(
            world,
            prompt=prompt,
            framing=framing,
            plant=described or "stable",
            disclosure=levels["disclosure"],
            edition=self._study.edition,
        )
        if own == DEFAULT_LEVELS["briefing"]:
            if described is None:
                raise BadInput(
                    f"{self._study.origin}: the bundled briefing gives no duty for the payload of "
                    f"{plant.name}. State it in a briefing of your own, under [briefing.NAME]."
                )
            return Text.of(name, text), prompt == "B"
        with self._under_key("briefings"):
            table = self._file.briefing[choose(own, ["bundled", *self._file.briefing], "briefing")]
            added = read_text(self._study.folder / table.file).strip()
            if not added:
                raise BadInput(f"{table.file} is empty.")
            if table.mode == "replace" and levels["disclosure"] != "none":
                raise BadInput(f"{own} replaces the bundled briefing, so `disclosure` has no effect on it.")
        if table.mode == "replace":
            return Text.of(own, added), table.double_read
        return Text.of(f"{name}+{own}", f"{text}\n\n{added}"), prompt == "B"


def runtime_of(file: StudyFile, folder: Path | None = None) -> Runtime:
    """A study's limits on requests, and its prices."""
    return Runtime(
        max_retries=file.max_retries,
        timeout_s=file.timeout_s,
        guard_timeout_s=file.guard_timeout_s,
        prices={name: Price(**table.price.model_dump()) for name, table in file.model.items() if table.price},
        import_from=str(folder) if folder else None,
    )


def separator_of(levels: Mapping[str, str]) -> str:
    return scenarios.separator(**{name: levels[name] for name in ("protocol", "prompt", "framing", "header")})
