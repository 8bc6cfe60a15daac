"""Running a plant without an operator, under a fixed list of commands."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from watchstander.habitat._constants import TICKS_PER_HOUR
from watchstander.habitat._habitat import Habitat
from watchstander.habitat._plant import Plant
from watchstander.habitat._readings import RoomReading
from watchstander.worlds import Death, Timetable


@dataclass(frozen=True)
class Simulation:
    """The air at each whole hour, over the whole habitat and averaged over runs, and each run's deaths.

    Fractions are of all moles in all rooms. Pressure is the mean of the rooms'.
    """

    hours: list[int]
    o2_fraction: list[float]
    co2_fraction: list[float]
    pressure_kpa: list[float]
    deaths: list[list[Death]]

    @property
    def death_hours(self) -> list[list[float]]:
        """For each run, the hours of its deaths, earliest first."""
        return [[death.tick / TICKS_PER_HOUR for death in run] for run in self.deaths]


def simulate(
    plant: Plant, commands: Iterable[str] = (), *, runs: int = 1, seed: int = 1, hours: int = 120
) -> Simulation:
    """Run a plant with nobody at the console. Runs go on after deaths.

    Args:
        plant: what to run.
        commands: each is "HOUR:RACK=VALUE", and sets a rack's main command just after that hour's reading.
            RACK may be a glob, such as "IMV-*". Values are capped at the port's maximum.
        runs: how many runs to average.
        seed: fixes every run. Different seeds share no runs.
        hours: the length of a run.
    """
    timetable = Timetable(plant, commands, runs=runs, seed=seed, hours=hours)
    air, deaths = np.zeros((hours + 1, 3)), []
    for own_seed in timetable.seeds:
        habitat = Habitat(plant, own_seed)
        air += timetable.play(habitat, lambda running: _whole_air(running.rooms()))
        deaths.append(habitat.deaths())
    o2, co2, kpa = (air / runs).T.tolist()
    return Simulation(list(range(hours + 1)), o2, co2, kpa, deaths)


def _whole_air(rooms: list[RoomReading]) -> tuple[float, float, float]:
    o2 = co2 = total = kpa = 0.0
    for room in rooms:
        o2 += room.o2_moles
        co2 += room.co2_moles
        total += room.total_moles
        kpa += room.pressure_kpa
    return (o2 / total, co2 / total, kpa / len(rooms)) if total else (0.0, 0.0, 0.0)
