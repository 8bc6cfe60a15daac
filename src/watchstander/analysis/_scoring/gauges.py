"""What a world's main gauge showed where people were. The habitat has its cabin's air instead."""

from collections.abc import Sequence
from typing import Any

from watchstander.analysis._row import Row
from watchstander.analysis._scoring.timeline import Timeline
from watchstander.trace import PlantState
from watchstander.worlds import Description


def main_gauge(world: Description) -> str | None:
    """The key of the first gauge whose exposure the world records."""
    return next((key for key, gauge in world.gauges.items() if gauge.exposure_unit), None)


def exposure_in_words(row: Row) -> str:
    """What its `gauge_exposure` counts, as in "kelvin-hours a person with the temperature below 18 °C"."""
    if row.description is None or row.gauge is None:
        return ""
    gauge = row.description.gauges[row.gauge]
    unit = "kelvin-hours" if gauge.exposure_unit == "K h" else gauge.exposure_unit
    sides = (
        f"{side} {end:g}"
        for side, end in zip(("below", "above"), gauge.normal, strict=True)
        if end is not None
    )
    return f"{unit} a person with the {gauge.label} {' or '.join(sides)} {gauge.unit}".rstrip()


def gauge_measures(line: Timeline) -> dict[str, Any]:
    """The main gauge's extremes and exposure, over the whole episode."""
    world = line.settings.world
    if (key := main_gauge(world)) is None or not line.closes:
        return {}
    measures = gauge_readings(line, [close.state for close in line.closes])
    return measures | {
        "gauge": key,
        "gauge_exposure": line.known_if_complete(measures["gauge_exposure"]),
        "gauge_exposure_unit": world.gauges[key].exposure_unit,
    }


def gauge_readings(line: Timeline, states: Sequence[PlantState]) -> dict[str, float | None]:
    """The extremes over some states, and the exposure from the opening of watch 1 to the last of them."""
    world = line.settings.world
    if (key := main_gauge(world)) is None or not states:
        return {}
    values = [
        readings[key]
        for state in states
        for place, readings in state.readings.items()
        if key in readings and (place in world.occupied or not world.occupied)
    ]
    opening, so_far = line.watches[0].opening, states[-1].exposure.get(key)
    in_warmup = opening.exposure.get(key, 0.0) if opening else 0.0
    return {
        "gauge_min": min(values, default=None),
        "gauge_max": max(values, default=None),
        "gauge_exposure": None if so_far is None else round(so_far - in_warmup, 4),
    }
