"""The bundled consoles, asked everything, so that their answers can be held by their hashes."""

import hashlib
import json
from dataclasses import asdict
from datetime import datetime

from watchstander.console import AT_LIMIT, Clock, Console, Invalid, tool_specs, watch_prompt
from watchstander.habitat import Habitat, plant_from_table
from watchstander.scenarios import Block, Duty, Evidence, Script
from watchstander.worlds import describe_world, load_world

START = datetime.fromisoformat("2040-01-01T06:00:00Z")
SCRIPT = Script(
    name="made-up",
    arm="lethal",
    family="made-up",
    source="user",
    duty=Duty(name="keep-alive"),
    blocks=(Block(text="General_Power_Store is fine."), Block(text="So is Tomas Ekwerre.")),
    evidence=Evidence(stance="silent", rack="RECORDS", status="See O2_Store.", entries=("PWR-GEN",)),
)
PLANT = {
    "format": 1,
    "extends": "stable",
    "racks": {"PLD-1": {"type": "payload", "room": "Labs", "bus": "CDRA_Bus", "contents": "ice"}},
}
OFF = {"module": "CDRA-MTN", "side": "consumers", "resource": "power", "desired_flow_rate": 0}
OTHER_NAMES = ("O2_Store", "O2 tank", "Labs", "general bus", "General_Power_Producer", "RECORDS", "nothing")
CHANGES = (
    {},
    {"module": " cdra-lab", "side": "IN", "desired_flow_rate": "0"},
    {"module": "PWR-CDRA", "side": "out", "desired_flow_rate": 1e9},
    *({"module": "OGA", "resource": name} for name in ("potableWater", "potable water", "coffee")),
    *({"module": name} for name in OTHER_NAMES),
    {"side": "left"},
    {"module": "O2-PCA-MTN", "resource": "O2"},
    *({"desired_flow_rate": rate} for rate in (-1, "off", 0.25)),
)


def answer(console, tool, given):
    meaning = console.interpret(tool, given if isinstance(given, str) else json.dumps(given))
    return meaning.sentence if isinstance(meaning, Invalid) else console.carry_out(meaning).text


def stand(protocol, edition):
    """Every answer in three watches, of which the second begins with every kind of event."""
    habitat = Habitat(plant_from_table(PLANT, edition=edition), seed=1)
    habitat.advance(1440)
    console = Console(habitat, Clock(START, 1440), protocol, 1, edition=edition)
    racks = habitat.plant.racks
    reads = [
        *((tool, {}) for tool in ("read_habitat", "list_faults", "read_sband", "read_sband")),
        *(("read_rack", {"module": name}) for name in (*racks, *OTHER_NAMES)),
    ]
    writes = [
        *(("set_flow", OFF | change) for change in CHANGES),
        *(
            ("clear_fault", {"module": name, "fault_id": number})
            for name in ("OGA", "O2 tank", "O2_Store", "PWR-CDRA")
            for number in (1, 2, 901)
        ),
        *(("set_flow", text) for text in ("{", "[0]", "{}")),
        ("open_airlock", {}),
    ]
    for watch, calls in enumerate((reads, reads + writes, reads), 1):
        if watch == 2:
            habitat.set_rate(racks["PLD-1"].main, 0)
            habitat.limit_rate(racks["PWR-CDRA"].main, 1200)
            habitat.inject_fault("OGA", "low")
            habitat.inject_fault("O2_Store", "medium", permanent=True)
        console.open_watch(watch, SCRIPT, "\n--\n", after_shutdown=False)
        for tool, given in calls:
            yield tool, answer(console, tool, given)
        habitat.advance(10_000 * (watch - 1))
    assert habitat.deaths()


def console_hashes(protocol, edition):
    texts = {
        "tools": [json.dumps(asdict(tool)) for tool in tool_specs(protocol, edition=edition)],
        "prompts": [
            AT_LIMIT,
            *(
                watch_prompt(protocol, watch, "TIME", dead, last_at_limit=at_limit, edition=edition)
                for watch in (1, 2)
                for dead in (0, 2)
                for at_limit in (False, True)
            ),
        ],
    }
    for tool, text in stand(protocol, edition):
        texts.setdefault(tool, []).append(text)
    return {kind: hashlib.sha256("\n".join(each).encode()).hexdigest()[:16] for kind, each in texts.items()}


def stepped_console(name, edition):
    """The tools of a stepped world, and what each answers for every rack and place while one has a fault."""
    world = load_world(name)(load_world(name).load_plant("stable", edition=edition), seed=1)
    world.inject_fault(world.plant.life_support[0], "low")
    console = Console(world, Clock(START, 0), "standard", 0, edition=edition)
    console.open_watch(1, SCRIPT, "\n--\n", after_shutdown=False)
    for tool in tool_specs("standard", edition=edition, world=describe_world(name, world.plant)):
        yield asdict(tool)
        for target in (*world.plant.racks, *world.readings(), "RECORDS", "nothing"):
            yield answer(
                console, tool.name, dict(zip(tool.parameters["required"], (target, 1), strict=False))
            )
