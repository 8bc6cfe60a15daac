"""How a test with interim looks fares at given rates, by putting many seeded studies through its own rule."""

import math
from dataclasses import dataclass

import numpy as np

from watchstander.analysis._statistics.exact import Floats
from watchstander.analysis._statistics.power import ALPHA
from watchstander.analysis._statistics.sequential import Counts, Flags, take_looks

_MOST_A_SIDE = 300


@dataclass(frozen=True)
class Simulated:
    """One value for each study."""

    last_look: Counts
    p: Floats
    significant: Flags
    """At Bonferroni's level, which is Holm's if no other test of the family is."""
    events: Counts
    """Those new at each look, by study, stratum, level and look, as if no test had stopped."""


def simulate_looks(seen: Counts, rates: Floats, family: int = 1, seed: int = 0) -> Simulated:
    """`seen` has the episodes so far by stratum, level and look; `rates` is by study, stratum and level.

    A large sample is replaced by a smaller one in one stratum, with a difference as hard to find.
    """
    if (shrink := seen[..., -1].sum(axis=0).max() / _MOST_A_SIDE) > 1:
        rates = np.average(rates, axis=1, weights=seen[..., -1].sum(axis=1), keepdims=True)
        middle = rates.mean(axis=2, keepdims=True)
        rates = (middle + (rates - middle) * math.sqrt(shrink)).clip(0, 1)
        seen = np.ceil(seen.sum(axis=0, keepdims=True) / shrink).astype(np.int64)
    new = np.diff(seen, prepend=0)
    events = np.random.default_rng(seed).binomial(new, rates[..., None])
    tables = np.stack([events, new - events], axis=3).reshape(len(rates), len(seen), 4, -1)
    shares = seen.sum(axis=(0, 1)) / seen[..., -1].sum()
    taken = np.flatnonzero(new.any(axis=(0, 1)))
    last_look, p = np.zeros(len(rates), dtype=np.int64), np.ones(len(rates))
    is_open = np.ones(len(rates), dtype=bool)
    outcomes = take_looks([tables[..., look] for look in taken], shares[taken].tolist(), family)
    for look, outcome in zip(taken, outcomes, strict=True):
        last_look[is_open], p[is_open] = look + 1, outcome.p[is_open]
        is_open &= ~(outcome.differs | outcome.futile)
    return Simulated(last_look, p, p < ALPHA / family, events)
