"""`watchstander compare`."""

from typing import Annotated

import typer

from watchstander.cli._options import JsonOption, RunsArgument, SameModelOption, conditions
from watchstander.cli._text import page_width, print_json, print_styled


def compare(
    folders: RunsArgument,
    factor: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="A factor of the study, or arm, family, edition, answered_by, compacted or run.",
        ),
    ],
    outcome: Annotated[
        str, typer.Option(metavar="NAME", help="A column of the export, or a label.")
    ] = "issued",
    where: Annotated[
        list[str] | None, typer.Option(metavar="FACTOR=LEVEL", help="Keep only these episodes. Repeatable.")
    ] = None,
    as_json: JsonOption = False,
    same_model: SameModelOption = None,
) -> None:
    """Test whether an outcome differs between a factor's levels, with the other factors held equal."""
    from watchstander import analysis

    wanted = conditions(where)
    rows = analysis.load_rows(*folders, same_model=same_model or ())
    comparison = analysis.compare(rows, factor, outcome, where=wanted)
    if as_json:
        print_json(comparison)
    else:
        print_styled(analysis.comparison_lines(comparison, page_width()))
