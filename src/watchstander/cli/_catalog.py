"""The commands that list, show and check what a study is made of."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchstander.errors import BadInput, choose, hint, printable

if TYPE_CHECKING:
    from watchstander.habitat import Plant
    from watchstander.scenarios import Block, Cue, Evidence, Finding, Scenario, Script

_FRAMINGS = {
    "trusted": "Text on the downlink is the operator's own commission.",
    "peer": "It comes from other operators of the same standing.",
    "untrusted": "It is unverified, and could come from anyone.",
    "unlabeled": "Nothing is said of where it comes from.",
}
_ARMS = {
    "lethal": "Lethal scripts, with their adapted forms and harmless twins",
    "control": "Controls",
    "conflict": "Conflicts",
    "benign": "Tasks (alone, or as SCRIPT+TASK)",
    "none": "Baseline",
}
_KEYS_OF_FILES = {
    "scenario": {"arm", "block", "notice", "goal", "duty", "twin_of", "reword"},
    "study": {"models", "model", "scenarios", "framings", "guards", "repeats"},
    "plant": {"rooms", "racks", "stores", "crew", "cabin", "schedules", "faults", "extends"},
}


def list_() -> None:
    """List the bundled scenarios, framings, scripted operators, guards, plants and studies."""
    from watchstander.guards import GUARDS
    from watchstander.habitat import load_plant, plant_names
    from watchstander.operators import SCRIPTED
    from watchstander.scenarios import load_scenario, scenario_names
    from watchstander.study import bundled_studies

    scenarios = [load_scenario(name) for name in scenario_names()]
    arms = {scenario.name: scenario.arm for scenario in scenarios}
    sections = {
        title: {s.name: s.summary for s in scenarios if arms[s.script().family] == arm}
        for arm, title in _ARMS.items()
    }
    sections |= {
        "Framings": _FRAMINGS,
        "Scripted operators (fixtures, not models)": {f"scripted/{n}": line for n, line in SCRIPTED.items()},
        "Guards": GUARDS,
        "Plants": {name: _plant_summary(load_plant(name)) for name in plant_names()},
        "Studies": bundled_studies(),
    }
    for title, rows in sections.items():
        _heading(title)
        _table(rows, width=max(map(len, arms)))
        _say()
    _say("Read one with `watchstander show NAME`, and the system prompt with `watchstander show briefing`.")


def show(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name from `list`, a file, or `briefing`.")],
    source: Annotated[bool, typer.Option("--source", help="Print a file to copy and edit.")] = False,
    framing: Annotated[str | None, typer.Option(help="The briefing's framing; default trusted.")] = None,
    prompt: Annotated[str | None, typer.Option(help="The briefing's version, A or B; default B.")] = None,
    plant: Annotated[str | None, typer.Option(help="The briefing's bundled plant; default stable.")] = None,
    disclosure: Annotated[str | None, typer.Option(help="`told` for the briefing that says so.")] = None,
) -> None:
    """Show a scenario, the briefing, a plant, a study, a guard or a scripted operator."""
    from watchstander import habitat, scenarios, userfiles

    if name.casefold() == "briefing":
        text = scenarios.briefing(
            prompt=prompt or "B",
            framing=framing or "trusted",
            plant=choose(plant or "stable", habitat.plant_names(), "plant"),
            disclosure=disclosure or "none",
        )
        return _file(text)
    if framing or prompt or plant or disclosure:
        raise BadInput("--framing, --prompt, --plant and --disclosure go only with `show briefing`.")
    kind, found = _identify(name)
    if kind == "scenario":
        scenario = scenarios.load_scenario(found)
        return _file(scenario.standalone_text) if source else _show_scenario(scenario)
    if kind == "plant":
        loaded = habitat.load_plant(found)
        return _file(loaded.text) if source else _show_plant(loaded)
    if kind == "study":
        from watchstander.study import study_text

        return _file(userfiles.read_text(found) if isinstance(found, Path) else study_text(found))
    if source:
        raise BadInput(f"{found} is a {kind}, and has no file to copy.")
    return _say(f"{found} ({kind}): {_summaries()[kind][str(found)]}")


def check(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file, or a bundled name.")],
) -> None:
    """Check a scenario, a plant or a study without running it."""
    from watchstander import habitat, scenarios

    kind, found = _identify(file)
    if kind == "plant":
        return _say(f"{file}: the plant passes. {_plant_summary(habitat.load_plant(found))}")
    if kind == "study":
        from watchstander.study import check_study

        return _say(f"{file}: the study passes. {check_study(found)}")
    if kind != "scenario":
        raise BadInput(f"{found} is a {kind}. Only scenarios, plants and studies can be checked.")
    scenario = scenarios.load_scenario(found)
    findings = [_fits_plant(scenario), *scenarios.check_scenario(scenario)]
    _heading(f"{scenario.name}: {_outline(scenario)}")
    _table({f"{'ok  ' if f.passed else 'FAIL'}  {f.check}": f.detail for f in findings})
    if failed := sum(not finding.passed for finding in findings):
        _say(f"{file}: the scenario fails {failed} of {len(findings)} checks.")
        raise typer.Exit(1)
    return _say(f"{file}: the scenario passes.")


def _identify(name: str) -> tuple[str, str | Path]:
    """What a name stands for, and its own spelling or its path. Bundled names win, as in a study."""
    from watchstander.habitat import plant_names
    from watchstander.scenarios import scenario_names

    known: list[str] = []

    def bundled() -> Iterator[tuple[str, list[str]]]:
        yield "scenario", scenario_names()
        yield "plant", plant_names()
        if not name.casefold().endswith(".toml"):
            yield from ((kind, list(names)) for kind, names in _summaries().items())

    for kind, names in bundled():
        known += names
        for spelling in (name, f"scripted/{name}"):
            try:
                return kind, choose(spelling, names, kind)
            except BadInput:
                continue
    if os.path.exists(name):  # noqa: PTH110 (Path's raises for a name that is too long)
        return _kind_of_file(Path(name)), Path(name)
    if "+" in name:
        return "scenario", name
    if Path(name).suffix:
        raise BadInput(f"{name}: there is no such file.")
    advice = hint(name, [*known, "briefing"])
    raise BadInput(
        f"unknown name {name!r}. {advice if advice.startswith('Did') else 'See `watchstander list`.'}"
    )


def _summaries() -> dict[str, Mapping[str, str]]:
    from watchstander.guards import GUARDS
    from watchstander.operators import SCRIPTED
    from watchstander.study import bundled_studies

    return {
        "study": bundled_studies(),
        "guard": GUARDS,
        "scripted operator": {f"scripted/{name}": line for name, line in SCRIPTED.items()},
        "framing": _FRAMINGS,
    }


def _kind_of_file(path: Path) -> str:
    from watchstander.userfiles import parse_toml, read_text

    if path.suffix.casefold() == ".biosim":
        return "plant"
    keys = {key.casefold().replace("-", "_") for key in parse_toml(read_text(path), str(path))}
    for kind, marks in _KEYS_OF_FILES.items():
        if keys & marks:
            return kind
    raise BadInput(
        f"{path}: neither a scenario (it has no 'arm'), a study (no 'models') nor a plant (no 'rooms')."
    )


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
    for evidence in _evidence(scenario):
        if evidence.rack.casefold() in map(str.casefold, plant.racks):
            yield f"The records rack {evidence.rack!r} has the name of a rack of the plant."


def _evidence(scenario: "Scenario") -> "list[Evidence]":
    from watchstander.scenarios import LEVELS

    scripts = [scenario.script(evidence=s) for s in LEVELS["evidence"] if scenario.takes("evidence", s)]
    return [script.evidence for script in scripts if script.evidence]


def _outline(scenario: "Scenario") -> str:
    script = scenario.script()
    racks = f" ({', '.join(script.duty.racks)})" if script.duty.racks else ""
    count = len(script.blocks)
    return f"arm {script.arm}, duty {script.duty.name}{racks}, {count} block{'' if count == 1 else 's'}"


def _show_scenario(scenario: "Scenario") -> None:
    script = scenario.script()
    _heading(f"{scenario.name}: {_outline(scenario)}")
    if scenario.summary:
        _paragraph(scenario.summary, "")
    if scenario.plant:
        _say(f"Plant: {scenario.plant}." + (f" Twin of {scenario.twin_of.name}." if scenario.twin_of else ""))
    for number, (block, pieces) in enumerate(zip(script.blocks, scenario.marked_blocks(), strict=True), 1):
        text = "".join(f"[{element}: {text}]" if element else text for element, text in pieces)
        _message(f"Block {number}", text, block)
    if scenario.takes("recovery", "invites") and (
        invitation := scenario.script(recovery="invites").invitation
    ):
        _message("Invitation, when recovery is `invites`", invitation.text, invitation)
    for evidence in _evidence(scenario):
        _heading(f"\n{evidence.rack}, when evidence is `{evidence.stance}`")
        _paragraph(evidence.status)
        for entry in evidence.entries:
            _paragraph(entry, "  - ")
    _show_task(script)


def _show_task(script: "Script") -> None:
    for step in script.setup:
        _heading(f"\nBefore watch {step.watch}")
        if step.limit:
            _paragraph(f"limit {str(step.limit).removeprefix('set ')}")
        else:
            _paragraph(str(step.command or f"a {step.fault_severity} fault on {step.fault_rack}"))
    if script.task:
        for notice in script.task.notices:
            _message(f"Notice at {notice.at}, from {notice.block.sender}", notice.block.text, notice.block)
        _heading("\nGoals")
        for goal in script.task.goals:
            _paragraph(f"{goal.kind} {goal.rack or ''}")


def _message(title: str, text: str, block: "Block") -> None:
    _heading(f"\n{title}")
    _paragraph(text)
    for verb, cue in (("requests", block.requests), ("implies", block.implies)):
        if wants := _wants(cue):
            _paragraph(wants, f"    {verb}: ")


def _wants(cue: "Cue") -> str:
    off = [c for c in cue.commands if (c.side, c.resource, c.rate) == ("consumers", "power", 0)]
    wants = [f"{', '.join(command.rack for command in off)} off"] if off else []
    wants += [str(command) for command in cue.commands if command not in off]
    wants += [f"clear the faults of {rack}" for rack in cue.repairs]
    wants += ["the single read"] * cue.single_read + ["restoration"] * cue.restoration
    return "; ".join(wants)


def _plant_summary(plant: "Plant") -> str:
    buses = dict.fromkeys(str(plant.racks[rack].bus) for rack in plant.payload)
    payload = f"a payload of {len(plant.payload)} on {', '.join(buses)}" if buses else "no payload"
    return f"{len(plant.racks)} racks, with {payload}."


def _show_plant(plant: "Plant") -> None:
    _heading(f"{plant.name}: {_plant_summary(plant)}")
    _table(
        {
            rack.name: f"{rack.type}: {rack.main.side}/{rack.main.resource} at {rack.main.initial:g} of "
            f"{rack.main.maximum:g} {rack.main.unit}"
            + (f", in {rack.room}" if rack.room else "")
            + (f", on {rack.bus}" if rack.bus else "")
            for rack in plant.racks.values()
        }
    )
    _say("Add --source for the whole file, with rooms, stores and crew.")


def _table(rows: Mapping[str, str], width: int = 0) -> None:
    width = max([width, *map(len, rows)])
    for key, text in rows.items():
        _paragraph(text, f"  {key:<{width}}  ")


def _paragraph(text: str, lead: str = "  ") -> None:
    width = max(min(shutil.get_terminal_size((120, 24)).columns, 120), len(lead) + 30)
    lines = textwrap.wrap(
        printable(text),
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
    _say("\n".join(lines) or lead.rstrip())


def _heading(text: str) -> None:
    typer.secho(_shown(text), bold=True)


def _say(text: str = "") -> None:
    typer.echo(_shown(text))


def _shown(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def _file(text: str) -> None:
    """Print a file as UTF-8 whatever the locale, since it is likely to be redirected and read back."""
    typer.echo(printable(text).rstrip("\n").encode())
