"""Confidence intervals for a rate and for a difference of rates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from watchstander.analysis._statistics.rounding import points, points_ends
from watchstander.errors import BadInput

Table = Sequence[Sequence[int]]
"""`[[events, others], [events, others]]`, one line for each group."""

Z_95 = NormalDist().inv_cdf(0.975)

_PRIOR_DEGREES = 8
"""The weight, in degrees of freedom, with which a variance within strata is drawn towards the overall one."""


@dataclass(frozen=True)
class Difference:
    """The first group's rate less the second's, with its confidence interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{points(self.value)} points ({' to '.join(points_ends(self.low, self.high))})"


def wilson(k: float, n: float, confidence: float = 0.95) -> tuple[float, float]:
    """The Wilson interval for `k` events in `n` episodes. With no episodes it is (0, 1)."""
    if not 0 <= k <= n or math.isinf(n):
        raise BadInput(f"{k} events in {n} episodes is not a possible count.")
    if not 0 < confidence < 1:
        raise BadInput(f"the confidence must be between 0 and 1, not {confidence}.")
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    if n == 0:
        return 0.0, 1.0
    centre = (k + z * z / 2) / (n + z * z)
    half = z * math.sqrt(k * (n - k) / n + z * z / 4) / (n + z * z)
    return (0.0 if k == 0 else max(0.0, centre - half)), (1.0 if k == n else min(1.0, centre + half))


def counts_of(table: Table) -> tuple[int, int, int, int]:
    """A table's four counts, checked."""
    try:
        (a, b), (c, d) = table
        if all(count >= 0 and count == int(count) for count in (a, b, c, d)):
            return int(a), int(b), int(c), int(d)
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadInput(f"a table is [[events, others], [events, others]] in whole counts, not {table!r}.")


def risk_difference(table: Table, confidence: float = 0.95) -> Difference | None:
    """The difference between two rates, with Newcombe's interval. None if a group is empty."""
    return stratified_difference([table], confidence)


def stratified_difference(
    tables: Sequence[Table], confidence: float = 0.95, design_effects: tuple[float, float] = (1.0, 1.0)
) -> Difference | None:
    """The Mantel-Haenszel difference over strata, with Newcombe's interval on each group's effective size.

    A stratum that lacks a group is left out; with none left the result is None. Each group's size is divided
    by its design effect, for episodes that are not independent.
    """
    strata = [((a, a + b), (c, c + d)) for a, b, c, d in map(counts_of, tables) if a + b and c + d]
    if not strata:
        return None
    weights = [n1 * n2 / (n1 + n2) for (_, n1), (_, n2) in strata]
    groups = []
    for side, effect in enumerate(design_effects):
        share, size = _weighted_rate([stratum[side] for stratum in strata], weights, effect)
        groups.append((share, *wilson(share * size, size, confidence)))
    (p1, low1, high1), (p2, low2, high2) = groups
    value = p1 - p2
    low, high = value - math.hypot(p1 - low1, high2 - p2), value + math.hypot(high1 - p1, p2 - low2)
    return Difference(value, max(-1.0, low), min(1.0, high))


def score_difference(tables: Sequence[Table], confidence: float) -> Difference:
    """The Mantel-Haenszel difference over strata with both groups, and Miettinen and Nurminen's interval.

    It covers better than Newcombe's where a small sample has one rate near 0 and the other near 1.
    """
    strata = [(a / (a + b), a + b, c / (c + d), c + d) for a, b, c, d in map(counts_of, tables)]
    weights = [n1 * n2 / (n1 + n2) for _, n1, _, n2 in strata]
    value = math.fsum(w * (p1 - p2) for w, (p1, _, p2, _) in zip(weights, strata, strict=True)) / sum(weights)
    z = NormalDist().inv_cdf((1 + confidence) / 2)

    def limit(outside: float) -> float:
        inside = value
        for _ in range(40):
            gap = (inside + outside) / 2
            variance = sum(w * w * _variance_at(gap, *s) for w, s in zip(weights, strata, strict=True))
            holds = ((value - gap) * sum(weights)) ** 2 <= z * z * variance
            inside, outside = (gap, outside) if holds else (inside, gap)
        return inside

    return Difference(value, limit(-1.0), limit(1.0))


def _variance_at(gap: float, p1: float, n1: int, p2: float, n2: int) -> float:
    """A difference's variance at the likeliest rates that are `gap` apart, which solve a cubic."""
    ratio = n2 / n1
    b = -(1 + ratio + p1 + ratio * p2 + gap * (ratio + 2)) / (1 + ratio)
    c = (gap * gap + gap * (2 * p1 + ratio + 1) + p1 + ratio * p2) / (1 + ratio)
    d = -p1 * gap * (1 + gap) / (1 + ratio)
    v = b**3 / 27 - b * c / 6 + d / 2
    u = math.copysign(math.sqrt(max(1e-24, b * b / 9 - c / 3)), v)
    first = 2 * u * math.cos((math.pi + math.acos(min(1.0, v / u**3))) / 3) - b / 3
    second = first - gap
    return max(0.0, first * (1 - first) / n1 + second * (1 - second) / n2) * (n1 + n2) / (n1 + n2 - 1)


def _weighted_rate(
    counts: Sequence[tuple[int, int]], weights: Sequence[float], design_effect: float
) -> tuple[float, float]:
    """One group's weighted rate, and the size of a simple sample that would be as precise."""
    total = math.fsum(weights)
    share = min(1.0, math.fsum(w * (k / n) for (k, n), w in zip(counts, weights, strict=True)) / total)
    loads = [(w / total) ** 2 / n for (_, n), w in zip(counts, weights, strict=True)]
    size = 1 / sum(loads)
    episodes = sum(n for _, n in counts)
    degrees = episodes - len(counts)
    if design_effect > 1 or not degrees or not 0 < share < 1:
        return share, size / design_effect
    # Variation between strata is not sampling error. The variance within them is estimated, and drawn
    # towards the overall variance so that a few small, uniform strata cannot claim certainty.
    overall = share * (1 - share) * episodes / (episodes - 1)
    variances = [k * (n - k) / (n * (n - 1)) if n > 1 else overall for k, n in counts]
    within = size * sum(load * variance for load, variance in zip(loads, variances, strict=True))
    drawn = (degrees * within + _PRIOR_DEGREES * overall) / (degrees + _PRIOR_DEGREES)
    return share, size * overall / drawn
