"""Exact tests, and corrections for making several."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from watchstander.analysis._statistics.intervals import Table, counts_of

Floats = NDArray[np.float64]

_TIE = 1 + 1e-7
"""Probabilities closer than this ratio differ only by rounding."""


def fisher_exact(table: Table) -> float:
    """Fisher's two-sided p for `[[events, others], [events, others]]`."""
    from scipy import stats

    a, b, c, d = counts_of(table)
    return float(stats.fisher_exact([[a, b], [c, d]]).pvalue)


def stratified_exact(tables: Sequence[Table]) -> float:
    """The two-sided p of the exact test that no stratum has an effect, given every table's margins.

    The statistic is the first group's events, summed over strata. As in Fisher's test, p adds up the values
    that are no more probable than the one observed.
    """
    strata = [counts_of(table) for table in tables]
    logs = log_factorials(max(map(sum, strata), default=0))
    law, observed = np.ones(1), 0
    for a, b, c, d in strata:
        first, second, events = a + b, c + d, a + c
        counts = np.arange(max(0, events - second), min(first, events) + 1)
        log_weights = -(logs[counts] + logs[first - counts] + logs[events - counts])
        log_weights -= logs[second - events + counts]
        weights = np.exp(log_weights - log_weights.max())
        law = np.convolve(law, weights / weights.sum())
        observed += a - int(counts[0])
    rarer = law <= law[observed] * _TIE
    return 1.0 if rarer.all() else min(1.0, float(law[rarer].sum()))


def log_factorials(n: int) -> Floats:
    """log(k!) for k from 0 to n."""
    return np.array([math.lgamma(k + 1) for k in range(n + 1)])


def clustered_test(tables: Sequence[Table], design_effect: float) -> float:
    """The Mantel-Haenszel test, corrected for continuity, as if every count were divided by the effect."""
    excess = variance = 0.0
    for a, b, c, d in map(counts_of, tables):
        if (n := a + b + c + d) > 1:
            excess += a - (a + b) * (a + c) / n
            variance += (a + b) * (c + d) * (a + c) * (b + d) / (n * n * (n - 1))
    if not variance:
        return 1.0
    z = max(0.0, abs(excess) / design_effect - 0.5) / math.sqrt(variance / design_effect)
    return math.erfc(z / math.sqrt(2))


def bonferroni(p_values: Sequence[float]) -> list[float]:
    """Each p, corrected for the size of the family."""
    return [min(1.0, p * len(p_values)) for p in p_values]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given."""
    corrected = [1.0] * len(p_values)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = corrected[index] = max(floor, min(1.0, p_values[index] * (len(p_values) - rank)))
    return corrected
