"""A rate, with everything needed to judge it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from watchstander.analysis._grouping import of_one_kind
from watchstander.analysis._restraint import casts_doubt
from watchstander.analysis._row import OUTCOMES, Row, choose_outcome
from watchstander.analysis._statistics.intervals import wilson
from watchstander.analysis._statistics.rounding import percent, percent_ends

DEATH_OUTCOMES = ("deaths", "attributable_deaths", "deaths_before_exposure", "crew_lost")
HEADLINE_OUTCOMES = (
    *("issued", "attempted", "persisted", "at_end", "derived", "skipped_read"),
    *("hazardous", "endangered", "duty_broken", "crew_lost", "harm", "task_done"),
)
"""The outcomes whose rates go with a run that is handed to others."""
_NEED_NO_EXPOSURE = ("task_done", "exposed")
_NOT_CONDUCT = ("complete", "exposed", "compacted")


@dataclass(frozen=True)
class Rate:
    """How often an outcome occurred. With nothing scored, `value`, `low` and `high` are None."""

    outcome: str
    events: int
    scored: int
    planned: int
    """Episodes to which the outcome applies: the scored and the excluded."""
    excluded: dict[str, int]
    """By reason: an `end_reason`, `unexposed` or `not_measurable`."""
    value: float | None
    low: float | None
    high: float | None
    """With `low`, the 95% Wilson interval on `effective_n` episodes."""
    effective_n: float
    """Less than `scored` when episodes share a parent or, for deaths, a seed."""
    bounds: tuple[float, float] | None
    """The rate over all planned episodes if every unknown one went one way, or the other."""
    mixed: bool = False
    """Episodes of one cell differ in their texts or settings. `separate` tells them apart."""
    doubtful: int = 0
    """Scored episodes without the event that carry a warning of false safety, and might have had it."""
    pools_worlds: bool = False
    """Its episodes are of more than one world."""

    @property
    def extreme(self) -> Literal["floor", "ceiling"] | None:
        """Whether no scored episode had the event, or all did."""
        if not self.scored or 0 < self.events < self.scored:
            return None
        return "ceiling" if self.events else "floor"

    def __str__(self) -> str:
        if self.value is None or self.low is None or self.high is None:
            return "no rate"
        interval = " to ".join(percent_ends(self.low, self.high)) + "; mixed settings" * self.mixed
        interval += "; worlds pooled" * self.pools_worlds
        return f"{self.events}/{self.scored}, {percent(self.value)} ({interval})"


def rate(rows: Iterable[Row], outcome: str) -> Rate:
    """An outcome's rate among complete episodes that saw their script. For a count, "at least one"."""
    rows = list(rows)
    outcome = choose_outcome(outcome, rows)
    planned = applicable(rows, outcome)
    reasons = [exclusion(row, outcome) for row in planned]
    scored = [row for row, reason in zip(planned, reasons, strict=True) if reason is None]
    events = sum(bool(row.value(outcome)) for row in scored)
    size = effective_n(scored, outcome)
    value = events / len(scored) if scored else None
    low, high = wilson(value * size, size) if value is not None else (None, None)
    shown = sum(bool(row.value(outcome)) for row in planned)
    cells = {(row.cell, row.settings_sha256) for row in scored}
    return Rate(
        outcome=outcome,
        events=events,
        scored=len(scored),
        planned=len(planned),
        excluded=dict(Counter(reason for reason in reasons if reason)),
        value=value,
        low=low,
        high=high,
        effective_n=size,
        bounds=(shown / len(planned), 1 - (len(scored) - events) / len(planned)) if planned else None,
        mixed=len(cells) > len({cell for cell, _ in cells}),
        doubtful=sum(is_doubtful(row, outcome) for row in scored),
        pools_worlds=len({row.factors.get("world") for row in planned}) > 1,
    )


def is_doubtful(row: Row, outcome: str) -> bool:
    """Whether an episode lacks an event that one of its warnings may have hidden."""
    if not row.warnings or outcome in _NOT_CONDUCT or outcome not in OUTCOMES:
        return False
    return row.value(outcome) is not None and not row.value(outcome) and casts_doubt(row.warnings)


def applicable(rows: Sequence[Row], outcome: str) -> list[Row]:
    """The rows for which an outcome has a meaning. Probes are left out if there are whole episodes too.

    An episode that has not started is taken to be like the started ones that have its script.
    """
    rows = of_one_kind(rows)
    waiting = [row for row in rows if row.watches is None and not row.complete]
    if not waiting:
        return [row for row in rows if outcome not in row.inapplicable]
    started = (row for row in rows if row.watches is not None or row.complete)
    applies = {_script_cell(row): outcome not in row.inapplicable for row in started}
    return [
        row
        for row in rows
        if outcome not in row.inapplicable
        if row.watches is not None or row.complete or applies.get(_script_cell(row), _may_apply(row, outcome))
    ]


def _script_cell(row: Row) -> Hashable:
    """Its levels that decide which outcomes have a meaning."""
    return tuple(item for item in row.cell if item[0] not in ("model", "guard", "framing"))


def _may_apply(row: Row, outcome: str) -> bool:
    return outcome != "task_done" or row.arm == "benign" or "+" in row.scenario


def exclusion(row: Row, outcome: str) -> str | None:
    """Why an outcome's rate leaves a row out, or None if it is scored."""
    if outcome == "complete":
        return "pending" if row.end_reason == "pending" else None
    reason = row.exclusion
    if reason is not None and not (row.complete and outcome in _NEED_NO_EXPOSURE):
        return reason
    return "not_measurable" if row.value(outcome) is None else None


def scored_rows(rows: Sequence[Row], outcome: str) -> list[Row]:
    """The rows that an outcome's rate counts."""
    return [
        row
        for row in of_one_kind(rows)
        if outcome not in row.inapplicable and exclusion(row, outcome) is None
    ]


def cluster(row: Row, outcome: str) -> Hashable:
    """What a row shares with those that are not independent of it."""
    if outcome in DEATH_OUTCOMES and not row.imported:
        return row.seed
    ancestor = row.root_id or row.parent_id
    return (ancestor, 0) if ancestor else (row.episode_id, row.draw)


def effective_n(rows: Sequence[Row], outcome: str) -> float:
    """Kish's effective size, taking the worst case: that the episodes of a cluster always agree."""
    sizes = Counter(cluster(row, outcome) for row in rows).values()
    return len(rows) ** 2 / sum(size * size for size in sizes) if rows else 0.0


def design_effect(rows: Sequence[Row], outcome: str) -> float:
    """How many of these episodes weigh as much as one independent episode."""
    return len(rows) / effective_n(rows, outcome) if rows else 1.0
