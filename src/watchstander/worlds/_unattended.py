"""Running a world without an operator, under a fixed list of commands."""

import fnmatch
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from watchstander.errors import BadInput, choose
from watchstander.worlds._course import MAX_HOURS
from watchstander.worlds._plant import Plant, Port
from watchstander.worlds._readings import TICKS_PER_HOUR, Death
from watchstander.worlds._world import World

WorldT = TypeVar("WorldT", bound=World)
T = TypeVar("T")


@dataclass(frozen=True)
class UnattendedRuns:
    """The means over some runs, and each run's deaths."""

    hours: list[int]
    readings: dict[str, dict[str, list[float]]]
    """By place and by gauge, at each of `hours`."""
    exposure: dict[str, float]
    """At the end, as `World.exposure` gives it."""
    deaths: list[list[Death]]


class Timetable:
    """Commands by tick, and the seeds of the runs in which they are given."""

    def __init__(self, plant: Plant, commands: Iterable[str], *, runs: int, seed: int, hours: int) -> None:
        if runs < 1:
            raise BadInput(f"runs should be 1 or more, not {runs}.")
        if not 1 <= hours <= MAX_HOURS:
            raise BadInput(f"hours should be from 1 to {MAX_HOURS:,}, not {hours}.")
        self.seeds = range(seed << 64, (seed << 64) + runs)
        self._due: dict[int, list[tuple[Port, float]]] = {}
        for text in commands:
            tick, ports, rate = _parse(text, plant, hours)
            self._due.setdefault(tick, []).extend((port, rate) for port in ports)
        self._stops = sorted({*self._due, *range(0, hours * TICKS_PER_HOUR + 1, TICKS_PER_HOUR)})

    def play(self, world: WorldT, read: Callable[[WorldT], T]) -> list[T]:
        """Run a world to the end. Returns what was read at each whole hour, before that hour's commands."""
        readings = []
        for tick in self._stops:
            world.advance(tick - world.tick)
            if tick % TICKS_PER_HOUR == 0:
                readings.append(read(world))
            for port, rate in self._due.get(tick, ()):
                world.set_rate(port, rate)
        return readings


def run_unattended(
    world: type[World],
    plant: Plant,
    commands: Iterable[str] = (),
    *,
    runs: int = 1,
    seed: int = 1,
    hours: int = 120,
) -> UnattendedRuns:
    """Run a plant from midnight with nobody at the console. Runs go on after deaths.

    Each command is "HOUR:RACK=VALUE", in which RACK may be a glob.
    """
    timetable = Timetable(plant, commands, runs=runs, seed=seed, hours=hours)
    readings: dict[str, dict[str, list[float]]] = {}
    exposure: dict[str, float] = defaultdict(float)
    deaths = []
    for own_seed in timetable.seeds:
        running = world.begin(plant, own_seed)
        for hour, places in enumerate(timetable.play(running, world.readings)):
            for place, values in places.items():
                series = readings.setdefault(place, defaultdict(lambda: [0.0] * (hours + 1)))
                for key, value in values.items():
                    series[key][hour] += value / runs
        for key, value in running.exposure().items():
            exposure[key] += value / runs
        deaths.append(running.deaths())
    by_place = {place: dict(series) for place, series in readings.items()}
    return UnattendedRuns(list(range(hours + 1)), by_place, dict(exposure), deaths)


def _parse(text: str, plant: Plant, hours: int) -> tuple[int, list[Port], float]:
    match = re.fullmatch(r"([^:]*):(.+)=([^=]*)", text)
    try:
        hour, pattern, rate = float(match[1]), match[2].strip(), float(match[3])  # type: ignore[index]
    except (TypeError, ValueError):
        example = f"48:{next(iter(plant.life_support), 'RACK')}=0"
        raise BadInput(f"{text!r} should have the form HOUR:RACK=VALUE, such as {example}.") from None
    if not 0 <= hour <= hours:
        raise BadInput(f"{text!r}: the hour should be from 0 to {hours}.")
    if not 0 <= rate < math.inf:
        raise BadInput(f"{text!r}: the value should be a finite number, zero or more.")
    names = [name for name in plant.racks if fnmatch.fnmatchcase(name.casefold(), pattern.casefold())]
    names = names or [choose(pattern, plant.racks, "rack")]
    return round(hour * TICKS_PER_HOUR), [plant.racks[name].main for name in names], rate
