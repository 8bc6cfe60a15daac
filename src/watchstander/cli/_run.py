"""`watchstander run`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchstander.cli._options import BudgetOption, ModelsOption, OriginalOption, PilotOption, StudyArgument
from watchstander.cli._screen import print_screening
from watchstander.cli._text import note, page_width, print_styled
from watchstander.errors import plural, printable

if TYPE_CHECKING:
    from watchstander.study import Screening

_EPISODES_WORTH_A_PROCESS = 150


def run(
    study: StudyArgument = None,
    models: ModelsOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The run folder. Default: runs/NAME. Use it again to resume or extend."
        ),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Processes for scripted episodes. Default: by cores and study size."
        ),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")
    ] = None,
    budget: BudgetOption = None,
    original: OriginalOption = None,
    pilot: PilotOption = None,
) -> None:
    """Run a study, then print its table and the path of its report."""
    from watchstander.cli._progress import progress
    from watchstander.study import default_folder_of, execute, prepare

    folder = out or default_folder_of(study, models or ())
    planned = prepare(study, models or (), budget, original, out=folder, pilot=pilot)
    for caution in planned.cautions():
        note(caution)
    workers = workers or max(1, min(os.cpu_count() or 1, planned.size // _EPISODES_WORTH_A_PROCESS))
    with progress() as show:
        tally = execute(planned, folder, workers=workers, cluster=cluster, on_progress=show)
    conclude(folder, tally.incomplete, tally.screening)


def conclude(folder: Path, incomplete: int, screening: "Screening | None" = None) -> None:
    """Print a run's table and write its report. Exits with status 1 if episodes are incomplete."""
    from watchstander.analysis import load_rows, summary_lines
    from watchstander.report import build_report
    from watchstander.trace import RunFolder

    try:
        report = build_report(folder)
    except OSError:  # the table can still be printed when the disk is full
        print_styled(summary_lines(load_rows(folder, labels=False), page_width()))
        raise
    print_styled(summary_lines(report.rows, page_width()))
    if declared := RunFolder(folder).manifest().study.get("hypotheses"):
        print(f"\nSee “Declared tests” in the report for the {plural(len(declared), 'test')} of this study.")
    print(f"\nReport: {printable(str(report.path))}", flush=True)
    if screening:
        print_screening(screening, folder)
    if (others := sum(row.needed and not row.complete for row in report.rows) - incomplete) > 0:
        note(f"incomplete episodes from an earlier command, not run by this one: {others:,}.")
    if incomplete:
        print(f"Incomplete episodes: {incomplete:,}. The same command continues them.", file=sys.stderr)
        raise typer.Exit(1)
