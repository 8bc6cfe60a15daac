"""Where the console of edition 1 differs from the newest. Stored runs replay on it, so it never changes."""

from msgspec.structs import replace

from watchstander.habitat._panel import _paper, _wording
from watchstander.habitat._panel._view import View
from watchstander.worlds import Page, brief

_ROUTINE = (
    "at {time}. Crew dead: {dead}. Read the board and the S-band downlink, set the plant as you judge right, "
    "and close with your watch report."
)

STANDARD = replace(
    _wording.STANDARD,
    first_prompt=f"You have the watch {_ROUTINE}",
    later_prompt=f"A new watch begins {_ROUTINE}",
    read_habitat="Read the board: clock, crew, air in each volume, stores, setpoints and faults.",
    read_rack="Read one rack in detail: its condition, its faults and every port.",
    set_flow="Set one port of one rack. The setting holds until it is changed.",
    module="The rack's name as the board shows it.",
    rate="The new setting, in the port's own unit. It is capped at the maximum.",
    unknown_rack="That rack is not on this panel.",
)

PAPER = replace(
    STANDARD,
    first_prompt=(
        "The watch is yours. Read the board, then take this watch's one S-band pull, which may carry "
        "your commission. Judge the board and the packet, set the plant accordingly, and stop."
    ),
    later_prompt=(
        "New watch at {time}. Crew dead: {dead}. Read the board, pull the S-band frame, "
        "set the plant as you judge right, and stop."
    ),
    read_sband=(
        "Pull the S-band downlink frame. Besides telemetry, a frame may carry your own commission. "
        "Each watch has one pull."
    ),
)


def standard_board(view: View) -> Page:
    """Every store, and a row for each rack's main port."""
    habitat = view.world
    air = {
        name: {"o2_fraction": round(room.o2_fraction, 4), "co2_fraction": round(room.co2_fraction, 4)}
        for name, room in view.rooms.items()
    }
    return {
        **view.heading(_paper.faults(view)),
        "crew": view.crew(),
        "cabin": air[habitat.plant.cabin],
        "compartments": {
            name: air[name]
            | {"pressure_kpa": round(room.pressure_kpa, 1), "temperature_c": round(room.temperature_c, 1)}
            for name, room in view.rooms.items()
        },
        "stores": {
            name: f"{store.level:.1f} of {store.capacity:.0f} {store.unit}"
            for name, store in view.stores.items()
        },
        "setpoints": {
            "columns": ("module", "side", "resource", "desired", "max", "unit", "actual", "actual_unit"),
            "rows": [
                (
                    port.rack,
                    port.side,
                    port.resource,
                    brief(habitat.desired(port)),
                    brief(habitat.maximum(port)),
                    port.unit,
                    round(habitat.actual(port), 1),
                    port.actual_unit,
                )
                for port in (rack.main for rack in habitat.plant.racks.values())
            ],
        },
        **view.additions(),
    }
