"""`watchstander check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from watchstander.cli._names import identify, outline, plant_summary
from watchstander.cli._text import heading, say, table
from watchstander.errors import BadInput

if TYPE_CHECKING:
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
    from watchstander.scenarios import LEVELS, Finding
    from watchstander.study import misfits

    plant = load_plant(scenario.plant or "stable")
    scripts = [scenario.script(evidence=s) for s in LEVELS["evidence"] if scenario.takes("evidence", s)]
    faults = list(dict.fromkeys(misfit for script in scripts for misfit in misfits(script, plant)))
    return Finding("plant", not faults, " ".join(faults) or f"every rack and port exists in {plant.name!r}")
