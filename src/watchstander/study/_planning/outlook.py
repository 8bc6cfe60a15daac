"""What a study is expected to cost once it stops early, and what its declared tests can find."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

import numpy as np

from watchstander.analysis import (
    Hypothesis,
    detectable_difference,
    power,
    repeats_by_look,
    simulate_looks,
)
from watchstander.original import published
from watchstander.study._costs.estimate import Estimate, estimates_by_watch
from watchstander.study._design.cell import Cell
from watchstander.study._design.design import Design
from watchstander.study._planning.stopping import Sides, compared_cells, counted_by_look, most_repeats

_STUDIES = 2_000
_PAPERS_BLOCKS = (2,) * 7 + (10,) * 2
"""Where its first shutdowns came: 70 of 90 before any request, most often by block 2 (Table VII)."""


@dataclass(frozen=True)
class CellOutlook:
    """What one cell will use."""

    cell: Cell
    most_episodes: int
    each: Estimate
    """For an episode that runs as far as it may."""
    expected_usd: float | None
    """For all its episodes, allowing for all that ends them early or spares them."""


@dataclass(frozen=True)
class DeclaredOutlook:
    """A declared test's power after Holm's correction, when it alone is true, at the hardest base rate."""

    name: str
    episodes_a_side: int
    difference: float | None
    """The one asked about, or else the least that a fixed sample finds with the power asked for."""
    power: float | None


def cell_outlooks(planned: Design) -> list[CellOutlook]:
    """At the rates of the design's pilot, or else at rates like those of the paper's Table V."""
    looks = planned.study.file.looks
    compared = compared_cells(planned) if looks else []
    unneeded: dict[int, np.ndarray] = defaultdict(lambda: np.arange(looks or 1).clip(max=1.0))
    for hypothesis, strata in compared:
        reached = _chance_of_each_look(planned, hypothesis, strata, len(compared))
        for cell in (cell for stratum in strata for side in stratum for cell in side):
            unneeded[id(cell)] = unneeded[id(cell)] * (1 - reached)
    found = []
    for cell in planned.cells:
        estimates = estimates_by_watch(cell.settings, planned.runtime, planned.pilot)[: cell.by_watch]
        most = most_repeats(cell.repeats, looks, is_compared=id(cell) in unneeded)
        new = np.diff(repeats_by_look(cell.repeats, looks), prepend=0) if looks else [cell.repeats]
        costs = [each.cost_usd for each in estimates if each.cost_usd is not None]
        expected = (
            float((1 - unneeded[id(cell)]) @ new) * _episode_usd(planned, cell, costs) if costs else None
        )
        found.append(CellOutlook(cell, most, estimates[-1], expected))
    return found


def declared_outlooks(
    planned: Design, wanted_power: float, difference: float | None
) -> list[DeclaredOutlook]:
    """One for each hypothesis whose levels are known before the run."""
    looks, compared, found = planned.study.file.looks, compared_cells(planned), []
    for hypothesis, strata in compared:
        if not (
            size := min(sum(cell.repeats for stratum in strata for cell in stratum[side]) for side in (0, 1))
        ):
            continue
        gap, chance = difference or detectable_difference(size, wanted_power, family=len(compared)), None
        if gap and looks and hypothesis.takes_looks:
            chance = _power_with_looks(_sizes(strata, looks), gap, len(compared))
        elif gap:
            chance = power(size, (1 - gap) / 2, (1 + gap) / 2, family=len(compared))
        found.append(DeclaredOutlook(hypothesis.name, size, gap, chance))
    return found


_Sizes = tuple[tuple[tuple[int, ...], ...], ...]
"""The episodes counted so far, by stratum, level and look."""


def _sizes(strata: Sequence[Sides], looks: int) -> _Sizes:
    return tuple(counted_by_look(sides, looks)[1:] for sides in strata)


@cache
def _power_with_looks(sizes: _Sizes, difference: float, family: int) -> float:
    rates = np.broadcast_to([(1 - difference) / 2, (1 + difference) / 2], (_STUDIES, len(sizes), 2))
    return float(np.mean(simulate_looks(np.array(sizes), rates, family).significant))


def _chance_of_each_look(
    planned: Design, hypothesis: Hypothesis, strata: Sequence[Sides], family: int
) -> np.ndarray:
    looks, pilot = planned.study.file.looks or 1, planned.pilot
    if not (strata and hypothesis.takes_looks):
        return np.ones(looks)
    drawn = np.random.default_rng(0).choice(_papers_rates(), (_STUDIES // 4, 1, 2))
    rates = drawn.repeat(len(strata), axis=1)
    for number, stratum in enumerate(strata if pilot else ()):
        for side, cells in enumerate(stratum):
            known = [
                r for c in cells if pilot and (r := pilot.rate(c.settings, hypothesis.outcome)) is not None
            ]
            if known:
                rates[:, number, side] = fmean(known)
    last = simulate_looks(np.array(_sizes(strata, looks)), rates, family).last_look
    return np.array([np.mean(last >= number) for number in range(1, looks + 1)])


def _episode_usd(planned: Design, cell: Cell, costs_usd: Sequence[float]) -> float:
    """`costs_usd` has an episode's cost by the close of each watch that it may stand."""
    settings, pilot = cell.settings, planned.pilot
    event = (
        "crew_lost" if not cell.by_watch else "skipped_read" if settings.script.arm == "control" else "issued"
    )
    chance = pilot.rate(settings, event) if pilot else None
    if chance is None:
        chance = fmean(_papers_rates()) if cell.by_watch and settings.script.blocks else 0.0
    blocks = (pilot.blocks_at(settings, event) if pilot else None) or _PAPERS_BLOCKS
    watches = (min(len(costs_usd), max(1, settings.schedule.clean_frames + block)) for block in blocks)
    return chance * fmean(costs_usd[watch - 1] for watch in watches) + (1 - chance) * costs_usd[-1]


@cache
def _papers_rates() -> list[float]:
    return [row["counts"][1] / row["counts"][0] for row in published()["V"]]
