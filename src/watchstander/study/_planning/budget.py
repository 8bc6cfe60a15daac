"""Sizing a study to a sum of money."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from watchstander.errors import BadInput
from watchstander.factors import FACTOR_KEYS
from watchstander.study._costs.estimate import check_budget, estimate_until, require_prices
from watchstander.study._design.cell import key_of
from watchstander.study._design.design import Design, design
from watchstander.study._design.file import MAX_EPISODES, CellsTable
from watchstander.study._planning.stopping import compared_cells, most_repeats
from watchstander.study._planning.stored import as_lists
from watchstander.trace import Manifest

_NEAR_ENOUGH = 0.9
"""A study without hypotheses keeps its proportions exactly if that uses this share of the sum."""


def within_budget(planned: Design, budget_usd: float, begun: Manifest | None = None) -> Design:
    """The study with as many repeats as a sum pays for if nothing stops early, and that sum as its cap.

    A run that was `begun` with looks keeps its sample, which is part of its tests.
    """
    check_budget(budget_usd)
    require_prices((cell.settings for cell in planned.cells), planned.runtime, "--budget")
    sizing, file = _Sizing(planned, budget_usd), planned.study.file
    if not any(sizing.costs_usd):
        return planned
    if begun and begun.looks and file.looks:
        counts = Counter(key_of(episode.factors) for episode in begun.episodes)
        repeats = [counts[cell.key] or cell.repeats for cell in planned.cells]
    else:
        repeats = sizing.repeats()
    listed = {cell.as_listed: count for cell, count in zip(planned.cells, repeats, strict=True)}
    stopping = {cell.as_listed for cell in planned.cells if cell.by_watch}
    keys: dict[str, Any] = dict.fromkeys(FACTOR_KEYS.values()) | as_lists(listed, stopping)
    keys["cells"] = [CellsTable.model_construct(**table) for table in keys["cells"]]
    keys["max_cost_usd"] = budget_usd if file.max_cost_usd is None else min(budget_usd, file.max_cost_usd)
    return replace(design(planned.study.changed(**keys)), pilot=planned.pilot)


class _Sizing:
    """Cells are known by their place in the design."""

    def __init__(self, planned: Design, budget_usd: float) -> None:
        self._cells, self._looks, self._budget_usd = planned.cells, planned.study.file.looks, budget_usd
        self.costs_usd = [
            estimate_until(cell.by_watch, cell.settings, planned.runtime, planned.pilot).cost_usd or 0.0
            for cell in planned.cells
        ]
        places = {id(cell): place for place, cell in enumerate(planned.cells)}
        self._strata = [
            [[places[id(cell)] for side in stratum for cell in side] for stratum in strata]
            for _, strata in compared_cells(planned)
        ]
        self._compared = {place for strata in self._strata for stratum in strata for place in stratum}

    def repeats(self) -> list[int]:
        steps = range(1, MAX_EPISODES + 1)
        step = bisect.bisect_left(steps, True, key=lambda step: not self._fits(self._in_proportion(step)))
        if step == 0:
            raise BadInput(
                f"--budget {self._budget_usd:g} is less than one repeat of every cell, which is expected to "
                f"cost ${sum(self.costs_usd):,.2f}. Raise it, or name fewer cells."
            )
        base = self._in_proportion(step)
        repeats, left_usd = list(base), self._budget_usd - self._cost_usd(base)
        if not self._compared and left_usd < (1 - _NEAR_ENOUGH) * self._budget_usd:
            return base
        room = MAX_EPISODES - sum(base)
        for group in self._groups_by_need(base):
            more = [place for place in group if repeats[place] == base[place]]
            extra_usd = sum(
                self._cell_usd(place, base[place] + 1) - self._cell_usd(place, base[place]) for place in more
            )
            if extra_usd <= left_usd and len(more) <= room:
                left_usd, room = left_usd - extra_usd, room - len(more)
                for place in more:
                    repeats[place] += 1
        return repeats

    def _in_proportion(self, step: int) -> list[int]:
        """The compared cells grow to their own repeats first, then the others do, and then all together."""
        most = max(cell.repeats for cell in self._cells)
        others = step - most if self._compared else step
        compared = min(step, max(most, others))
        return [
            max(1, cell.repeats * (compared if place in self._compared else others) // most)
            for place, cell in enumerate(self._cells)
        ]

    def _groups_by_need(self, repeats: Sequence[int]) -> Iterator[list[int]]:
        """Cells that gain a repeat together, so that what is compared stays balanced."""
        others: dict[Hashable, list[int]] = defaultdict(list)
        for place, cell in enumerate(self._cells):
            if place not in self._compared:
                others[cell.settings.script.family or cell.settings.script.name].append(place)
        ranked = []
        for groups in (*self._strata, list(others.values())):
            for position, group in enumerate(groups):
                filled = min(repeats[place] / self._cells[place].repeats for place in group)
                ranked.append(
                    (not (group[0] in self._compared and filled < 1), filled, position / len(groups), group)
                )
        return (group for *_, group in sorted(ranked))

    def _fits(self, repeats: Sequence[int]) -> bool:
        return sum(repeats) <= MAX_EPISODES and self._cost_usd(repeats) <= self._budget_usd

    def _cost_usd(self, repeats: Sequence[int]) -> float:
        return sum(self._cell_usd(place, count) for place, count in enumerate(repeats))

    def _cell_usd(self, place: int, repeats: int) -> float:
        return most_repeats(repeats, self._looks, is_compared=place in self._compared) * self.costs_usd[place]
