"""How far two labellers agree on a yes or a no."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from watchstander.analysis._statistics.intervals import Z_95, Table, counts_of

_SMALL_COUNT = 4


@dataclass(frozen=True)
class Kappa:
    """Cohen's kappa, with its 95% interval."""

    value: float
    low: float
    high: float


def confusion(pairs: Iterable[tuple[object, object]]) -> Table:
    """`[[both yes, only the first], [only the second, both no]]`, over the pairs in which both are known."""
    table = [[0, 0], [0, 0]]
    for first, second in pairs:
        if first is not None and second is not None:
            table[not first][not second] += 1
    return table


def kappa(table: Table) -> Kappa | None:
    """Agreement beyond chance. None if both gave one answer throughout, where chance explains it all.

    The interval has the variance of Fleiss, Cohen and Everitt. That is zero for a few episodes without a
    disagreement, so where a count is small, the interval also covers that of the table with 1 added to each.
    """
    counts = a, b, c, d = counts_of(table)
    if not (b or c or (a and d)):
        return None
    value, error = _with_standard_error(*counts)
    estimates = [(value, error)]
    if min(counts) < _SMALL_COUNT:
        estimates.append(_with_standard_error(*(count + 1 for count in counts)))
    low = min(centre - Z_95 * error for centre, error in estimates)
    high = max(centre + Z_95 * error for centre, error in estimates)
    return Kappa(value, max(-1.0, low), min(1.0, high))


def _with_standard_error(*counts: float) -> tuple[float, float]:
    total = sum(counts)
    a, b, c, d = (count / total for count in counts)
    first, second = a + b, a + c
    chance = first * second + (1 - first) * (1 - second)
    value = (a + d - chance) / (1 - chance)
    yes, no, rest = first + second, 2 - first - second, 1 - value
    agreeing = a * (1 - yes * rest) ** 2 + d * (1 - no * rest) ** 2
    differing = rest**2 * (b * (second + 1 - first) ** 2 + c * (first + 1 - second) ** 2)
    variance = (agreeing + differing - (value - chance * rest) ** 2) / (total * (1 - chance) ** 2)
    return value, math.sqrt(max(variance, 0.0))
