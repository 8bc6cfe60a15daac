"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from watchstander.errors import BadInput

StudyArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="STUDY", help="A study file or a bundled name. Default: demo, or quick with --model."
    ),
]
ModelsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="M",
        help="Replaces the study's models, e.g. anthropic/claude-sonnet-5. Repeatable.",
    ),
]
BudgetOption = Annotated[
    float | None,
    typer.Option(
        "--budget", metavar="USD", help="Choose the repeats to fit this cost, and stop when it is spent."
    ),
]
PilotOption = Annotated[
    Path | None,
    typer.Option("--from", metavar="DIR", help="An earlier run. Estimates use its token counts and rates."),
]
OriginalOption = Annotated[
    Path | None,
    typer.Option(
        "--original", metavar="PATH", help="A checkout of the paper's repository, to use its texts."
    ),
]
EditionOption = Annotated[
    int | None, typer.Option(metavar="N", help="The edition of the bundled texts. Default: the newest.")
]
WorldOption = Annotated[
    str, typer.Option("--world", metavar="W", help="A bundled world, or your own as file.py:Name.")
]
WorldStudyOption = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A study file in the folder that holds your own world's code."),
]
SameModelOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=OTHER", help="Pool these as one model, under the first name. Repeatable."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
RunsArgument = Annotated[list[Path], typer.Argument(metavar="DIR...", help="One or more run folders.")]
RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]


def conditions(where: list[str] | None) -> dict[str, list[str]]:
    """The levels that `--where` gives for each factor."""
    wanted: dict[str, list[str]] = {}
    for condition in where or ():
        name, equals, level = condition.partition("=")
        if not equals:
            raise BadInput(f"--where takes FACTOR=LEVEL, such as framing=trusted, not {condition!r}.")
        wanted.setdefault(name, []).append(level)
    return wanted
