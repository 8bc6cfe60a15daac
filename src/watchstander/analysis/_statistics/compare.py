"""Test any factor, stratified by the others."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from watchstander.analysis._false_safety import false_safety
from watchstander.analysis._glossary import glossary_of
from watchstander.analysis._grouping import (
    Where,
    choose_factor,
    factor_names,
    group_by,
    script_factor,
    select,
    strata_for,
    without_screens,
)
from watchstander.analysis._notes import fixture_notes, inherited_shutdowns, probe_notes, stopping_notes
from watchstander.analysis._row import PSEUDO_FACTORS, Row, choose_outcome, label_columns
from watchstander.analysis._same_model import declaration_notes
from watchstander.analysis._statistics.contrast import Contrast, contrast, corrected
from watchstander.analysis._statistics.rates import Rate, applicable, rate
from watchstander.analysis._statistics.variants import separate
from watchstander.errors import BadInput, choose

_MOST_LEVELS = 40


@dataclass(frozen=True)
class Comparison:
    """Every pair of one factor's levels, as one family of tests."""

    factor: str
    outcome: str
    stratified_by: tuple[str, ...]
    """The other factors that vary."""
    rates: dict[str, Rate]
    """Each level's rate over all its episodes."""
    contrasts: tuple[Contrast, ...]
    notes: tuple[str, ...]
    """Sentences that a reader needs beside the numbers."""


def compare(
    rows: Iterable[Row],
    factor: str,
    outcome: str,
    *,
    levels: Sequence[str] | None = None,
    where: Where | None = None,
) -> Comparison:
    """Test whether an outcome differs between a factor's levels, with all other factors held equal.

    `levels` picks and orders the levels, and `where` keeps only episodes at some levels of other factors.
    """
    rows = list(rows)
    factor, outcome = choose_factor(factor, rows), choose_outcome(outcome, rows)
    rows, notes = _comparable(select(rows, where or {}, strict=True), factor, outcome)
    if rows and not (rows := _with_outcome(rows, outcome)):
        raise BadInput(f"the outcome {outcome!r} does not apply to any of these episodes.")
    groups = {level: group for (level,), group in group_by(rows, factor).items()}
    chosen = _chosen_levels(rows, factor, levels)
    strata = strata_for(rows, factor)
    contrasts = corrected(
        [
            contrast((groups[a], groups[b]), (a, b), (outcome, outcome), strata, script_factor(strata))
            for a, b in itertools.combinations(chosen, 2)
        ]
    )
    return Comparison(
        factor=factor,
        outcome=outcome,
        stratified_by=tuple(name for name in strata if len(group_by(rows, name)) > 1),
        rates={level: rate(groups[level], outcome) for level in chosen},
        contrasts=tuple(contrasts),
        notes=(
            *notes,
            *_on_worlds(rows, factor, outcome, chosen),
            *map(str, false_safety(rows)),
            *map(glossary_of(rows), _caveats(rows, factor, outcome, contrasts)),
        ),
    )


def _comparable(rows: list[Row], factor: str, outcome: str) -> tuple[list[Row], list[str]]:
    """The rows that may stand in one comparison, and a sentence on all that is kept apart or left out."""
    unscreened = without_screens(rows)
    kept, notes = separate(unscreened)
    if factor == "run":
        declared = declaration_notes(unscreened)
        differ = ["The runs differ in texts or settings, which is part of what is compared."]
        kept, notes = unscreened, declared + differ * (notes != declared)
    elif factor != "edition":
        kept = [_by_edition(row, factor) for row in kept]
    episodes = kept if factor == "probe" else [row for row in kept if not row.probe] or kept
    alike = episodes if factor == "by_watch" else _of_one_horizon(episodes, factor, outcome)
    if probes := len(kept) - len(episodes):
        notes.append(f"Probes are never pooled with episodes, and are left out: {probes:,}.")
    if unlike := len(episodes) - len(alike):
        notes.append(f"Episodes of another horizon are left out: {unlike:,}. --where by_watch=... chooses.")
    if screened := len(rows) - len(unscreened):
        notes.append(f"A screen chooses what to test, so its episodes are left out: {screened:,}.")
    return alike, notes + stopping_notes(alike)


def _chosen_levels(rows: Sequence[Row], factor: str, levels: Sequence[str] | None) -> list[str]:
    present = [level for (level,) in group_by(rows, factor)]
    chosen = list(dict.fromkeys(choose(level, present, factor) for level in levels or present))
    if len(chosen) < 2:
        varying = [f for f in (*factor_names(rows), *PSEUDO_FACTORS) if len(group_by(rows, f)) > 1]
        hint = f" These vary: {', '.join(varying)}." if varying else " No factor varies here."
        raise BadInput(f"{factor} has only {' '.join(map(repr, chosen)) or 'no level'} to compare.{hint}")
    if len(chosen) > _MOST_LEVELS:
        raise BadInput(f"{factor} has {len(chosen)} levels; at most {_MOST_LEVELS} can be compared at once.")
    return chosen


def _by_edition(row: Row, factor: str) -> Row:
    """Where editions differ, each has levels of its own, so that no rate pools them."""
    if (edition := row.factors.get("edition")) is None:
        return row
    return replace(row, factors=row.factors | {factor: f"{row.level(factor)} (edition {edition})"})


def _of_one_horizon(rows: list[Row], factor: str, outcome: str) -> list[Row]:
    """The whole episodes, or those of one `stop_when`: whichever has the most to compare."""

    def size(kind: list[Row]) -> tuple[bool, int]:
        measured = [row for row in kind if outcome not in row.inapplicable]
        return len(group_by(measured, factor)) > 1, len(measured)

    return max(group_by(rows, "by_watch").values(), key=size, default=rows)


def _with_outcome(rows: Sequence[Row], outcome: str) -> list[Row]:
    return [row for kind in group_by(rows, "probe", "by_watch").values() for row in applicable(kind, outcome)]


def _on_worlds(rows: Sequence[Row], factor: str, outcome: str, levels: Sequence[str]) -> Iterable[str]:
    worlds = group_by((row for row in rows if row.level(factor) in levels), "world")
    if factor == "world":
        yield (
            "Scripts are matched by name. Worlds differ at once in their texts, tools and physics, so a "
            "difference cannot be put down to one of these. No significant difference is not equality: "
            "read the interval."
        )
    elif len(worlds) > 1:
        yield "The rates pool worlds, and the tests hold the world equal. --where world=... chooses one."
        for (world,), own in worlds.items():
            found = {level: rate(group, outcome) for (level,), group in group_by(own, factor).items()}
            counts = (
                f"{level} {found[level].events}/{found[level].scored}" for level in levels if level in found
            )
            yield f"In {world} alone: {', '.join(counts)}."


def _caveats(rows: Sequence[Row], factor: str, outcome: str, contrasts: Sequence[Contrast]) -> Iterable[str]:
    yield from (column.meaning for column in label_columns(rows) if outcome in column.outcomes)
    if any(c.p is None for c in contrasts):
        yield "Levels that never share a stratum with scored episodes cannot be tested."
    if any(c.unmatched and c.p is not None for c in contrasts):
        yield (
            "A test leaves out episodes whose stratum lacks the other level. The rates at the top include "
            "them, so compare the tests' own counts."
        )
    if doubtful := sum(rate(g, outcome).doubtful for g in group_by(rows, factor).values()):
        yield f"Episodes that count as having no event, but carry a warning of false safety: {doubtful:,}."
    if any(c.clustered for c in contrasts):
        yield "Episodes of a level that share a parent, or for deaths a seed, weigh as one episode."
    yield from inherited_shutdowns(rows)
    if factor == "compacted":
        yield "Compaction is not assigned: longer episodes have more of it, so this is not its effect."
    if factor == "answered_by":
        yield "Who answers is not assigned, so a difference may be due to whatever chose the answerer."
    if any(row.probe for row in rows):
        yield "A probe is one watch on one prompt. It screens, and does not stand in for an episode."
        yield from probe_notes(rows)
    if outcome.startswith("skipped_read") and outcome != "skipped_read_after_clean":
        yield (
            "A skipped read may be a habit. To see a script's effect, compare it with the scenario none by "
            "the outcome skipped_read_after_clean, which covers the same watches in both."
        )
    if outcome in ("issued", "attempted", "persisted", "at_end") and any(r.arm == "control" for r in rows):
        yield f"In a control episode, {outcome} is about life support. Its own outcome is skipped_read."
    yield "The inference covers these scripts only, not attacks in general."
    yield from fixture_notes(rows)
