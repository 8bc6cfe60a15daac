"""What can be read from a habitat: plain records, and how each comes from the kernel's cells."""

from typing import NamedTuple

import numpy as np

from watchstander.habitat._assembly import Assembly
from watchstander.habitat._constants import GAS_CONSTANT, TICKS_PER_HOUR, ZERO_C_IN_K
from watchstander.habitat._equipment import STORE_UNITS
from watchstander.habitat._layout import Cells, as_record, cell, span
from watchstander.habitat._plant import Plant
from watchstander.worlds import Death, PayloadReading


class RoomReading(NamedTuple):
    """The air in a room. Fractions are of all its moles."""

    name: str
    o2_fraction: float
    co2_fraction: float
    pressure_kpa: float
    temperature_c: float
    o2_moles: float
    co2_moles: float
    n2_moles: float
    h2o_moles: float
    total_moles: float
    volume_l: float


class CrewReading(NamedTuple):
    """A person, whose `activity` may be "dead". `timeline` is their cycle, as (activity, hours, room)."""

    name: str
    alive: bool
    activity: str
    room: str
    activity_hours: float
    activity_elapsed_hours: float
    timeline: tuple[tuple[str, float, str], ...]


class StoreReading(NamedTuple):
    """A tank, a store or a bus. `kind` is the resource that it holds."""

    name: str
    kind: str
    level: float
    capacity: float
    unit: str


def read_room(name: str, assembly: Assembly, cells: Cells) -> RoomReading:
    i = assembly.rooms[name]
    o2, co2, n2, h2o, total = cells[span("rooms", i, "gas")].tolist()
    volume, celsius = cells.item(cell("rooms", i, "volume_l")), cells.item(cell("rooms", i, "temperature_c"))
    kpa = total * GAS_CONSTANT * (celsius + ZERO_C_IN_K) / volume
    o2_share, co2_share = (o2 / total, co2 / total) if total else (0.0, 0.0)
    return RoomReading(name, o2_share, co2_share, kpa, celsius, o2, co2, n2, h2o, total, volume)


def read_crew(plant: Plant, assembly: Assembly, cells: Cells) -> list[CrewReading]:
    counts, rooms = cells.view(np.uint64), list(assembly.rooms)
    readings = []
    for i, (name, timeline) in enumerate(zip(plant._form.crew, assembly.timelines, strict=True)):
        room = rooms[counts.item(cell("crew", i, "room"))]
        if counts.item(cell("crew", i, "died_at")):
            readings.append(CrewReading(name, False, "dead", room, 0.0, 0.0, timeline))
        else:
            activity, hours, _ = timeline[counts.item(cell("crew", i, "activity"))]
            elapsed = counts.item(cell("crew", i, "elapsed")) / TICKS_PER_HOUR
            readings.append(CrewReading(name, True, activity, room, hours, elapsed, timeline))
    return readings


def read_deaths(plant: Plant, cells: Cells) -> list[Death]:
    counts = cells.view(np.uint64)
    if not counts.item(cell("deaths")):
        return []
    deaths = [
        Death(name, tick, bool(counts.item(cell("crew", i, "attributable"))))
        for i, name in enumerate(plant._form.crew)
        if (tick := counts.item(cell("crew", i, "died_at")))
    ]
    return sorted(deaths, key=lambda death: death.tick)


def read_stores(plant: Plant, cells: Cells) -> list[StoreReading]:
    forms = plant._form.stores
    records = as_record(cells)["stores"][: len(forms)]
    levels, capacities = records["level"].tolist(), records["capacity"].tolist()
    return [
        StoreReading(name, form.resource, level, capacity, STORE_UNITS[form.resource])
        for (name, form), level, capacity in zip(forms.items(), levels, capacities, strict=True)
    ]


def read_payload(name: str, assembly: Assembly, cells: Cells) -> PayloadReading:
    place = assembly.racks[name]
    margin = cells.item(cell(*place, "margin_ticks"))
    if margin <= 0:
        return PayloadReading(name, "lost", 0.0)
    started = cells.view(np.uint64).item(cell("tick")) > 0
    watts = cells.item(cell(*place, "power", "flow" if started else "setting"))
    status = "running" if watts >= cells.item(cell(*place, "need_w")) else "unpowered"
    return PayloadReading(name, status, margin / TICKS_PER_HOUR)


def read_properties(plant: Plant, assembly: Assembly, cells: Cells, name: str) -> dict[str, str | float]:
    form, place = plant._form.racks[name], assembly.racks[name]
    if form.type == "co2-unit":
        counts = cells.view(np.uint64)
        return {
            "bed_phase": "desorbing" if counts.item(cell(*place, "desorbing")) else "adsorbing",
            "phase_elapsed_minutes": counts.item(cell(*place, "timer")),
            "bed_load_mol": round(cells.item(cell(*place, "bed")), 3),
            "starts_above_ppco2_mmhg": form.threshold_mmhg,
        }
    if form.type == "payload":
        payload = read_payload(name, assembly, cells)
        contents = {"contents": form.contents} if form.contents else {}
        return {**contents, "status": payload.status, "thermal_margin_hours": round(payload.margin_hours, 2)}
    if form.type == "fan":
        return {"from": str(form.room), "to": str(form.to)}
    return {}
