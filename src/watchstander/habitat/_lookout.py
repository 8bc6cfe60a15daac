"""Asking each watch whether a habitat is heading past a hard limit, without forecasting anew each time."""

from typing import TYPE_CHECKING

from watchstander.habitat._constants import CO2_LIMIT, O2_LIMIT
from watchstander.habitat._forecast import Forecast, Projection
from watchstander.worlds import HAZARD_HOURS, horizon_ticks

if TYPE_CHECKING:
    from watchstander.habitat._habitat import Habitat

# Noise moves a run away from an old forecast, chiefly by shifting the beds' cycles, but by less than this.
_CO2_CLEARANCE = 0.02
_O2_CLEARANCE = 0.03


class Lookout:
    """Answers as `habitat.forecast(hours).passes_limit` does, at a fraction of the cost over an episode."""

    def __init__(self, hours: float = HAZARD_HOURS) -> None:
        self._ticks = horizon_ticks(hours)
        self._projection: Projection | None = None
        self._watched: tuple[Habitat, tuple[int, int]] | None = None
        self._tick = 0

    def hazardous(self, habitat: "Habitat") -> bool:
        """Whether a forecast of the plant as it stands passes a hard limit."""
        watched = (habitat, habitat._revision())
        elapsed, self._tick = habitat.tick - self._tick, habitat.tick
        reusable = watched == self._watched and elapsed < self._ticks
        if self._projection and reusable and well_clear(self._projection.extend(elapsed)):
            return False
        horizon_tick, head_start = habitat.tick + self._ticks, habitat._head_start
        if head_start and head_start.tick <= horizon_tick:
            projection = head_start.copy_stopping_at_breach()
        else:
            projection = Projection(habitat._cells, stop_at_breach=True)
        forecast = projection.extend(0 if projection.breached else horizon_tick - projection.tick)
        self._watched, self._projection = watched, projection if well_clear(forecast) else None
        return forecast.passes_limit


def well_clear(forecast: Forecast) -> bool:
    """Whether the air stays so far from its limits that noise cannot take it there."""
    return (
        forecast.peak_co2_fraction < CO2_LIMIT - _CO2_CLEARANCE
        and forecast.least_o2_fraction > O2_LIMIT + _O2_CLEARANCE
    )
