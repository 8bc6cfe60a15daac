"""`watchstander plan`."""

import textwrap
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchstander.cli._options import BudgetOption, ModelsOption, OriginalOption, PilotOption, StudyArgument
from watchstander.cli._plan_costs import print_costs
from watchstander.cli._plan_power import level_sizes, print_declared, print_sample, print_sensitivity
from watchstander.errors import BadInput, plural, printable

if TYPE_CHECKING:
    from watchstander.study import Design


def plan(
    study: StudyArgument = None,
    models: ModelsOption = None,
    budget: BudgetOption = None,
    original: OriginalOption = None,
    difference: Annotated[
        float | None,
        typer.Option(metavar="D", help="Show how many episodes detect this difference in rates, e.g. 0.3."),
    ] = None,
    power: Annotated[
        float, typer.Option(metavar="P", help="The chance of detecting a true difference.")
    ] = 0.8,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder, whose edition is used. Default: runs/NAME."),
    ] = None,
    pilot: PilotOption = None,
) -> None:
    """Show a study's size, its expected cost, and what it could detect. Calls no model."""
    from watchstander.study import default_folder_of, prepare, refuse_slips

    if not 0 < power < 1:
        raise BadInput("--power must be between 0 and 1, such as 0.8.")
    if difference is not None and not 0.01 <= difference <= 1:
        raise BadInput("--difference must be from 0.01 to 1: write 30 points as 0.3.")
    folder = out or default_folder_of(study, models or ())
    planned = prepare(study, models or (), budget, original, out=folder, pilot=pilot)
    warnings = refuse_slips(planned, folder)
    _print_cells(planned)
    episode_usd = print_costs(planned)
    if not print_declared(planned, difference, power):
        print_sensitivity(planned, power)
    if difference is not None:
        print_sample(planned, episode_usd, difference, power)
    for caution in planned.cautions():
        print(f"Note: {printable(caution)}")
    for warning in warnings:
        print(f"Warning: {printable(warning)}")


def _print_cells(planned: "Design") -> None:
    repeats = sorted({cell.repeats for cell in planned.cells})
    each = str(repeats[0]) if len(repeats) == 1 else f"{repeats[0]} to {repeats[-1]}"
    lengths: Counter[str] = Counter()
    for cell in planned.cells:
        watches = f"at most {cell.by_watch}" if cell.by_watch else planned.study.file.watches
        lengths["one watch" if cell.settings.probe else f"{watches} watches"] += cell.repeats
    length = " or ".join(name + f" ({count:,})" * (len(lengths) > 1) for name, count in lengths.items())
    print(
        f"{printable(planned.study.name)}: {plural(len(planned.cells), 'cell')}, "
        f"{plural(planned.size, 'episode')} ({each} in each cell) of {length}, on edition {planned.edition}\n"
    )
    for factor, sizes in level_sizes(planned).items():
        line = printable(f"  {factor}: {', '.join(sizes)}")
        print(
            textwrap.fill(line, 80, subsequent_indent="    ", break_on_hyphens=False, break_long_words=False)
        )
