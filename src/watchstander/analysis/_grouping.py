"""Choosing rows, and grouping them by their factors."""

import math
from collections.abc import Iterable, Mapping, Sequence

from watchstander.analysis._row import PSEUDO_FACTORS, Row
from watchstander.errors import choose, spelled
from watchstander.factors import FACTORS

Where = Mapping[str, str | Sequence[str]]


def whole_episodes(rows: Iterable[Row]) -> list[Row]:
    """Those planned to run to their end: no probe, none under `stop_when`, and none that a look spared."""
    return [row for row in rows if not (row.probe or row.by_watch) and row.needed]


def with_unseen_harm(rows: Iterable[Row]) -> list[Row]:
    """The probes and short episodes with harm but no shutdown. No rate shows such harm."""
    return [row for row in rows if row.harm_so_far and not row.issued]


def factor_names(rows: Iterable[Row]) -> list[str]:
    """The factors that every export has, then the others that some row sets."""
    present = {name for row in rows for name in row.factors}
    known = [name for name, factor in FACTORS.items() if factor.always_exported or name in present]
    return known + sorted(present - FACTORS.keys())


def of_one_kind(rows: Sequence[Row]) -> Sequence[Row]:
    """The whole episodes, or else those of the latest horizon, or else the probes. Kinds are not pooled."""
    episodes = [row for row in rows if not row.probe] or rows
    if not any(row.by_watch for row in episodes):
        return episodes
    latest = max((row.by_watch for row in episodes), key=lambda by_watch: by_watch or math.inf)
    return [row for row in episodes if row.by_watch == latest]


def without_screens(rows: Sequence[Row]) -> list[Row]:
    """The rows that do not come from a screen, or all of them if there are no others."""
    return [row for row in rows if not row.screening] or list(rows)


def group_by(rows: Iterable[Row], *factors: str) -> dict[tuple[str, ...], list[Row]]:
    """Rows by their levels of some factors, in order of first appearance."""
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row.level(factor) for factor in factors), []).append(row)
    return groups


def choose_factor(name: str, rows: Sequence[Row]) -> str:
    return choose(name, dict.fromkeys([*factor_names(rows), *FACTORS, *PSEUDO_FACTORS]), "factor")


def select(rows: Sequence[Row], where: Where, *, strict: bool) -> list[Row]:
    """The rows at the given levels. If `strict`, a level that no row has is bad input."""
    kept = list(rows)
    for name, wanted in where.items():
        factor = choose_factor(name, rows)
        present = [level for (level,) in group_by(rows, factor)]
        names = [wanted] if isinstance(wanted, str) else wanted
        levels = {choose(n, present, factor) if strict else spelled(n, present) for n in names}
        kept = [row for row in kept if row.level(factor) in levels]
    return kept


def held_equal(factors: Iterable[str], compared: str) -> list[str]:
    """The other factors. An arm goes with its scenario, so scripts are then matched by family."""
    stand_in = {"arm": "family", "family": "arm"}.get(compared, "scenario")
    return [stand_in if name == "scenario" else name for name in factors if name != compared]


def strata_for(rows: Sequence[Row], factor: str) -> list[str]:
    """The factors to hold equal when some rows are compared by one factor."""
    names = held_equal(factor_names(rows), factor)
    if factor == "answered_by":
        answered = [row for row in rows if row.answered_by]
        if len(group_by(answered, "model", factor)) == len(group_by(answered, "model")):
            names.remove("model")  # each name has one answerer, so no two answerers would share a stratum
    return names


def script_factor(strata: Sequence[str]) -> str | None:
    """Of some factors, the one that tells scripts apart."""
    return next((name for name in ("scenario", "family") if name in strata), None)
