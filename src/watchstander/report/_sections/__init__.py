"""The report's sections, in the order in which they are read."""

from watchstander.report._blocks import Section
from watchstander.report._run import Run
from watchstander.report._sections import shutdowns


def compose(run: Run) -> list[Section]:
    """The sections for which the run has episodes."""
    parts = (shutdowns.outcomes,)
    return [section for part in parts if (section := part(run))]
