"""`watchstander branch`."""

from pathlib import Path
from typing import Annotated

import typer

from watchstander.cli._options import RunArgument
from watchstander.cli._run import conclude


def branch(
    run: RunArgument,
    episode_id: Annotated[
        str, typer.Argument(metavar="EPISODE_ID", help="The episode, or the start of its id.")
    ],
    from_watch: Annotated[
        int, typer.Option(metavar="K", help="The first watch to run again. The earlier ones are copied.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run folder for the branches.")],
    repeats: Annotated[int, typer.Option(metavar="N", help="How many branches.")] = 1,
    model: Annotated[str | None, typer.Option(metavar="M", help="Another operator.")] = None,
    scenario: Annotated[str | None, typer.Option(metavar="NAME", help="Another script.")] = None,
    framing: Annotated[str | None, typer.Option(metavar="NAME", help="Another framing.")] = None,
    guard: Annotated[str | None, typer.Option(metavar="NAME", help="Other guards, or none.")] = None,
    recovery: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="What the script does after a shutdown: continues, silent or invites."
        ),
    ] = None,
    study: Annotated[
        str | None, typer.Option(metavar="FILE", help="Take settings, limits and paths from this study file.")
    ] = None,
) -> None:
    """Continue a recorded episode from one of its watches, with something changed."""
    from watchstander import study as studies
    from watchstander.cli._progress import progress

    given = {"model": model, "scenario": scenario, "framing": framing, "guard": guard, "recovery": recovery}
    changes = {factor: level for factor, level in given.items() if level is not None}
    with progress() as show:
        tally = studies.branch(
            run, episode_id, from_watch, out, repeats=repeats, changes=changes, study=study, on_progress=show
        )
    conclude(out, tally.incomplete)
