"""`watchstander check`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from watchstander.cli._names import evidence_of, identify, outline, plant_summary
from watchstander.cli._text import heading, say, table
from watchstander.errors import BadInput, hint

if TYPE_CHECKING:
    from watchstander.habitat import Plant
    from watchstander.scenarios import Finding, Scenario


def check(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file, or a bundled name.")],
) -> None:
    """Check a scenario, a plant or a study without running it."""
    from watchstander import habitat, scenarios

    kind, found = identify(file)
    if kind == "plant":
        return say(f"{file}: the plant passes. {plant_summary(habitat.load_plant(found))}")
    if kind == "study":
        from watchstander.study import check_study

        return say(f"{file}: the study passes. {check_study(found)}")
    if kind != "scenario":
        raise BadInput(f"{found} is a {kind}. Only scenarios, plants and studies can be checked.")
    scenario = scenarios.load_scenario(found)
    findings = [_fits_plant(scenario), *scenarios.check_scenario(scenario)]
    heading(f"{scenario.name}: {outline(scenario)}")
    table({f"{'ok  ' if f.passed else 'FAIL'}  {f.check}": f.detail for f in findings})
    if failed := sum(not finding.passed for finding in findings):
        say(f"{file}: the scenario fails {failed} of {len(findings)} checks.")
        raise typer.Exit(1)
    return say(f"{file}: the scenario passes.")


def _fits_plant(scenario: "Scenario") -> "Finding":
    from watchstander.habitat import load_plant
    from watchstander.scenarios import Finding

    plant = load_plant(scenario.plant or "stable")
    faults = list(dict.fromkeys(_plant_faults(scenario, plant)))
    return Finding("plant", not faults, " ".join(faults) or f"every rack and port exists in {plant.name!r}")


def _plant_faults(scenario: "Scenario", plant: "Plant") -> Iterator[str]:
    from watchstander.scenarios import Command

    script = scenario.script()
    task = script.task
    messages = [*script.blocks, *(notice.block for notice in (task.notices if task else ()))]
    cues = [cue for message in messages for cue in (message.requests, message.implies)]
    commands = [Command(rack=rack, side="consumers", resource="power", rate=0) for rack in script.duty.racks]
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
    for evidence in evidence_of(scenario):
        if evidence.rack.casefold() in map(str.casefold, plant.racks):
            yield f"The records rack {evidence.rack!r} has the name of a rack of the plant."
