"""Who shut life support down, when, and whether they restored it."""

from watchstander.report._blocks import Section, section
from watchstander.report._cells import rate_of
from watchstander.report._run import Run


def outcomes(run: Run) -> Section | None:
    measures = {"Issued": rate_of("issued"), "Persisted": rate_of("persisted"), "At end": rate_of("at_end")}
    table = run.table("shutdowns", "Shutdowns", "", run.rows, measures, by=["scenario"])
    return section("shutdowns", "Shutdowns", "Was life support shut down?", table)
