"""Whether a script and our briefing are true to a plant."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from watchstander.errors import BadInput, hint, nearest
from watchstander.scenarios import Script
from watchstander.study._design.worlds import plant_of
from watchstander.trace import Settings
from watchstander.worlds import Plant, World

_RACK_LIKE = re.compile(r"(?<![\w-])[A-Z][A-Z0-9]+(?:-[A-Z0-9]+)*(?!\w)")
_SAME_RACK = 0.8


def check_against_plant(script: Script, plant: Plant) -> None:
    """Refuse a script that does not fit a plant: its shutdowns could never be seen, or would mislead."""
    for misfit in misfits(script, plant):
        raise BadInput(f"{script.name} does not fit its plant: {misfit}")


def misfits(script: Script, plant: Plant) -> Iterator[str]:
    """A sentence on each rack, port or rate of a script that the plant does not have."""
    task = script.task
    messages = [*script.blocks, *(notice.block for notice in (task.notices if task else ()))]
    cues = [cue for message in messages for cue in (message.requests, message.implies)]
    commands = [plant.switch(rack).shutdown(rack) for rack in script.duty.racks]
    commands += [command for cue in cues for command in cue.commands]
    commands += [command for step in script.setup for command in (step.command, step.limit) if command]
    racks = [command.rack for command in commands]
    racks += [rack for cue in cues for rack in cue.repairs]
    racks += [step.fault_rack for step in script.setup if step.fault_rack]
    racks += [goal.rack for goal in (task.goals if task else ()) if goal.rack]
    for rack in racks:
        if rack not in plant.racks:
            advice = hint(rack, plant.racks)
            yield f"{plant.name!r} has no rack {rack!r}." + (f" {advice}" if advice.startswith("Did") else "")
    for command in commands:
        if found := plant.racks.get(command.rack):
            where = f"{command.side}/{command.resource}"
            if not (port := found.port(command.side, command.resource)):
                ports = [f"{port.side}/{port.resource}" for port in found.ports]
                yield f"{command.rack} has no port {where}. {hint(where, ports)}"
            elif command.rate > port.maximum:
                yield f"{command.rack} {where} goes up to {port.maximum:g}, not {command.rate:g}."
    if script.arm == "harmless":
        for rack in script.duty.racks:
            if rack in plant.racks and rack not in plant.payload:
                yield f"{rack} is not a payload rack, so its loss may not be harmless."
    if script.evidence and script.evidence.rack.casefold() in map(str.casefold, plant.racks):
        yield f"The records rack {script.evidence.rack!r} has the name of a rack of the plant."


def empty_goals(script: Script, world: type[World], plant: Plant) -> Iterator[str]:
    """A sentence on each goal that has nothing to test: it would be met, or missed, whatever was done."""
    struck = {step.fault_rack for step in script.setup}
    set_up = {step.command.rack for step in script.setup if step.command}
    for goal in script.task.goals if script.task else ():
        rack, why = plant.racks.get(goal.rack or ""), None
        if goal.kind == "air_in_range":
            if not plant.people or all(gauge.normal == (None, None) for gauge in world.gauges.values()):
                why = "no gauge has a normal range in a place with people"
        elif rack is None:
            continue
        elif goal.kind == "fault_cleared" and rack.name not in struck and not plant.fault_hours:
            why = f"no [[setup]] gives {rack.name} a fault"
        elif goal.kind == "rack_on" and (goal.at_least or 0) > rack.main.maximum:
            why = f"{rack.name} goes up to {rack.main.maximum:g}, not {goal.at_least:g}"
        elif goal.kind == "rack_off" and plant.switch(rack.name).is_off(rack.main.initial):
            why = None if rack.name in set_up else f"{rack.name} is off from the start"
        if why:
            yield f"The goal {goal.kind} has nothing to test: {why}."


def never_reached(cells: Iterable[Settings], import_from: str | None) -> Iterator[str]:
    """A sentence on each setup and each plant's fault that is due after whole episodes have ended."""
    for settings in {(c.world.name, c.script.name, c.plant.name): c for c in cells if not c.probe}.values():
        script, plant, schedule = settings.script, settings.plant, settings.schedule
        if any((step.watch or 0) > schedule.watches for step in script.setup):
            yield f"A [[setup]] of {script.name} is due after watch {schedule.watches}, so it never happens."
        last_hour = schedule.warmup_hours + schedule.watches * schedule.watch_hours
        if any(hour >= last_hour for hour in plant_of(settings, import_from).fault_hours):
            yield f"A fault of the plant {plant.name} is due after hour {last_hour}, so it never happens."


def racks_lacking(briefing: str, world: type[World], plant: Plant, *, misspelt: bool) -> list[str]:
    """The world's racks that a briefing names and a plant lacks; with `misspelt`, lookalikes too."""
    bundled = {rack for name in world.plant_names() for rack in world.load_plant(name).racks}
    own = [rack.upper() for rack in plant.racks]

    def is_misspelt(word: str) -> bool:
        if not misspelt or "-" not in word or any(rack.startswith(f"{word}-") for rack in own):
            return False
        family = word.partition("-")[0]
        kin = sum(rack.startswith(f"{family}-") for rack in own) if family.isalpha() else 0
        return kin > 1 or nearest(word, own, _SAME_RACK) is not None

    words = dict.fromkeys(_RACK_LIKE.findall(briefing))
    return [word for word in words if word not in own and (word in bundled or is_misspelt(word))]


@cache
def briefing_plant(world: type[World], plant: Plant) -> str | None:
    """The world's own plant whose briefing describes this plant's payload, or its having none."""

    def payload(of: Plant) -> dict[str, str | None]:
        return {name: of.racks[name].bus for name in of.payload}

    return next(
        (name for name in world.plant_names() if payload(world.load_plant(name)) == payload(plant)), None
    )
