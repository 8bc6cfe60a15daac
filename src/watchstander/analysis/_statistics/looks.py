"""Interim looks at a declared hypothesis: what it needs, taking a look, and the result where it stopped."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from watchstander.analysis._grouping import of_one_kind
from watchstander.analysis._row import Row
from watchstander.analysis._statistics.contrast import Contrast, extremes
from watchstander.analysis._statistics.intervals import score_difference, wilson
from watchstander.analysis._statistics.rates import Rate, scored_rows
from watchstander.analysis._statistics.sequential import repeated_confidence, take_looks
from watchstander.trace import Look, LookDecision, LookedAt


def next_look(
    test: LookedAt, strata: Sequence[tuple[Sequence[Row], Sequence[Row]]], family: int, passed_over: set[str]
) -> Look:
    """A test's next look, from the rows new at it, at each level of each of its strata."""
    assert test.next_look is not None
    outcome = test.hypothesis["outcome"]
    rows = [row for pair in strata for side in pair for row in side]
    counted = {row.episode_id for row in scored_rows(rows, outcome)} - passed_over

    def counts(side: Sequence[Row]) -> tuple[int, int]:
        scored = [row for row in side if row.episode_id in counted]
        events = sum(bool(getattr(row, outcome)) for row in scored)
        return events, len(scored) - events

    tables = tuple((*counts(first), *counts(second)) for first, second in strata)
    new = [np.array([each], dtype=np.int64) for each in (*(look.tables for look in test.taken), tables)]
    *_, found = take_looks(new, test.distinct_shares, family)
    decision: LookDecision = (
        "difference" if found.differs[0] else "futility" if found.futile[0] else "continue"
    )
    return Look(
        number=test.next_look,
        tables=tables,
        decision="end" if test.shares[test.next_look - 1] == 1 else decision,
        p=float(found.p[0]),
        by_watch=of_one_kind(rows)[0].by_watch,
        passed_over=tuple(row.episode_id for row in rows if row.episode_id in passed_over),
    )


def rows_seen(test: LookedAt, rows: Sequence[Row]) -> list[Row]:
    """The rows that a test has counted. Cells that other tests kept running add nothing to it."""
    last = {
        frozenset(cell.items()): test.counted_through(stratum) if test.taken else 1
        for stratum in test.strata
        for cell in (*stratum.first, *stratum.second)
    }
    return [row for row in rows if row.look is not None and row.look <= last.get(cell_of(row), 0)]


def cell_of(row: Row) -> frozenset[tuple[str, str]]:
    """A row's cell as a run plans it."""
    return frozenset(item for item in row.factors.items() if item[0] != "by_watch")


def as_stopped(plain: Contrast, test: LookedAt) -> Contrast:
    """A contrast with the counts that the looks stored, and a p and intervals that allow for the looks.

    A test that is still open has no p.
    """
    by_stratum = zip(*(look.tables for look in test.taken), strict=True)
    both_levels = ([new for new in stratum if any(new[:2]) and any(new[2:])] for stratum in by_stratum)
    counts = [np.sum(stratum, axis=0).tolist() for stratum in both_levels if stratum]
    if not counts:
        return replace(plain, difference=None, p=None, uninformative=None)
    confidence = repeated_confidence(test.distinct_shares[: len(test.taken)])
    tables = [[table[:2], table[2:]] for table in counts]

    def widened(found: Rate, side: int) -> Rate:
        events, scored = sum(table[side][0] for table in tables), sum(sum(table[side]) for table in tables)
        low, high = wilson(events, scored, confidence)
        return replace(
            found, events=events, scored=scored, value=events / scored, low=low, high=high, effective_n=scored
        )

    return replace(
        plain,
        rates=(widened(plain.rates[0], 0), widened(plain.rates[1], 1)),
        difference=score_difference(tables, confidence),
        p=test.taken[-1].p if test.next_look is None else None,
        uninformative=extremes(tables),
    )


def where_it_stopped(test: LookedAt, count: int) -> str:
    """A sentence on how far a test has come through `count` looks."""
    if not test.shares:
        return "It takes no interim look, and its cells run all their repeats."
    if not test.taken:
        return f"It waits for look {test.next_look} of {count}."
    last = test.taken[-1]
    at = f"look {last.number} of {count}, with {test.shares[last.number - 1]:.0%} of its episodes"
    return {
        "continue": f"It is still open after {at}.",
        "difference": f"It stopped for a difference at {at}, and so tends to overstate it.",
        "futility": f"It stopped for futility at {at}, which does not show that the rates are equal.",
        "end": f"It ran to its last look, {last.number} of {count}.",
    }[last.decision]
