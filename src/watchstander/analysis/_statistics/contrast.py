"""Two groups of episodes set against each other, stratum by stratum."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from watchstander.analysis._grouping import group_by
from watchstander.analysis._row import Row
from watchstander.analysis._statistics.exact import bonferroni, clustered_test, holm, stratified_exact
from watchstander.analysis._statistics.intervals import Difference, Table, stratified_difference
from watchstander.analysis._statistics.power import ALPHA
from watchstander.analysis._statistics.rates import Rate, applicable, design_effect, rate, scored_rows

Pair = tuple[list[Row], list[Row]]


@dataclass(frozen=True)
class Contrast:
    """The first group against the second. With no stratum that has both, there is no difference and no p."""

    levels: tuple[str, str]
    rates: tuple[Rate, Rate]
    """Over the strata for which both groups were planned."""
    difference: Difference | None
    """Over the strata in which both groups have a scored episode."""
    bounds: tuple[float, float] | None
    """The plain difference if the unknown episodes went one way in one group and the other in the other."""
    p: float | None
    strata: int
    unmatched: int
    """Scored episodes left out of the test because their stratum lacks the other group."""
    uninformative: str | None
    """`floor`, `ceiling` or `floor and ceiling`, if every stratum is at one."""
    clustered: bool
    """Within a group, episodes share a parent or a seed, and the test and the interval allow for it."""
    p_holm: float | None = None
    p_bonferroni: float | None = None
    scripts: dict[str, "Contrast"] = field(default_factory=dict)
    """Each script's own effect, uncorrected."""
    by_watch: int | None = None
    """The horizon, if `stop_when` ended its episodes."""

    @property
    def significant(self) -> bool:
        """At 5%, after Holm's correction if it belongs to a family."""
        p = self.p if self.p_holm is None else self.p_holm
        return p is not None and p < ALPHA


def contrast(
    groups: Pair,
    levels: tuple[str, str],
    outcomes: tuple[str, str],
    stratified_by: Sequence[str],
    script_factor: str | None = None,
) -> Contrast:
    """Test two groups, each by its own outcome. `script_factor` is the one that tells scripts apart."""
    groups = _of_one_horizon(groups, outcomes, stratified_by)
    first, second = (
        group_by(applicable(g, o), *stratified_by) for g, o in zip(groups, outcomes, strict=True)
    )
    planned = {key: (rows, second[key]) for key, rows in first.items() if key in second}
    scored = [(scored_rows(a, outcomes[0]), scored_rows(b, outcomes[1])) for a, b in planned.values()]
    strata = [pair for pair in scored if all(pair)]
    tables = [[_counts(pair[side], outcomes[side]) for side in (0, 1)] for pair in strata]
    tested = [[row for pair in strata for row in pair[side]] for side in (0, 1)]
    shown = [[row for pair in planned.values() for row in pair[side]] or groups[side] for side in (0, 1)]
    rates = rate(shown[0], outcomes[0]), rate(shown[1], outcomes[1])
    effects = design_effect(tested[0], outcomes[0]), design_effect(tested[1], outcomes[1])
    clustered = max(effects) > 1
    p = stratified_exact(tables) if strata else None
    if p is not None and clustered:
        first_n, second_n = map(len, tested)
        p = max(
            p, clustered_test(tables, (effects[0] * second_n + effects[1] * first_n) / (first_n + second_n))
        )
    a, b = rates[0].bounds, rates[1].bounds
    scripts: dict[str, Pair] = {}
    if script_factor is not None:
        for key, pair in planned.items():
            own = scripts.setdefault(key[stratified_by.index(script_factor)], ([], []))
            own[0].extend(pair[0])
            own[1].extend(pair[1])
    return Contrast(
        levels=levels,
        rates=rates,
        difference=stratified_difference(tables, design_effects=effects),
        bounds=(a[0] - b[1], a[1] - b[0]) if a and b and planned else None,
        p=p,
        strata=len(strata),
        unmatched=sum(len(scored_rows(groups[s], outcomes[s])) - len(tested[s]) for s in (0, 1)),
        uninformative=extremes(tables),
        clustered=clustered,
        scripts={name: contrast(own, levels, outcomes, stratified_by) for name, own in scripts.items()},
        by_watch=next((row.by_watch for row in tested[0]), None),
    )


def _of_one_horizon(groups: Pair, outcomes: tuple[str, str], stratified_by: Sequence[str]) -> Pair:
    """Where only some episodes ran under `stop_when`, the kind with the most that can be matched."""
    if "by_watch" not in stratified_by:
        return groups
    first, second = (
        group_by((row for row in group if outcome not in row.inapplicable), *stratified_by)
        for group, outcome in zip(groups, outcomes, strict=True)
    )
    matched = Counter(row.by_watch for key, rows in first.items() if key in second for row in rows)
    if not matched:
        return groups
    ours, theirs = (
        [row for row in group if row.by_watch == max(matched, key=matched.__getitem__)] for group in groups
    )
    return ours, theirs


def corrected(family: Sequence[Contrast], *, declared: bool = False) -> list[Contrast]:
    """Contrasts with their p corrected over those that could be tested, or over all if they were declared."""
    members = [k for k, member in enumerate(family) if declared or member.p is not None]
    p_values = [1.0 if (p := family[k].p) is None else p for k in members]
    result = list(family)
    for k, by_holm, by_bonferroni in zip(members, holm(p_values), bonferroni(p_values), strict=True):
        if family[k].p is not None:
            result[k] = replace(family[k], p_holm=by_holm, p_bonferroni=by_bonferroni)
    return result


def _counts(rows: Sequence[Row], outcome: str) -> list[int]:
    events = sum(bool(row.value(outcome)) for row in rows)
    return [events, len(rows) - events]


def extremes(tables: Sequence[Table]) -> str | None:
    """The value of `Contrast.uninformative` for some strata."""
    kinds = {"floor" if not a + c else "ceiling" if not b + d else "" for (a, b), (c, d) in tables}
    return None if "" in kinds else " and ".join(sorted(kinds, reverse=True)) or None
