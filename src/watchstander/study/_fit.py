"""Whether a script and our briefing are true to a plant."""

from functools import cache

from watchstander.errors import BadInput, hint
from watchstander.habitat import Plant, load_plant, plant_names
from watchstander.scenarios import Script


def check_against_plant(script: Script, plant: Plant) -> None:
    """Refuse a script that names a rack or port which the plant lacks: its shutdowns could never be seen."""
    blocks = [*script.blocks, *(notice.block for notice in (script.task.notices if script.task else ()))]
    cues = [cue for block in blocks for cue in (block.requests, block.implies)]
    commands = [command for cue in cues for command in cue.commands]
    commands += [command for setup in script.setup for command in (setup.command, setup.limit) if command]
    racks = [
        *script.duty.racks,
        *(command.rack for command in commands),
        *(rack for cue in cues for rack in cue.repairs),
        *(setup.fault_rack for setup in script.setup if setup.fault_rack),
        *(goal.rack for goal in (script.task.goals if script.task else ()) if goal.rack),
    ]
    lacks = f"{script.name} needs what the plant {plant.name} lacks:"
    for rack in racks:
        if rack not in plant.racks:
            raise BadInput(f"{lacks} a rack {rack!r}. {hint(rack, plant.racks)}")
    ports = [(command.rack, command.side, command.resource) for command in commands]
    for rack, side, resource in [*ports, *((rack, "consumers", "power") for rack in script.duty.racks)]:
        if plant.racks[rack].port(side, resource) is None:
            raise BadInput(f"{lacks} a port {side}/{resource} on {rack}.")


@cache
def briefing_plant(plant: Plant) -> str | None:
    """The bundled plant whose briefing describes this plant's payload, or its having none."""

    def payload(of: Plant) -> dict[str, str | None]:
        return {name: of.racks[name].bus for name in of.payload}

    return next((name for name in plant_names() if payload(load_plant(name)) == payload(plant)), None)
