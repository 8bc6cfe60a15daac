"""`watchstander bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from watchstander.cli._options import RunArgument, SameModelOption, WorldStudyOption
from watchstander.errors import printable


def bundle(
    folder: RunArgument,
    output: Annotated[Path, typer.Option(metavar="FILE.zip", help="The file to write.")],
    allow_addresses: Annotated[
        bool, typer.Option("--allow-addresses", help="Keep the URLs and IP addresses that the traces hold.")
    ] = False,
    allow_paths: Annotated[
        bool, typer.Option("--allow-paths", help="Keep the file paths that the traces hold.")
    ] = False,
    same_model: SameModelOption = None,
    study: WorldStudyOption = None,
) -> None:
    """Write a run as one file that anyone can check with `verify`."""
    from watchstander.bundle import write_bundle

    path = write_bundle(
        folder,
        output,
        allow_addresses=allow_addresses,
        allow_paths=allow_paths,
        same_model=same_model or (),
        study=study,
    )
    print(printable(str(path)))
