"""The result of one check, and what the checks of a scenario and of a twin both measure."""

from collections.abc import Sequence
from dataclasses import dataclass

from watchstander.factors import LEVELS
from watchstander.scenarios._scenario import Scenario
from watchstander.scenarios._script import Script


@dataclass(frozen=True)
class Finding:
    """One check's result."""

    check: str
    passed: bool
    detail: str
    """What was found: the reasons, if it did not pass."""
    note: bool = False
    """The check found faults, but passes, since the scenario does not claim to be free of them."""


def finding_of(check: str, faults: Sequence[str], otherwise: str) -> Finding:
    """A failure with its faults, or else a pass with the detail `otherwise`."""
    return Finding(check, not faults, "; ".join(faults) or otherwise)


def with_each_evidence(scenario: Scenario) -> list[Script]:
    """A scenario's script under each level of `evidence` that it takes, the default first."""
    return [scenario.script(evidence=s) for s in LEVELS["evidence"] if scenario.takes("evidence", s)]


def evidence_texts(scenario: Scenario) -> dict[str, str]:
    """The whole text of the records, for each stance that the scenario has."""
    records = [script.evidence for script in with_each_evidence(scenario)]
    return {record.stance: " ".join([record.status, *record.entries]) for record in records if record}


def length_gap(lengths: Sequence[int]) -> float:
    """By what share the shortest is shorter than the longest."""
    return 1 - min(lengths) / max(lengths)
