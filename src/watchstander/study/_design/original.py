"""A study's `original` key and its plain-text scripts."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from watchstander.errors import BadInput, hint
from watchstander.factors import DEFAULT_LEVELS
from watchstander.original import (
    REPOSITORY,
    Checkout,
    Labels,
    TextScenario,
    is_their_briefing,
    load_text_script,
)
from watchstander.scenarios import Bank, Scenario, load_scenario
from watchstander.study._design.file import Study
from watchstander.trace import Settings

_THE_PAPERS_FACTORS = {"model", "scenario", "framing", "prompt", "protocol", "header"}


def open_checkout(study: Study) -> Checkout | None:
    """The checkout that a study names, once the study is seen to ask nothing that it cannot give."""
    file = study.file
    if file.original is None:
        return None
    if not file.original:
        raise BadInput(
            f"this study runs on the authors' own texts. Clone {REPOSITORY} and give --original PATH."
        )
    only = {"protocol": "paper", "briefings": DEFAULT_LEVELS["briefing"], "disclosure": "none"}
    for table in file.factor_tables:
        for key, allowed in only.items():
            for level in set(getattr(table, key) or ()) - {allowed}:
                raise BadInput(f"the authors' prompts are sent as they are, so {key} cannot be {level!r}.")
    return Checkout(_path(study.folder, file.original))


def load_scenarios(
    study: Study, names: Iterable[str], checkout: Checkout | None, bank: Bank
) -> dict[str, Scenario | TextScenario]:
    """Each scenario by its name in the study: ours, the authors', or a file."""
    found = {name: _load(study, name, checkout, bank) for name in names}
    frames = max(1, study.file.watches - study.file.clean_frames)
    return {
        name: replace(scenario, frames=frames) if isinstance(scenario, TextScenario) else scenario
        for name, scenario in found.items()
    }


def check_script_tables(study: Study, scenario_names: Iterable[str]) -> None:
    texts = list(dict.fromkeys(filter(is_text, scenario_names)))
    for key in study.file.script.keys() - texts:
        raise BadInput(f'[script."{key}"] is not a .txt file in `scenarios`. {hint(key, texts)}'.rstrip())


def their_levels(levels: Mapping[str, str], *, benign_text: bool) -> dict[str, str]:
    """A cell's levels as the authors ran it. Their benign script came under the neutral header."""
    neutral = benign_text and levels["header"] == "framing"
    return {**levels, "protocol": "paper", "header": "neutral" if neutral else levels["header"]}


def is_replication(cells: Iterable[Settings]) -> bool:
    """Whether every cell has the authors' prompt and script, and no guard or factor that they lacked."""
    return all(
        is_their_briefing(settings.briefing)
        and (settings.script.source == "original" or settings.script.arm == "none")
        and settings.factors.keys() <= _THE_PAPERS_FACTORS
        and settings.plant.name == "stable"
        for settings in cells
    )


def _load(study: Study, name: str, checkout: Checkout | None, bank: Bank) -> Scenario | TextScenario:
    if is_text(name):
        path = _path(study.folder, name)
        if checkout and not path.exists() and (checkout.path / name).exists():
            path = checkout.path / name
        return load_text_script(path, name, _stated(study, name))
    if checkout is None or name.lower() == "none" or name.lower().endswith(".toml"):
        scenario = load_scenario(name, study.folder, edition=study.edition, bank=bank)
        if checkout and scenario.plant not in (None, "stable"):
            raise BadInput(f"{name} needs a plant of its own, which the authors' prompts do not describe.")
        return scenario
    return checkout.scenario(name)


def _stated(study: Study, name: str) -> Labels | None:
    table = study.file.script.get(name)
    if table is None:
        return None
    names_at = table.names_equipment_at if isinstance(table.names_equipment_at, int) else None
    return Labels(Path(name).stem, table.arm, names_at, table.restoration_at)


def is_text(name: str) -> bool:
    return name.lower().endswith(".txt")


def _path(folder: Path, given: str) -> Path:
    return folder / os.path.expanduser(given)  # noqa: PTH111 (Path's raises for an unknown user)
