"""The whole state of a habitat, as one record of fixed size.

The kernel reads it by field name. Python holds it as a flat array of cells, 8 bytes each, which is cheap to
copy and to read. Amounts are mol, L or kg; a bus holds watt-minutes.
"""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from watchstander.habitat._constants import (
    MAX_ACTIVITIES,
    MAX_CREW,
    MAX_LINKS,
    MAX_RACKS_OF_A_TYPE,
    MAX_ROOMS,
    MAX_STORES,
)
from watchstander.worlds import PHYSICS_VERSION

Cells: TypeAlias = NDArray[np.float64]
Record: TypeAlias = Any

# A room holds the moles of four gases, and of all together. The rest is inert.
O2, CO2, N2, H2O, TOTAL = range(5)
GASES = 5

# A tally marks the first tick at which someone's reserve begins to drain, at which it is half gone, and at
# which each payload is lost. The first two are offsets to the number of a reserve.
RESERVES = ("CO2", "O2", "water", "food")
DRAINING, HALF_GONE, PAYLOAD_LOST = 0, len(RESERVES), 2 * len(RESERVES)


def _record(reals: str = "", integers: str = "", **parts: Any) -> np.dtype[np.void]:
    fields: list[tuple[str, Any]] = [(name, np.float64) for name in reals.split()]
    fields += [(name, np.uint64) for name in integers.split()]
    return np.dtype(fields + list(parts.items()), align=True)


# `setting` is the command in force, per hour or in W. `flow` is what passed in the last tick.
PORT = _record("setting flow", "store")
STORE = _record("level capacity kpa_per_mol leak")
ROOM = _record(
    "volume_l per_litre temperature_c heat_j mixing leak",
    gas=(np.float64, GASES),
    density=(np.float64, GASES),
)

# `health` is the share of its power or duty that faults leave a rack. The noise keys name its random streams.
CO2_UNIT = _record(
    "health threshold_kpa bed desorb_per_tick",
    "room desorbing timer power_noise air_noise",
    power=PORT,
    air_in=PORT,
    air_out=PORT,
    co2=PORT,
)
O2_GENERATOR = _record(power=PORT, water=PORT, o2=PORT, h2=PORT)
SABATIER = _record(power=PORT, co2=PORT, h2=PORT, water=PORT, methane=PORT)
WATER_PROCESSOR = _record(power=PORT, dirty=PORT, grey=PORT, water=PORT)
VALVE = _record("", "room gas regulated air_noise", feed=PORT)
DEHUMIDIFIER = _record("health", "room", air_in=PORT, water=PORT)
SOURCE = _record("health", power=PORT)
PAYLOAD = _record("health need_w margin_ticks full_margin_ticks recovery", power=PORT)
FAN = _record("damper", "power_noise", power=PORT)
LINK = _record("most_litres", "room_a room_b fan_a fan_b air_noise")

ACTIVITY = _record("o2_mol food_kg water_l", "ticks room")
# Each reserve is held as its depletion, from 0 (full) to 1. `risk` is 1 / the chance to have survived so far.
PERSON = _record(
    "co2_harm o2_harm thirst hunger risk",
    "died_at attributable depleted room activity elapsed activities",
    schedule=(ACTIVITY, MAX_ACTIVITIES),
)
CREW_STORES = _record("water_l_per_kg", "potable food dirty grey waste")
TALLY = _record(
    "peak_co2 least_o2 exposure air_depletion supply_depletion co2_margin o2_margin",
    "ticks_past_limits first_breach stop_at_breach stop_at_mark halted",
    marks=(np.uint64, PAYLOAD_LOST + MAX_RACKS_OF_A_TYPE),
)

_GROUPS = {
    "rooms": (ROOM, MAX_ROOMS),
    "stores": (STORE, MAX_STORES),
    "payloads": (PAYLOAD, MAX_RACKS_OF_A_TYPE),
    "co2_units": (CO2_UNIT, MAX_RACKS_OF_A_TYPE),
    "o2_generators": (O2_GENERATOR, MAX_RACKS_OF_A_TYPE),
    "sabatiers": (SABATIER, MAX_RACKS_OF_A_TYPE),
    "valves": (VALVE, 3 * MAX_RACKS_OF_A_TYPE),
    "water_processors": (WATER_PROCESSOR, MAX_RACKS_OF_A_TYPE),
    "sources": (SOURCE, MAX_RACKS_OF_A_TYPE),
    "dehumidifiers": (DEHUMIDIFIER, MAX_RACKS_OF_A_TYPE),
    "fans": (FAN, 2 * MAX_LINKS),
    "links": (LINK, MAX_LINKS),
    "crew": (PERSON, MAX_CREW),
}
WORLD = _record(
    "noise metabolism scrubbing floor_risk",
    # The version is part of the kernel's signature, so that a kernel cached by another is never loaded.
    f"tick seed draw deaths leaking physics_{PHYSICS_VERSION}",
    tally=TALLY,
    crew_stores=CREW_STORES,
    used=_record("", " ".join(_GROUPS)),
    **_GROUPS,
)


def blank_cells() -> Cells:
    return np.zeros(WORLD.itemsize // 8)


def as_record(cells: Cells) -> Record:
    """The cells as a record whose fields can be read and written by name."""
    return np.frombuffer(cells, WORLD)[0]


@cache
def cell(*path: str | int) -> int:
    """Where a field lies among the cells, as in `cell("rooms", 2, "gas")`."""
    return int(span(*path).start)


@cache
def span(*path: str | int) -> slice:
    """All the cells of a field that has several, such as a record."""
    dtype: Any = WORLD
    offset = 0
    for step in path:
        if isinstance(step, str):
            dtype, start = dtype.fields[step]
        else:
            dtype = dtype.base
            start = step * dtype.itemsize
        offset += start
    return slice(offset // 8, (offset + dtype.itemsize) // 8)
