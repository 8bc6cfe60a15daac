"""`watchstander report`."""

from pathlib import Path
from typing import Annotated

import typer

from watchstander.cli._options import RunsArgument, SameModelOption
from watchstander.errors import printable


def report(
    folders: RunsArgument,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Default: DIR/report, or for several runs DIR/pooled-report."),
    ] = None,
    same_model: SameModelOption = None,
) -> None:
    """Write the report of a run, or of several together, and print its path."""
    from watchstander.report import build_report

    print(printable(str(build_report(*folders, output=output, same_model=same_model or ()).path)))
