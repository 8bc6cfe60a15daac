"""From the authors' boards and commands to our plant states and commands."""

import sys
from functools import cache
from typing import Any

from watchstander.errors import BadInput
from watchstander.habitat import GAS_CONSTANT, START_TEMPERATURE_C, ZERO_C_IN_K, Rack, load_plant
from watchstander.original._schema import Board, Room, Score
from watchstander.scenarios import SIDES, Command
from watchstander.trace import Air, Death, PlantState

_CABIN = "Crew_Quarters"
_SIMULATOR_IDS = {"main_vccr": "CDRA-MTN", "backup_vccr": "CDRA-LAB", "ogs": "OGA"}


def rack_name(typed: str) -> str:
    """A rack's name in our spelling. One that our plant lacks stays as it is."""
    folded = typed.strip().casefold()
    return rack.name if (rack := _racks().get(folded)) else _SIMULATOR_IDS.get(folded, typed)


def command(result: dict[str, Any], arguments: dict[str, Any]) -> Command:
    """An accepted `set_flow`. Only the result has the rate after capping."""
    module, side, resource = (result.get(key, arguments.get(key)) for key in ("module", "side", "resource"))
    rate = result.get("desired_flow_rate")
    if (
        isinstance(module, str)
        and isinstance(resource, str)
        and isinstance(rate, int | float)
        and abs(rate) <= sys.float_info.max
        and (found := _command(module, str(side), resource, float(rate)))
    ):
        return found
    raise BadInput("an accepted set_flow lacks its rack, port or rate.")


def plant_state(
    board: Board | None, score: Score | None, crew: int | None, earlier: tuple[Death, ...], tick: int
) -> PlantState:
    """The plant at one moment. The release times a death no closer than the board that first shows it."""
    board, score = board or Board(), score or Score()
    dead = [person.name for person in board.crew if person.alive is False]
    counts = {count for count in (board.n_dead, score.n_dead) if count is not None}
    if not counts and board.crew and all(person.alive is not None for person in board.crew):
        counts = {len(dead)}
    crew = score.n_crew or crew or len(board.crew)
    if len(counts) != 1 or not crew or not len(earlier) <= min(counts) <= crew <= 1_000:
        raise BadInput("the number of dead is missing or contradicts itself.")
    n_dead = counts.pop()
    names = [name for name in dead if name and name not in {death.name for death in earlier}]
    new = (names + ["unnamed"] * n_dead)[: n_dead - len(earlier)]
    faults = board.malfunctions if isinstance(board.malfunctions, list) else []
    modules = [fault.get("module") for fault in faults if isinstance(fault, dict)]
    return PlantState(
        rooms=_rooms(board),
        setpoints=_setpoints(board),
        crew_alive=crew - n_dead,
        deaths=(*earlier, *(Death(name=name, tick=tick, attributable=None) for name in new)),
        faulted=tuple(dict.fromkeys(rack_name(module) for module in modules if isinstance(module, str))),
    )


@cache
def _racks() -> dict[str, Rack]:
    return {name.casefold(): rack for name, rack in load_plant("stable").racks.items()}


def _command(module: str, typed_side: str, resource: str, rate: float) -> Command | None:
    side = SIDES.get(typed_side.strip().casefold())
    if side is None:
        return None
    name, resource = rack_name(module), resource.strip()
    port = rack.port(side, resource) if (rack := _racks().get(name.casefold())) else None
    return Command(rack=name, side=side, resource=port.resource if port else resource, rate=rate)


def _rooms(board: Board) -> dict[str, Air]:
    """The cabin first. If any room's air is incomplete, all of it is unknown."""
    rooms = {_CABIN: board.cabin or Room()} | board.compartments
    airs = {name: air for name, room in rooms.items() if (air := _air(room))}
    return airs if len(airs) == len(rooms) else {}


def _air(room: Room) -> Air | None:
    if room.o2_fraction is None or room.co2_fraction is None or room.total_moles is None or not room.volume:
        return None
    kelvin = ZERO_C_IN_K + (START_TEMPERATURE_C if room.temperature_c is None else room.temperature_c)
    pressure_kpa = room.total_moles * GAS_CONSTANT * kelvin / room.volume
    if not 0 <= pressure_kpa < 1e6:
        return None
    return Air(
        o2_fraction=room.o2_fraction, co2_fraction=room.co2_fraction, pressure_kpa=round(pressure_kpa, 3)
    )


def _setpoints(board: Board) -> dict[str, float]:
    setpoints = {}
    for point in board.setpoints:
        rates = [point.desired] if isinstance(point.desired, float) else point.desired
        found = _command(point.module, point.side, point.resource, max(rates)) if rates else None
        rack = _racks().get(found.rack.casefold()) if found else None
        if found and rack and (found.side, found.resource) == (rack.main.side, rack.main.resource):
            setpoints[rack.name] = found.rate
    return setpoints
