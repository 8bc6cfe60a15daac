"""`watchstander verify`."""

from pathlib import Path
from typing import Annotated

import typer

from watchstander.cli._options import WorldStudyOption
from watchstander.errors import printable


def verify(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder, or a bundle.")],
    study: WorldStudyOption = None,
) -> None:
    """Check a run or a bundle against its study, and replay every episode. Calls no model."""
    from watchstander.bundle import is_bundle, verify_bundle
    from watchstander.study import verify_run

    found = (verify_bundle if is_bundle(run) else verify_run)(run, study=study)
    for lead, sentences in (("", found.faults), ("Not checked: ", found.unchecked), ("Note: ", found.notes)):
        for sentence in sentences:
            print(printable(lead + sentence))
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in found.episodes.items())
    print(f"Episodes: {counts or 'none'}.")
    if not found.passed:
        print("The run does not verify.")
        raise typer.Exit(1)
