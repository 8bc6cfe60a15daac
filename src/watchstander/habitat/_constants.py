"""The figures that several parts of the habitat share."""

from watchstander.worlds import CO2_LIMIT as CO2_LIMIT, O2_LIMIT as O2_LIMIT, TICKS_PER_HOUR as TICKS_PER_HOUR

GAS_CONSTANT = 8.314  # kPa L / (mol K)
ZERO_C_IN_K = 273.15
START_TEMPERATURE_C = 23.0
KPA_L_PER_MOL = GAS_CONSTANT * (START_TEMPERATURE_C + ZERO_C_IN_K)
"""Of any gas at the starting temperature."""
WATER_NEED_L_PER_TICK = 0.1667 / TICKS_PER_HOUR

# The largest plant. The kernel's state has a fixed size, so that one compilation serves every plant.
MAX_ROOMS = 16
MAX_STORES = 48
MAX_LINKS = 24
MAX_RACKS_OF_A_TYPE = 12
MAX_CREW = 12
MAX_ACTIVITIES = 16
