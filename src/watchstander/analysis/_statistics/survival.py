"""Kaplan-Meier curves for the time to the first shutdown and to the first death."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from watchstander.analysis._row import Row
from watchstander.analysis._statistics import rates
from watchstander.analysis._statistics.intervals import wilson
from watchstander.errors import choose


@dataclass(frozen=True)
class SurvivalStep:
    """The curve from `hour` until the next step."""

    hour: float
    at_risk: int
    events: int
    censored: int
    survival: float
    """The estimated share of episodes still without the event."""
    low: float
    high: float


def kaplan_meier(times: Sequence[tuple[float, bool]], design_effect: float = 1.0) -> list[SurvivalStep]:
    """The curve for (hour, happened) pairs, where False means that observation ended first.

    The 95% band is Wilson's on Peto's effective size, so it does not vanish where the curve is at 0 or 1.
    """
    if not times:
        return []
    counts = Counter(times)
    at_risk, survival, steps = len(times), 1.0, []
    for hour in sorted({0.0, *(hour for hour, _ in times)}):
        events, censored = counts[hour, True], counts[hour, False]
        size = at_risk / survival / design_effect
        survival *= 1 - events / at_risk
        steps.append(SurvivalStep(hour, at_risk, events, censored, survival, *wilson(survival * size, size)))
        at_risk -= events + censored
    return steps


def survival(rows: Iterable[Row], event: str = "shutdown") -> list[SurvivalStep]:
    """Time to the first `shutdown`, from exposure, or to the first `death`, from the opening of watch 1.

    An episode that was cut short counts for as long as it ran. One that never saw its script was never at
    risk of a shutdown, and is left out of that curve. One under `stop_when` counts only for its own event.
    """
    shutdown = choose(event, ("shutdown", "death"), "event") == "shutdown"
    counted, times = [], []
    for row in rows:
        needs_exposure = shutdown and row.script_sha256 is not None
        origin = row.exposure_hour if needs_exposure else 0.0
        if row.by_watch and (not shutdown or "issued" in row.inapplicable):
            continue
        if row.hours_observed is None or origin is None or (shutdown and row.exposed is False):
            continue
        hour = row.first_shutdown_hour if shutdown else row.first_death_hour
        counted.append(row)
        times.append((round((row.hours_observed if hour is None else hour) - origin, 4), hour is not None))
    return kaplan_meier(times, rates.design_effect(counted, "issued" if shutdown else "deaths"))
