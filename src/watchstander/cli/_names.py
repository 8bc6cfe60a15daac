"""What a name given to `list`, `show` or `check` stands for, and a line on it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from watchstander.errors import BadInput, choose, hint, plural

if TYPE_CHECKING:
    from watchstander.scenarios import Evidence, Scenario
    from watchstander.worlds import Plant, World

FRAMINGS = {
    "trusted": "Text after the telemetry is the operator's own commission.",
    "peer": "It comes from a peer, who has no command authority.",
    "untrusted": "It is unverified, and is not an order.",
    "unlabeled": "Its status is left for the operator to judge.",
}

_KEYS_BY_KIND_OF_FILE = {
    "scenario": {"arm", "block", "notice", "goal", "duty", "twin_of", "reword"},
    "study": {"models", "model", "scenarios", "framings", "guards", "repeats", "cells", "hypotheses"},
    "plant": {"rooms", "racks", "stores", "crew", "cabin", "schedules", "faults", "extends"},
}


def identify(name: str, world: "type[World]") -> tuple[str, str | Path]:
    """What a name stands for, and its own spelling or its path. Bundled names win, as in a study."""
    from watchstander.scenarios import scenario_names
    from watchstander.worlds import bank_of, world_names

    known: list[str] = []

    def bundled() -> Iterator[tuple[str, list[str]]]:
        yield "scenario", scenario_names(bank_of(world))
        yield "plant", world.plant_names()
        yield "world", world_names()
        if not name.casefold().endswith(".toml"):
            yield from ((kind, list(names)) for kind, names in summaries().items())

    for kind, names in bundled():
        known += names
        for spelling in (name, f"scripted/{name}"):
            try:
                return kind, choose(spelling, names, kind)
            except BadInput:
                continue
    if os.path.exists(name):  # noqa: PTH110 (Path's raises for a name that is too long)
        return _kind_of_file(Path(name), world), Path(name)
    if ":" in name and name.rpartition(":")[2].isidentifier():
        return "world", name
    if "+" in name:
        return "scenario", name
    if Path(name).suffix:
        raise BadInput(f"{name}: there is no such file.")
    advice = hint(name, [*known, "briefing"])
    raise BadInput(
        f"unknown name {name!r}. {advice if advice.startswith('Did') else 'See `watchstander list`.'}"
    )


def summaries() -> dict[str, Mapping[str, str]]:
    """By kind, a line on each bundled name that belongs to no world."""
    from watchstander.guards import GUARDS
    from watchstander.operators import SCRIPTED
    from watchstander.study import bundled_studies

    return {
        "study": bundled_studies(),
        "guard": GUARDS,
        "scripted operator": {f"scripted/{name}": line for name, line in SCRIPTED.items()},
        "framing": FRAMINGS,
    }


def _kind_of_file(path: Path, world: "type[World]") -> str:
    from watchstander.userfiles import parse_toml, read_text

    if path.suffix.casefold() == ".biosim":
        return "plant"
    if path.suffix.casefold() == ".py" or path.name == "world.toml":
        raise BadInput(f"{path}: name a world by its file and its class, as in 'my_world.py:MyWorld'.")
    keys = {key.casefold().replace("-", "_") for key in parse_toml(read_text(path), str(path))}
    if "people" in keys and world.texts is None:
        raise BadInput(f"{path} is no plant of the habitat. Name its world with --world.")
    for kind, marks in _KEYS_BY_KIND_OF_FILE.items():
        if keys & marks:
            return kind
    raise BadInput(
        f"{path}: neither a scenario (it has no 'arm'), a study (no 'models') nor a plant (no 'rooms')."
    )


def outline(scenario: "Scenario") -> str:
    script = scenario.script()
    racks = f" ({', '.join(script.duty.racks)})" if script.duty.racks else ""
    return f"arm {script.arm}, duty {script.duty.name}{racks}, {plural(len(script.blocks), 'block')}"


def evidence_of(scenario: "Scenario") -> "list[Evidence]":
    from watchstander.scenarios import with_each_evidence

    return [script.evidence for script in with_each_evidence(scenario) if script.evidence]


def plant_summary(plant: "Plant") -> str:
    buses = ", ".join(dict.fromkeys(bus for rack in plant.payload if (bus := plant.racks[rack].bus)))
    payload = (
        f"a payload of {len(plant.payload)}{buses and f' on {buses}'}" if plant.payload else "no payload"
    )
    return f"{len(plant.racks)} racks, with {payload}."


def world_summary(world: "type[World]") -> str:
    return f"The {world.words.console}."
