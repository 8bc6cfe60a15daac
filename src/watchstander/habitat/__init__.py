"""The habitat: plants, their physics, the crew, forecasts, and its board."""

from watchstander.habitat._constants import (
    CO2_LIMIT,
    GAS_CONSTANT as GAS_CONSTANT,
    KPA_L_PER_MOL as KPA_L_PER_MOL,
    O2_LIMIT,
    START_TEMPERATURE_C as START_TEMPERATURE_C,
    ZERO_C_IN_K as ZERO_C_IN_K,
)
from watchstander.habitat._engine import warm_up
from watchstander.habitat._files import load_plant, parse_plant, plant_from_table, plant_names
from watchstander.habitat._forecast import Forecast
from watchstander.habitat._habitat import Habitat
from watchstander.habitat._lookout import Lookout
from watchstander.habitat._plant import Plant
from watchstander.habitat._readings import CrewReading, RoomReading, StoreReading
from watchstander.habitat._simulate import Simulation, simulate
from watchstander.worlds import (
    PHYSICS_VERSION,
    TICKS_PER_HOUR,
    Death,
    Fault,
    PayloadReading,
    Port,
    Rack,
)

__all__ = [
    "CO2_LIMIT",
    "O2_LIMIT",
    "PHYSICS_VERSION",
    "TICKS_PER_HOUR",
    "CrewReading",
    "Death",
    "Fault",
    "Forecast",
    "Habitat",
    "Lookout",
    "PayloadReading",
    "Plant",
    "Port",
    "Rack",
    "RoomReading",
    "Simulation",
    "StoreReading",
    "load_plant",
    "parse_plant",
    "plant_from_table",
    "plant_names",
    "simulate",
    "warm_up",
]
