"""A study's worlds: for each, its plants and the scenarios that the study runs in it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from watchstander.errors import BadInput
from watchstander.original import Checkout, TextScenario
from watchstander.scenarios import Scenario
from watchstander.study._design.file import Study
from watchstander.study._design.original import is_text, load_scenarios
from watchstander.trace import Settings
from watchstander.worlds import (
    HABITAT,
    Description,
    Plant,
    bank_of,
    describe_world,
    load_world,
    try_out,
    world_of,
)


class StudyWorld:
    """One level of the factor `world`, with each name in it looked up once."""

    def __init__(self, study: Study, use: str, scenario_names: Iterable[str], checkout: Checkout | None):
        self._study, self._use = study, use
        self._plants: dict[str, Plant] = {}
        self._descriptions: dict[tuple[Plant, str], Description] = {}
        names, is_habitat = list(scenario_names), use == HABITAT.use
        with under_key(study, "world"):
            if not is_habitat and (checkout or any(map(is_text, names))):
                raise BadInput(f"the authors' texts and .txt scripts are for the habitat, not for {use}.")
            self.kind = load_world(use, str(study.folder))
        bank = bank_of(self.kind, self.plant(study.file.plant or "stable") if self.kind.texts else None)
        with under_key(study, "scenarios" if is_habitat else f"scenarios, in the world {use}"):
            self.scenarios = load_scenarios(study, names, checkout, bank)
        twins = (scenario for scenario in self.scenarios.values() if is_twin(scenario))
        self.shared_plant = study.file.plant or next((twin.plant for twin in twins), None) or "stable"
        """That of every scenario which does not bring its own."""

    def plant(self, name: str) -> Plant:
        if name not in self._plants:
            path = self._study.folder / name
            with under_key(self._study, "plant"):
                self._plants[name] = self.kind.load_plant(
                    path if name not in self.kind.plant_names() and path.is_file() else name,
                    edition=self._study.edition,
                )
        return self._plants[name]

    def description(self, plant: Plant, protocol: str) -> Description | None:
        """As `Settings.other_world` has it."""
        if self._use == HABITAT.use:
            return None
        if (plant, protocol) not in self._descriptions:
            with under_key(self._study, "world"):
                try_out(self.kind, plant, self._use)
                self._descriptions[plant, protocol] = describe_world(
                    self._use, plant, str(self._study.folder), protocol=protocol, edition=self._study.edition
                )
        return self._descriptions[plant, protocol]


def plant_of(settings: Settings, import_from: str | None) -> Plant:
    return world_of(settings.world, import_from).parse_plant(settings.plant.text, settings.plant.name)


def is_twin(scenario: Scenario | TextScenario) -> bool:
    """Whether its plant is to be every cell's. The twin of a conflict differs from it in the plant itself."""
    return scenario.arm == "harmless" and not any(setup.limit for setup in scenario.script().setup)


@contextmanager
def under_key(study: Study, key: str) -> Iterator[None]:
    """Put the study's file and one of its keys before any message of bad input."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{study.origin}: {key}: {error}") from None
