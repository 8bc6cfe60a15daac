"""Forecasts: a copy of the plant run forward without noise, death or faults yet to come."""

import copy
from typing import NamedTuple, Self

import numpy as np

from watchstander.errors import BadInput
from watchstander.habitat._constants import TICKS_PER_HOUR
from watchstander.habitat._engine import IMMORTAL, run
from watchstander.habitat._layout import Cells, cell, span
from watchstander.worlds import CO2_MARGIN, O2_MARGIN, checked_model_error


class Forecast(NamedTuple):
    """What the living crew would meet if the plant were left as it is.

    Attributes:
        passes_limit: whether an occupied room passes a hard limit.
        first_breach_tick: the habitat's tick at which one first does, if any.
        peak_co2_fraction: the highest in an occupied room; 0 if nobody is alive.
        least_o2_fraction: the lowest in an occupied room; 1 if nobody is alive.
        exposure_hours: CO2 over its margin plus O2 under its margin, summed over people and hours.
        greatest_depletion: how far any reserve of any person is drained, from 0 to 1.
        supply_depletion: the same for the reserves of water and food alone.
    """

    passes_limit: bool
    first_breach_tick: int | None
    peak_co2_fraction: float
    least_o2_fraction: float
    exposure_hours: float
    greatest_depletion: float
    supply_depletion: float


class Projection:
    """A forecast that can be carried further."""

    def __init__(
        self,
        cells: Cells,
        *,
        model_error: float = 0.0,
        co2_margin: float = CO2_MARGIN,
        o2_margin: float = O2_MARGIN,
        stop_at_breach: bool = False,
    ) -> None:
        checked_model_error(model_error)
        if not (0 <= co2_margin <= 1 and 0 <= o2_margin <= 1):
            raise BadInput(f"margins should be fractions from 0 to 1, not {co2_margin} and {o2_margin}.")
        self.cells = cells = cells.copy()
        self.counts = counts = cells.view(np.uint64)
        """The same cells, for those that hold whole numbers."""
        cells[cell("noise")] = counts[cell("seed")] = 0
        cells[cell("metabolism")], cells[cell("scrubbing")] = 1 - model_error, 1 + model_error
        cells[span("tally")] = 0
        cells[cell("tally", "least_o2")] = 1.0
        cells[cell("tally", "co2_margin")], cells[cell("tally", "o2_margin")] = co2_margin, o2_margin
        counts[cell("tally", "stop_at_breach")] = stop_at_breach

    def advance(self, ticks: int) -> None:
        run(self.cells, IMMORTAL, ticks)

    def extend(self, ticks: int) -> Forecast:
        """Run further, and sum up the whole forecast so far."""
        self.advance(ticks)
        first_breach = self.counts.item(cell("tally", "first_breach"))
        supplies = self._tally("supply_depletion")
        return Forecast(
            passes_limit=first_breach > 0,
            first_breach_tick=first_breach or None,
            peak_co2_fraction=self._tally("peak_co2"),
            least_o2_fraction=self._tally("least_o2"),
            exposure_hours=self._tally("exposure") / TICKS_PER_HOUR,
            greatest_depletion=max(self._tally("air_depletion"), supplies),
            supply_depletion=supplies,
        )

    @property
    def tick(self) -> int:
        """How far it has run."""
        return self.counts.item(cell("tick"))

    @property
    def breached(self) -> bool:
        """Whether it has passed a hard limit so far."""
        return self.counts.item(cell("tally", "first_breach")) > 0

    def copy_stopping_at_breach(self) -> Self:
        twin = copy.copy(self)
        twin.cells = self.cells.copy()
        twin.counts = twin.cells.view(np.uint64)
        twin.counts[cell("tally", "stop_at_breach")], twin.counts[cell("tally", "stop_at_mark")] = 1, 0
        return twin

    def _tally(self, name: str) -> float:
        return self.cells.item(cell("tally", name))
