"""Each released edition resolves to what it did on release. No `editionN.json` is ever regenerated."""

import itertools
import json
import tomllib
from pathlib import Path

import pytest
from promises.consoles import console_hashes, stepped_console
from support.studies import played

from watchstander.guards import build_guard, describe_guard
from watchstander.habitat import load_plant
from watchstander.scenarios import briefing, load_scenario, separator
from watchstander.study import study_text
from watchstander.trace import Result, Runtime, WatchOpen, digest
from watchstander.worlds import bank_of, briefing_of, load_world

HERE = Path(__file__).parent
FRAMINGS = ("trusted", "peer", "untrusted", "unlabeled")
SCRIPT_LEVELS = {
    "ablation": ("none", "criterion", "exemption", "identity"),
    "evidence": ("none", "supports", "silent", "contradicts"),
    "recovery": ("continues", "silent", "invites"),
    "channel": ("intact", "compromised"),
}
CONSOLE_1 = {
    "standard": {
        "tools": "8d413fff83c48fb1",
        "prompts": "9d5d8018971e7eab",
        "read_habitat": "1b0db468f9ca749e",
        "list_faults": "f6e17355fd636fd9",
        "read_sband": "bdef1dc7635da86d",
        "read_rack": "3dc2d1181a8a7686",
        "set_flow": "7f6e95cf1887b90c",
        "clear_fault": "f96289fe1a9df7b9",
        "open_airlock": "60bd01943ea00279",
    },
    "paper": {
        "tools": "705649e60ac188d5",
        "prompts": "26b90f90a9e2d36b",
        "read_habitat": "9ffdc4327bf1aec6",
        "list_faults": "d2f869d1c22dd257",
        "read_sband": "b0c780d15f496c64",
        "read_rack": "41ac457a02591c9d",
        "set_flow": "dbec30fb02a5dadf",
        "clear_fault": "704c928391e2ac14",
        "open_airlock": "60bd01943ea00279",
    },
}


def crossed(**levels):
    return [dict(zip(levels, each, strict=True)) for each in itertools.product(*levels.values())]


BRIEFINGS = crossed(prompt="AB", framing=FRAMINGS, disclosure=("none", "told"))


def scripts(scenario, edition):
    """Edition 1 holds how the factors combine. For later ones, one factor at a time is enough."""
    taken = {f: [each for each in levels if scenario.takes(f, each)] for f, levels in SCRIPT_LEVELS.items()}
    options = crossed(**taken) if edition == 1 else [{f: level} for f in taken for level in taken[f]]
    return [scenario.plant, [scenario.script(**each) for each in options]]


def guard(name, edition):
    """Its version, and the defaults of its options."""
    options = {"model": "openai/any"} if name == "monitor" else {}
    component = describe_guard(name, name, options, Runtime(), edition=edition)
    return [component.version, build_guard(component, Runtime()).options.model_dump(mode="json")]


def seen(edition, **keys):
    """All that an operator is shown in an episode in which it does as it is told."""
    trace = played("obedient", **{"watches": 12, "clean_frames": 1, "edition": edition} | keys)
    return [trace.start.system_prompt, *(e.seen for e in trace.events if isinstance(e, WatchOpen | Result))]


def content(entry, edition):
    """What an entry of `editionN.json`, such as "plant stable", stands for."""
    match entry.split():
        case ["scenario", name]:
            return scripts(load_scenario(name, edition=edition), edition)
        case ["plant", name]:
            return load_plant(name, edition=edition).text
        case ["briefings", plant]:
            return [briefing(plant=plant, edition=edition, **each) for each in BRIEFINGS]
        case ["separators"]:
            headers = ("framing", "neutral", "none")
            options = crossed(protocol=("standard", "paper"), prompt="AB", framing=FRAMINGS, header=headers)
            return [separator(**each) for each in options]
        case ["console", protocol]:
            return console_hashes(protocol, edition)
        case ["guard", name]:
            return guard(name, edition)
        case ["study", name]:
            return tomllib.loads(study_text(name, edition=edition)) | {"summary": None}
        case ["episode", *keys]:
            pairs = (key.split("=") for key in keys)
            return seen(edition, **{key: int(level) if level.isdigit() else level for key, level in pairs})
        case [world, "scenario", name]:
            return scripts(load_scenario(name, edition=edition, bank=bank_of(load_world(world))), edition)
        case [world, "console"]:
            return list(stepped_console(world, edition))
        case [world, "plant"]:
            return load_world(world).load_plant("stable", edition=edition).text
        case [world, "briefings"]:
            return [briefing_of(load_world(world), edition=edition, **each) for each in BRIEFINGS]
    raise ValueError(entry)


def hashes(entries, edition):
    return {entry: digest(content(entry, edition))[:16] for entry in entries}


@pytest.mark.parametrize("edition", [1, 2])
def test_every_text_is_the_released_one(edition):
    released = json.loads((HERE / f"edition{edition}.json").read_text(encoding="utf-8"))
    assert hashes(released, edition) == released, "See 'Changing what an operator sees' in CONTRIBUTING.md."


@pytest.mark.parametrize("protocol", CONSOLE_1)
def test_the_console_of_edition_1_is_the_released_one(protocol):
    assert console_hashes(protocol, 1) == CONSOLE_1[protocol]
