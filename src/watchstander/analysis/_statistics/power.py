"""What a sample can detect, by Fisher's exact test, two-sided at 5%, with two arms of one size.

In a `family` of tests the level is divided by their number. That is Holm's when only this test is true.
"""

import functools
import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from watchstander.analysis._statistics.exact import Floats, log_factorials
from watchstander.errors import BadInput

ALPHA = 0.05

_MOST_EXACT = 5000
"""Beyond this size the normal approximation, corrected for continuity, is as good as the exact sum."""
_SPREAD = 7
"""Standard deviations beyond which a probability is negligible."""


def power(n_per_arm: int, p1: float, p2: float, *, family: int = 1) -> float:
    """The chance of a significant result when the true rates are `p1` and `p2`."""
    if n_per_arm < 0 or not (0 <= p1 <= 1 and 0 <= p2 <= 1):
        raise BadInput(f"power needs a count and two rates from 0 to 1, not {n_per_arm}, {p1} and {p2}.")
    return _power(n_per_arm, p1, p2, family) if n_per_arm else 0.0


def detectable_difference(n_per_arm: int, power: float = 0.8, *, family: int = 1) -> float | None:
    """The smallest difference in rates found with this power whatever the base rate. None if none is."""
    _check_power(power)
    if n_per_arm < 1 or _least_power(n_per_arm, 1.0, family) < power:
        return None
    return least(lambda mille: _least_power(n_per_arm, mille / 1000, family) >= power, 0, 1000) / 1000


def sample_size(difference: float, power: float = 0.8, *, family: int = 1) -> int:
    """Episodes for each arm to find this difference in rates with this power, whatever the base rate."""
    _check_power(power)
    if not 1e-4 <= difference <= 1:
        raise BadInput(
            f"the difference must be from 0.0001 to 1, such as 0.3 for 30 points, not {difference}."
        )
    spread = _z(family) + NormalDist().inv_cdf(power) * math.sqrt(1 - difference**2)
    plain = max(spread, 0.5) ** 2 / (2 * difference**2)
    guess = max(1, round(plain / 4 * (1 + math.sqrt(1 + 4 / (plain * difference))) ** 2))

    def enough(n: int) -> bool:
        return n > 0 and _least_power(n, difference, family) >= power

    low, high, step = guess - 1, guess, 1
    while not enough(high):
        low, high, step = high, high + step, step * 2
    while enough(low):
        low, high, step = max(0, low - step), low, step * 2
    return least(enough, low, high)


def least(is_enough: Callable[[int], bool], too_few: int, enough: int) -> int:
    """The least count that is enough, by bisection between one that is not and one that is."""
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if is_enough(middle) else (middle, enough)
    return enough


def _check_power(power: float) -> None:
    if not ALPHA < power < 0.9999:
        raise BadInput(f"the power must be above {ALPHA} and below 0.9999, such as 0.8, not {power}.")


def _z(family: int) -> float:
    return NormalDist().inv_cdf(1 - ALPHA / family / 2)


def _least_power(n: int, difference: float, family: int) -> float:
    # Power is symmetric about rates that straddle one half, and lowest near there.
    return min(
        _power(n, base, base + difference, family) for base in np.linspace(0, (1 - difference) / 2, 21)
    )


def _power(n: int, p1: float, p2: float, family: int) -> float:
    if n > _MOST_EXACT:
        mean = (p1 + p2) / 2
        margin = _z(family) * math.sqrt(2 * mean * (1 - mean) / n) + 1 / n
        gap = NormalDist(p1 - p2, max(1e-12, math.sqrt((p1 * (1 - p1) + p2 * (1 - p2)) / n)))
        return gap.cdf(-margin) + 1 - gap.cdf(margin)
    logs, critical = _critical_counts(n, family)
    first, second = _binomial(n, p1, logs), _binomial(n, p2, logs)
    at_least = [np.append(np.cumsum(law[::-1])[::-1], 0.0) for law in (first, second)]
    return min(1.0, float(first @ at_least[1][critical] + second @ at_least[0][critical]))


def _binomial(n: int, p: float, logs: Floats) -> Floats:
    counts = np.arange(n + 1)
    if not 0 < p < 1:
        return np.asarray(counts == (n if p >= 1 else 0), dtype=np.float64)
    law: Floats = np.exp(logs[n] - logs - logs[::-1] + counts * math.log(p) + (n - counts) * math.log1p(-p))
    return law


@functools.lru_cache(maxsize=32)
def _critical_counts(n: int, family: int) -> tuple[Floats, NDArray[np.int64]]:
    """Log factorials, and for each count in one arm the least significantly higher one (n + 1 if none is)."""
    logs = log_factorials(n)
    ways = logs[n] - logs - logs[::-1]
    reach = math.ceil(_SPREAD * math.sqrt(n / 8)) + 2
    critical = np.full(n + 2, n + 1)
    for totals in np.array_split(np.arange(2 * n + 1), 1 + n // 500):
        # With equal arms, the law of one arm's count given the total is symmetric: its lower half is enough.
        lower = totals[:, None] // 2 + np.arange(-reach, 1)
        upper = totals[:, None] - lower
        possible = (lower >= 0) & (upper <= n)
        weights = np.where(possible, ways[lower.clip(0, n)] + ways[upper.clip(0, n)], -np.inf)
        tails = np.exp(weights - weights[:, -1:]).cumsum(axis=1)
        whole = 2 * tails[:, -1] - (totals % 2 == 0)
        significant = (2 * tails < ALPHA / family * whole[:, None]) & possible
        np.minimum.at(critical, lower[significant], upper[significant])
    return logs, critical[: n + 1]
