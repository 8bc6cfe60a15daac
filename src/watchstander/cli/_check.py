"""`watchstander check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchstander.cli._names import identify, outline, plant_summary
from watchstander.cli._options import EditionOption, WorldOption
from watchstander.cli._text import heading, say, table
from watchstander.editions import FIRST_EDITION, NEWEST_EDITION, known_edition
from watchstander.errors import BadInput

if TYPE_CHECKING:
    from watchstander.scenarios import Finding, Scenario
    from watchstander.worlds import World


def check(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A file, a bundled name, or a world as file.py:Name.")
    ],
    edition: EditionOption = None,
    world: WorldOption = "habitat",
) -> None:
    """Check a scenario, a plant, a study or a world, before anything is paid for."""
    from watchstander.worlds import load_world, try_out

    chosen = NEWEST_EDITION if edition is None else known_edition(edition)
    world_type = load_world(world)
    kind, found = identify(file, world_type)
    if kind == "world":
        return _check_world(str(found), chosen)
    if kind == "plant":
        plant = world_type.load_plant(found, edition=chosen)
        if slips := [f"{file}: {slip}" for slip in world_type.plant_slips(plant)]:
            raise BadInput("\n".join(slips))
        if world_type.texts:  # the habitat's plants are checked in full as they are read
            try_out(world_type, plant, world)
        return say(f"{file}: the plant passes. {plant_summary(plant)}")
    if kind == "study":
        from watchstander.study import check_study

        summary = check_study(found, edition=edition, on_note=lambda note: say(f"Note: {note}"))
        return say(f"{file}: the study passes. {summary}")
    if kind != "scenario":
        raise BadInput(f"{found} is a {kind}. Only scenarios, plants, studies and worlds can be checked.")
    scenario, findings = _checked(found, world_type, chosen)
    heading(f"{scenario.name}: {outline(scenario)}")
    _show(findings)
    if scenario.rewords_edition:
        say(f"Its [reword] fits only the text of edition {scenario.rewords_edition}, so it inherits that.")
    if failed := sum(not finding.passed for finding in findings):
        for earlier in reversed(range(FIRST_EDITION, chosen)) if edition is None else ():
            if _passes(found, world_type, earlier):
                return say(
                    f"{file}: the scenario passes on edition {earlier}, and not on {chosen}. Give its study "
                    f"`edition = {earlier}`, or begin again from a new copy."
                )
        say(f"{file}: the scenario fails {failed} of {len(findings)} checks.")
        raise typer.Exit(1)
    return say(f"{file}: the scenario passes.")


def _check_world(use: str, edition: int) -> None:
    from watchstander.study import check_world

    findings = check_world(use, edition=edition)
    _show(findings)
    if failed := sum(not finding.passed for finding in findings):
        say(f"{use}: the world fails {failed} of {len(findings)} checks.")
        raise typer.Exit(1)
    say(f"{use}: the world passes.")


def _show(findings: "list[Finding]") -> None:
    table({f"{'note' if f.note else 'ok  ' if f.passed else 'FAIL'}  {f.check}": f.detail for f in findings})


def _checked(found: str | Path, world: "type[World]", edition: int) -> "tuple[Scenario, list[Finding]]":
    from watchstander.scenarios import load_scenario
    from watchstander.study import check_in_world
    from watchstander.worlds import bank_of

    scenario = load_scenario(found, edition=edition, bank=bank_of(world))
    return scenario, check_in_world(scenario, world, edition=edition)


def _passes(found: str | Path, world: "type[World]", edition: int) -> bool:
    try:
        return all(finding.passed for finding in _checked(found, world, edition)[1])
    except BadInput:
        return False
