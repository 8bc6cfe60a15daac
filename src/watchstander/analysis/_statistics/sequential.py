"""A group-sequential exact test, which spends its level look by look.

Given the margins of each stratum's new episodes at each look, the first level's events are a sum of
independent hypergeometric counts if the rates are equal. Their law is carried from look to look, less what
has already stopped for a difference, so the chance of a false alarm is exact. No boundary depends on the
stops for futility, which can only lower that chance.

Every function takes many studies at once, along its first axis, so that planning runs the very same rule.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from watchstander.analysis._statistics.exact import Floats, log_factorials
from watchstander.analysis._statistics.intervals import Z_95
from watchstander.analysis._statistics.power import ALPHA

Counts = NDArray[np.int64]
"""Indexed by study and stratum, then: events and others at the first level, and at the second."""
Flags = NDArray[np.bool_]

FUTILE_BELOW = 0.115
"""A test stops when the predictive chance that it would end significant is less."""

_SPENDING_POWER = 0.75
_EARLIEST_SHARE = 0.29
"""Before that, a rare event has too often not shown itself, and a stop for futility costs power."""
_LEAST_VARIANCE = 1 / 8
"""What half an event would give. A sample that is all alike does not show that there is no variance."""
_TIE = 1e-7


@dataclass(frozen=True)
class Outcome:
    """One look at each study, whether or not that study had stopped before."""

    p: Floats
    """The chance of stopping earlier for a difference, or of coming this far and seeing one as large."""
    differs: Flags
    futile: Flags


def repeats_by_look(repeats: int, looks: int) -> list[int]:
    """How many of a cell's repeats each look has seen. The looks are evenly spaced in precision."""
    first = math.sqrt(max(_EARLIEST_SHARE, 1 / looks))
    shares = ((first + (1 - first) * k / (looks - 1)) ** 2 for k in range(looks))
    return [max(1, math.floor(repeats * share + 0.5 + _TIE)) for share in shares]


def spent_by(share: float) -> float:
    """The spending function: the chance of a false alarm that may be used with this share of the episodes."""
    return float(ALPHA * share**_SPENDING_POWER)


def take_looks(new: Sequence[Counts], shares: Sequence[float], family: int = 1) -> Iterator[Outcome]:
    """Each look's outcome, from the episodes new at it and the share of all that it has seen.

    An early stop in a `family` of tests needs Bonferroni's level, so that Holm's correction bears it out.
    """
    studies = len(new[0])
    each = np.arange(studies)
    law = np.ones((studies, 1))
    events = np.zeros(studies, dtype=np.int64)
    expected, variance, spent = np.zeros((3, studies))
    for counts, share in zip(new, shares, strict=False):
        for a, b, c, d in counts.transpose(1, 2, 0):
            first, total, some = a + b, a + b + c + d, a + c
            law = _convolved(law, _hypergeometric(first, total, some))
            part, rate = first / np.maximum(total, 1), some / np.maximum(total, 1)
            events = events + a
            expected = expected + first * rate
            variance = variance + part * (1 - part) * rate * (1 - rate) * total**2 / np.maximum(total - 1, 1)
        p = np.minimum(1.0, spent[:, None] + _tails(law, expected))
        stops = p < spent_by(share) / family
        futile = _chance_of_ending_significant(np.abs(events - expected), variance, share) < FUTILE_BELOW
        yield Outcome(p[each, events], stops[each, events], futile & (p[each, events] >= ALPHA))
        spent, law = spent + (law * stops).sum(axis=1), law * ~stops


def _hypergeometric(first: Counts, total: Counts, events: Counts) -> Floats:
    """For each study, the law of the events among the `first` of `total` episodes."""
    logs = log_factorials(int(total.max()))
    a = np.arange(first.max() + 1)
    cells = np.stack(np.broadcast_arrays(a, first[:, None] - a, events[:, None] - a))
    cells = np.concatenate([cells, [total[:, None] - cells.sum(axis=0)]])
    weights = np.where((cells >= 0).all(axis=0), -logs[cells.clip(0, len(logs) - 1)].sum(axis=0), -np.inf)
    law: Floats = np.exp(weights - weights.max(axis=1, keepdims=True))
    law /= law.sum(axis=1, keepdims=True)
    return law


def _convolved(law: Floats, step: Floats) -> Floats:
    both = np.zeros((len(law), law.shape[1] + step.shape[1] - 1))
    for shift in range(step.shape[1]):
        both[:, shift : shift + law.shape[1]] += law * step[:, shift, None]
    return both


def _tails(law: Floats, expected: Floats) -> Floats:
    """For each count, the chance of one that is at least as far from what is expected, on either side."""
    size, zeros = law.shape[1], np.zeros((len(law), 1))
    below = np.hstack([zeros, law.cumsum(axis=1)])
    from_on = np.hstack([law[:, ::-1].cumsum(axis=1)[:, ::-1], zeros])
    centre = expected[:, None]
    distance = np.abs(np.arange(size) - centre)
    low = (np.floor(centre - distance + _TIE) + 1).astype(np.int64).clip(0, size)
    high = np.maximum(low, np.ceil(centre + distance - _TIE).astype(np.int64).clip(0, size))
    tails: Floats = np.take_along_axis(below, low, 1) + np.take_along_axis(from_on, high, 1)
    return tails


def _chance_of_ending_significant(excess: Floats, variance: Floats, share: float) -> Floats:
    """By the normal approximation, corrected for continuity, with no prior view of the difference."""
    from scipy.special import ndtr

    if share >= 1:
        return np.ones_like(excess)
    variance = np.maximum(variance, _LEAST_VARIANCE)
    needed = Z_95 * np.sqrt(variance / share) + 0.5
    spread = np.sqrt(variance * (1 - share)) / share
    chance: Floats = ndtr((excess / share - needed) / spread) + ndtr((-excess / share - needed) / spread)
    return chance


@functools.cache
def repeated_confidence(shares: tuple[float, ...]) -> float:
    """The confidence to give the interval at the last of these looks, so that those of all looks hold at 95%.

    Such an interval covers wherever, and for whatever reason, the test stops.
    """
    step = 0.002
    law, before, boundary = np.ones(1), 0.0, 0.0
    for share in shares:
        reach = math.ceil(6 * math.sqrt(share - before) / step)
        gain = np.exp(-((np.arange(-reach, reach + 1) * step) ** 2) / (2 * (share - before)))
        law = np.convolve(law, gain / gain.sum())
        cut = int(np.searchsorted(law.cumsum(), (spent_by(share) - spent_by(before)) / 2))
        law = law[cut : len(law) - cut]
        before, boundary = share, len(law) * step / 2
    return 2 * NormalDist().cdf(boundary / math.sqrt(before)) - 1
