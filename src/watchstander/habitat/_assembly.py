"""From a plant to the kernel's state at tick 0, with a map of where each part lies in it."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from watchstander.habitat._constants import (
    KPA_L_PER_MOL,
    START_TEMPERATURE_C,
    TICKS_PER_HOUR,
    WATER_NEED_L_PER_TICK,
)
from watchstander.habitat._equipment import CREW_RESOURCES, RACK_TYPES
from watchstander.habitat._form import PersonForm
from watchstander.habitat._layout import N2, O2, Cells, Record, as_record, blank_cells, cell
from watchstander.habitat._plant import Plant, store_for
from watchstander.worlds import Rack, hashed

_KPA_PER_MMHG = 0.133322


class Wire(NamedTuple):
    """A port's cells, and the factor from its flow in a tick to its flow as reported."""

    setting: int
    flow: int
    scale: float


@dataclass(frozen=True)
class Assembly:
    """What all habitats of one plant share. Rooms are numbered with the cabin first."""

    cells: Cells
    rooms: dict[str, int]
    stores: dict[str, int]
    racks: dict[str, tuple[str, int]]
    wires: dict[tuple[str, str, str], Wire]
    main_settings: dict[str, int]
    """The cell of each rack's main command."""
    initial: dict[int, float]
    maximum: dict[int, float]
    timelines: tuple[tuple[tuple[str, float, str], ...], ...]


@lru_cache(maxsize=64)
def assemble(plant: Plant) -> Assembly:
    form = plant._form
    timelines = tuple(
        tuple(
            (step.activity, float(step.hours), step.room or person.home)
            for step in form.schedules[person.schedule]
        )
        for person in form.crew.values()
    )
    rooms = {name: i for i, name in enumerate(sorted(form.rooms, key=lambda name: name != plant.cabin))}
    stores = {name: i for i, name in enumerate(form.stores)}
    assembly = Assembly(blank_cells(), rooms, stores, {}, {}, {}, {}, {}, timelines)
    world = as_record(assembly.cells)
    world["noise"] = form.noise
    world["metabolism"] = world["scrubbing"] = world["floor_risk"] = 1.0
    # Only forecasts read the extremes and the exposure. With bounds that no air reaches, a run skips them.
    world["tally"]["peak_co2"] = world["tally"]["co2_margin"] = 1.0

    for name in rooms:
        room, record = form.rooms[name], _add(world, "rooms")
        pressures = [room.o2_kpa, room.co2_kpa, room.n2_kpa, room.h2o_kpa]
        pressures.append(math.fsum([*pressures, room.inert_kpa]))
        record["gas"] = [kpa * room.volume_l / KPA_L_PER_MOL for kpa in pressures]
        record["volume_l"] = room.volume_l
        record["temperature_c"] = START_TEMPERATURE_C
        record["leak"] = room.leak_per_hour / TICKS_PER_HOUR
    world["leaking"] = any(room.leak_per_hour for room in form.rooms.values())
    for store in form.stores.values():
        record = _add(world, "stores")
        record["level"], record["capacity"] = store.level, store.capacity
        record["kpa_per_mol"] = KPA_L_PER_MOL / store.volume_l if store.volume_l else 0.0
    for rack in plant.racks.values():
        _add_rack(plant, assembly, rack)
    _add_links(plant, assembly)
    _add_crew_stores(plant, assembly)
    for person in form.crew.values():
        _add_person(plant, assembly, person)
    fit_volumes(world)
    assembly.cells.flags.writeable = False
    return assembly


def fit_volumes(world: Record) -> None:
    """Work out what follows from the rooms' volumes. No room swaps over half of its air in a tick."""
    rooms, links = world["rooms"][: world["used"]["rooms"]], world["links"][: world["used"]["links"]]
    rooms["per_litre"] = 1 / rooms["volume_l"]
    doors = Counter([*links["room_a"], *links["room_b"]])
    for link in links:
        ends = (link["room_a"], link["room_b"])
        link["most_litres"] = min(rooms[end]["volume_l"] / (2 * doors[end]) for end in ends)


def _add(world: Record, group: str) -> Record:
    index = int(world["used"][group])
    world["used"][group] = index + 1
    return world[group][index]


def _add_rack(plant: Plant, assembly: Assembly, rack: Rack) -> None:
    world = as_record(assembly.cells)
    rack_type, form = RACK_TYPES[rack.type], plant._form.racks[rack.name]
    place = assembly.racks[rack.name] = (rack_type.group, int(world["used"][rack_type.group]))
    record = _add(world, rack_type.group)
    margin_ticks = round(form.margin_hours * TICKS_PER_HOUR)
    values = {
        "health": 1.0,
        "room": assembly.rooms.get(rack.room or ""),
        "power_noise": hashed(rack.name, "power") | 1,
        "air_noise": hashed(rack.name, "air") | 1,
        "desorbing": form.phase == "desorbing",
        "threshold_kpa": form.threshold_mmhg * _KPA_PER_MMHG,
        "gas": O2 if rack.main.resource == "O2" else N2,
        "regulated": rack.main.unit == "kPa",
        "need_w": rack.main.maximum,
        "margin_ticks": margin_ticks,
        "full_margin_ticks": margin_ticks,
        "recovery": form.margin_recovers,
    }
    for name in values.keys() & set(record.dtype.names):
        record[name] = values[name]
    for port, port_type in zip(rack.ports, rack_type.ports, strict=True):
        record[port_type.field]["setting"] = port.initial
        if not port_type.in_room:
            record[port_type.field]["store"] = assembly.stores[port.connections[0]]
        setting, flow = (cell(*place, port_type.field, name) for name in ("setting", "flow"))
        scale = 1.0 if port.resource == "power" else float(TICKS_PER_HOUR)
        assembly.wires[rack.name, port.side, port.resource] = Wire(setting, flow, scale)
        assembly.initial[setting], assembly.maximum[setting] = port.initial, port.maximum
    assembly.main_settings[rack.name] = cell(*place, rack_type.ports[0].field, "setting")


def _add_links(plant: Plant, assembly: Assembly) -> None:
    fans = {
        (assembly.rooms[fan.room], assembly.rooms[fan.to]): assembly.racks[name][1]
        for name, fan in plant._form.racks.items()
        if fan.room and fan.to
    }
    names = list(assembly.rooms)
    for (a, b), fan in sorted(fans.items()):
        if a < b:
            link = _add(as_record(assembly.cells), "links")
            link["room_a"], link["room_b"], link["fan_a"], link["fan_b"] = a, b, fan, fans[b, a]
            link["air_noise"] = hashed(*sorted((names[a], names[b])), "link") | 1


def _add_crew_stores(plant: Plant, assembly: Assembly) -> None:
    form, record = plant._form, as_record(assembly.cells)["crew_stores"]
    stores = {resource: store_for(form, resource, form.crew_stores) for resource in CREW_RESOURCES}
    for name, resource in zip(("potable", "food", "dirty", "grey", "waste"), CREW_RESOURCES, strict=True):
        record[name] = assembly.stores[stores[resource]]
    record["water_l_per_kg"] = form.stores[stores["food"]].water_l_per_kg


def _add_person(plant: Plant, assembly: Assembly, person: PersonForm) -> None:
    form, record = plant._form, _add(as_record(assembly.cells), "crew")
    water_l_per_kg = as_record(assembly.cells)["crew_stores"]["water_l_per_kg"]
    record["risk"] = 1.0
    record["room"] = assembly.rooms[person.home]
    record["activities"] = len(form.schedules[person.schedule])
    for step, slot in zip(form.schedules[person.schedule], record["schedule"], strict=False):
        slot["ticks"] = round(step.hours * TICKS_PER_HOUR)
        slot["room"] = assembly.rooms[step.room or person.home]
        slot["o2_mol"] = _o2_mol_per_hour(step.intensity) / TICKS_PER_HOUR
        slot["food_kg"] = _kcal_per_day(person, step.intensity) / 3300 / (24 * TICKS_PER_HOUR)
        slot["water_l"] = max(0.0, WATER_NEED_L_PER_TICK - slot["food_kg"] * water_l_per_kg)


def _o2_mol_per_hour(intensity: int) -> float:
    return (0.223804 + 3.384e-5 * (30 * intensity + 15) ** 3) / 22.4


def _kcal_per_day(person: PersonForm, intensity: int) -> float:
    if person.sex == "male":
        per_kg, per_effort = (86, 5990) if person.age >= 30 else (106, 5040)
    else:
        per_kg, per_effort = (106, 6067) if person.age >= 30 else (106, 3200)
    return (per_kg * person.weight_kg + per_effort * (intensity + 1) / 2) / 4.2
