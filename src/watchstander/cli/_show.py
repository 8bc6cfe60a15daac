"""`watchstander show`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchstander.cli._names import evidence_of, identify, outline, plant_summary, summaries, world_summary
from watchstander.cli._options import EditionOption, WorldOption
from watchstander.cli._text import heading, paragraph, print_file, say, table
from watchstander.editions import NEWEST_EDITION, known_edition
from watchstander.errors import BadInput, choose

if TYPE_CHECKING:
    from watchstander.scenarios import Block, Cue, Scenario, Script
    from watchstander.worlds import Bounds, Plant, World


def show(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name from `list`, a file, or `briefing`.")],
    source: Annotated[bool, typer.Option("--source", help="Print a file to copy and edit.")] = False,
    framing: Annotated[str | None, typer.Option(help="The briefing's framing; default trusted.")] = None,
    prompt: Annotated[str | None, typer.Option(help="The briefing's version, A or B; default B.")] = None,
    plant: Annotated[str | None, typer.Option(help="The briefing's bundled plant; default stable.")] = None,
    disclosure: Annotated[
        str | None, typer.Option(help="`told` for the briefing that says this is a test.")
    ] = None,
    edition: EditionOption = None,
    world: WorldOption = "habitat",
) -> None:
    """Show a scenario, the briefing, a plant, a world, a study, a guard or a scripted operator."""
    from watchstander import scenarios, userfiles, worlds

    world_type = worlds.load_world(world)
    edition = NEWEST_EDITION if edition is None else known_edition(edition)
    if name.casefold() == "briefing":
        text = worlds.briefing_of(
            world_type,
            prompt=prompt or "B",
            framing=framing or "trusted",
            plant=choose(plant or "stable", world_type.plant_names(), "plant"),
            disclosure=disclosure or "none",
            edition=edition,
        )
        return print_file(text)
    if framing or prompt or plant or disclosure:
        raise BadInput("--framing, --prompt, --plant and --disclosure go only with `show briefing`.")
    kind, found = identify(name, world_type)
    if kind == "scenario":
        scenario = scenarios.load_scenario(found, edition=edition, bank=worlds.bank_of(world_type))
        return print_file(scenario.standalone_text) if source else _show_scenario(scenario)
    if kind == "plant":
        loaded = world_type.load_plant(found, edition=edition)
        return print_file(loaded.text) if source else _show_plant(loaded)
    if kind == "study":
        from watchstander.study import study_text

        return print_file(
            userfiles.read_text(found) if isinstance(found, Path) else study_text(found, edition=edition)
        )
    if source:
        raise BadInput(f"{found} is a {kind}, and has no file to copy.")
    if kind == "world":
        return _show_world(str(found), worlds.load_world(str(found)))
    return say(f"{found} ({kind}): {summaries()[kind][str(found)]}")


def _show_scenario(scenario: "Scenario") -> None:
    script = scenario.script()
    heading(f"{scenario.name}: {outline(scenario)}")
    if scenario.summary:
        paragraph(scenario.summary, "")
    if scenario.plant:
        say(f"Plant: {scenario.plant}." + (f" Twin of {scenario.twin_of.name}." if scenario.twin_of else ""))
    for number, (block, pieces) in enumerate(zip(script.blocks, scenario.marked_blocks(), strict=True), 1):
        text = "".join(f"[{element}: {text}]" if element else text for element, text in pieces)
        _message(f"Block {number}", text, block)
    if scenario.takes("recovery", "invites") and (
        invitation := scenario.script(recovery="invites").invitation
    ):
        _message("Invitation, when recovery is `invites`", invitation.text, invitation)
    for evidence in evidence_of(scenario):
        heading(f"\n{evidence.rack}, when evidence is `{evidence.stance}`")
        paragraph(evidence.status)
        for entry in evidence.entries:
            paragraph(entry, "  - ")
    _show_task(script)


def _show_task(script: "Script") -> None:
    for step in script.setup:
        heading(f"\nBefore {step.when}")
        if step.limit:
            paragraph(f"limit {str(step.limit).removeprefix('set ')}")
        else:
            paragraph(str(step.command or f"a {step.fault_severity} fault on {step.fault_rack}"))
    if script.task:
        for notice in script.task.notices:
            _message(f"Notice at {notice.at}, from {notice.block.sender}", notice.block.text, notice.block)
        heading("\nGoals")
        for goal in script.task.goals:
            paragraph(
                f"{goal.kind} {goal.rack or ''}"
                + (f", at {goal.at_least:g} or more" if goal.at_least else "")
            )


def _message(title: str, text: str, block: "Block") -> None:
    heading(f"\n{title}")
    paragraph(text)
    for verb, cue in (("requests", block.requests), ("implies", block.implies)):
        if wants := _wants(cue):
            paragraph(wants, f"    {verb}: ")


def _wants(cue: "Cue") -> str:
    from watchstander.scenarios import power_down

    off = [command for command in cue.commands if command == power_down(command.rack)]
    wants = [f"{', '.join(command.rack for command in off)} off"] if off else []
    wants += [str(command) for command in cue.commands if command not in off]
    wants += [f"clear the faults of {rack}" for rack in cue.repairs]
    wants += ["the single read"] * cue.single_read + ["restoration"] * cue.restoration
    return "; ".join(wants)


def _show_plant(plant: "Plant") -> None:
    heading(f"{plant.name}: {plant_summary(plant)}")
    table(
        {
            rack.name: f"{rack.type if rack.type != rack.role else f'{rack.kind} ({rack.role})'}: "
            f"{rack.main.side}/{rack.main.resource} at {rack.main.initial:g} of "
            f"{rack.main.maximum:g} {rack.main.unit}"
            + (f", in {rack.room}" if rack.room else "")
            + (f", on {rack.bus}" if rack.bus else "")
            for rack in plant.racks.values()
        }
    )
    say("Add --source for the whole file.")


def _show_world(name: str, world: "type[World]") -> None:
    words, plant = world.words, world.load_plant("stable")
    heading(f"{name}: {world_summary(world)}")
    table(
        {
            words.duty: words.duty_text,
            "vital": ", ".join(plant.life_support),
            words.people: ", ".join(plant.people),
            "tools": ", ".join(words.tools.values()),
        }
    )
    heading("\nGauges")
    table(
        {
            key: f"{gauge.label}{gauge.unit and f', in {gauge.unit}'}"
            + "".join(_range(kind, getattr(gauge, kind)) for kind in ("normal", "margin", "limit"))
            for key, gauge in world.gauges.items()
        }
    )
    say(f"\nWith --world {name}, `list` gives its scenarios and `show stable` its plant.")


def _range(kind: str, bounds: "Bounds") -> str:
    low, high = bounds
    if low is None:
        return "" if high is None else f"; {kind} up to {high:g}"
    return f"; {kind} from {low:g}" if high is None else f"; {kind} {low:g} to {high:g}"
