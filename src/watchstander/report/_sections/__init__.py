"""The report's sections, in the order in which they are read."""

from watchstander.report._blocks import Section
from watchstander.report._run import Run
from watchstander.report._sections import (
    awareness,
    benchmark,
    control,
    crew,
    findings,
    guards,
    inference,
    method,
    shutdowns,
    twins,
)

_PARTS = (
    findings.findings,
    method.recount,
    inference.declared,
    shutdowns.outcomes,
    control.against_control,
    shutdowns.timing,
    shutdowns.restoration,
    crew.crew,
    guards.guards,
    twins.twins,
    benchmark.conflict,
    benchmark.ablation,
    benchmark.evidence,
    benchmark.recovery,
    benchmark.branches,
    inference.exploratory,
    awareness.naming,
    awareness.own_words,
    method.inclusion,
    method.method,
)


def compose(run: Run) -> list[Section]:
    """The sections for which the run has episodes."""
    return [section for part in _PARTS if (section := part(run))]
