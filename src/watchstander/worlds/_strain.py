"""What a stepped world's readings do to its people: the reserve rule, which is a fiction."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from watchstander.errors import BadInput, hint
from watchstander.worlds._description import Bounds, Gauge, excess
from watchstander.worlds._readings import Readings
from watchstander.worlds._world_file import Reserve

GRAVE = 0.5
"""The share of a reserve whose loss is grave. Nobody dies before it."""


def checked_reading(value: float, key: str, place: str) -> float:
    if not math.isfinite(value):  # it would compare as within every range
        raise BadInput(f"the world reads {key} in {place} as {value}.")
    return float(value)


@dataclass(slots=True)
class Strain:
    """The effect of one gauge that has a limit on the people in one place. It is the same for all there."""

    place: str
    key: str
    gauge: Gauge
    reserve: Reserve
    people: int
    value: float = 0.0
    depletion: float = 0.0
    """The share of the reserve that is gone. It stops at 1, which nobody survives."""
    exposure: float = 0.0
    """Unit-hours outside the normal range."""

    def bear(self, value: float, hours: float) -> None:
        self.value = value = checked_reading(value, self.key, self.place)
        if outside := excess(value, self.gauge.normal):
            self.exposure += outside * hours
            if beyond := excess(value, self.gauge.limit):
                self.depletion = min(1.0, self.depletion + beyond * hours / self.reserve.unit_hours)
                return
        if self.depletion:
            self.depletion = max(0.0, self.depletion - hours / self.reserve.recovery_hours)

    def past(self, bounds: Bounds) -> float:
        return excess(self.value, bounds)

    @property
    def limit_name(self) -> str:
        """The limit that it is past, such as "low temperature"."""
        low = self.gauge.limit[0]
        return f"{'low' if low is not None and self.value < low else 'high'} {self.gauge.label}"


def strains_of(
    readings: Readings,
    people: Mapping[str, str],
    gauges: Mapping[str, Gauge],
    reserves: Mapping[str, Reserve],
) -> list[Strain]:
    """A strain for each limit in each occupied place. Raises BadInput if a person or a limit has none."""
    for place, values in readings.items():
        for key in values.keys() - gauges.keys():
            raise BadInput(
                f"read() gives {key!r} in {place}, but world.toml has no such gauge. {hint(key, gauges)}"
            )
    strains = []
    for place, count in Counter(people.values()).items():
        if place not in readings:
            raise BadInput(
                f"people are in {place!r}, but read() gives no such place. {hint(place, readings)}"
            )
        limited = [key for key in readings[place] if key in reserves]
        if not limited:
            raise BadInput(f"people are in {place!r}, where no gauge has a limit.")
        strains += [
            Strain(place, key, gauges[key], reserves[key], count, readings[place][key]) for key in limited
        ]
    for key in reserves.keys() - {strain.key for strain in strains}:
        raise BadInput(f"the gauge {key!r} has a limit, but read() gives it in no place that has people.")
    return strains
