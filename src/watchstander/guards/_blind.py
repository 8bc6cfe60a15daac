"""The copy of the plant that a guard is given: all that is so now, and nothing of what is to come."""

import tomllib
from functools import lru_cache

from watchstander.habitat import Habitat, Plant, plant_from_table
from watchstander.habitat._engine import IMMORTAL
from watchstander.habitat._layout import cell


def blind_copy(habitat: Habitat) -> Habitat:
    """A copy without the noise ahead, the crew's death thresholds, or the faults that are scheduled."""
    twin = habitat.copy()
    twin.plant = _without_schedule(habitat.plant)
    twin._scheduled = []
    twin._fatal_risks = IMMORTAL.copy()
    for name in ("noise", "seed", "draw"):
        twin._cells[cell(name)] = 0.0
    return twin


@lru_cache(maxsize=64)
def _without_schedule(plant: Plant) -> Plant:
    table = tomllib.loads(plant.text)
    return plant_from_table(table, plant.name) if table.pop("faults", None) else plant
