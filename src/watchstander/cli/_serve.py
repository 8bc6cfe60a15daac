"""`watchstander serve`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from watchstander.cli._run import conclude


def serve(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="A study file or a bundled name.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run folder. Use it again to resume.")],
    http: Annotated[
        int | None,
        typer.Option(
            metavar="PORT",
            min=0,
            max=65_535,
            help="Listen on 127.0.0.1, with a token. Default: standard input and output.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The client's name in the results. Default: mcp/agent."),
    ] = None,
) -> None:
    """Let an MCP client be the operator of a study, with one conversation for each episode."""
    from watchstander.cli._progress import progress
    from watchstander.study import serve as serve_study

    with progress() as show:
        tally = serve_study(study, out, model=model, http_port=http, on_progress=show)
    with redirect_stdout(sys.stderr if http is None else sys.stdout):
        conclude(out, tally.incomplete)
