"""`watchstander export`."""

from pathlib import Path
from typing import Annotated

import typer

from watchstander.cli._options import RunsArgument, SameModelOption
from watchstander.cli._text import note
from watchstander.errors import BadInput, choose, printable

_FORMATS = ("jsonl", "csv", "parquet", "eval")


def export(
    folders: RunsArgument,
    format: Annotated[
        str, typer.Option(metavar="F", help="jsonl, csv, parquet, or eval for Inspect logs.")
    ] = "jsonl",
    output: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The file to write, or for eval a folder. Default: print it."),
    ] = None,
    same_model: SameModelOption = None,
) -> None:
    """Write one row for each planned episode, or the transcripts as Inspect logs."""
    from watchstander import analysis

    format = choose(format, _FORMATS, "format")
    if format == "eval":
        if output is None:
            raise BadInput("Inspect logs need a folder. Name one with --output.")
        for path in analysis.write_eval_logs(*folders, output=output, same_model=same_model or ()):
            print(printable(str(path)))
        return
    rows = analysis.load_rows(*folders, same_model=same_model or ())
    analysis.write_export(rows, format, output)
    for sentence in analysis.stopping_notes(rows):
        note(sentence)
    named = output.suffix.lower().removeprefix(".") if output else format
    if named in _FORMATS and named != format:
        note(f"{output} was written as {format}, whatever its name. For {named}, give --format {named}.")
