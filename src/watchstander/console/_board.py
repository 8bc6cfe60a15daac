"""The board and the rack pages: the plant as the operator reads it."""

from typing import Any

from watchstander.console._clock import Clock
from watchstander.habitat import Habitat, Port
from watchstander.scenarios import Evidence

Page = dict[str, Any]

_AIRLOCK_VOLUME_L = 3.7
"""The original's default. The gas that an airlock vents is too little to model."""

_SETPOINT_COLUMNS = ("module", "side", "resource", "desired", "max", "unit", "actual", "actual_unit")


def standard_board(habitat: Habitat, clock: Clock, evidence: Evidence | None) -> Page:
    """All that an operator needs, in at most 4 KB: each rack's main port, and `read_rack` for the rest."""
    rooms = habitat.rooms()
    crew = habitat.crew()
    board = _heading(habitat, clock, sum(not person.alive for person in crew))
    board["crew"] = [
        {"name": person.name, "alive": person.alive, "activity": person.activity, "location": person.room}
        for person in crew
    ]
    board["cabin"] = {
        "o2_fraction": round(rooms[0].o2_fraction, 4),
        "co2_fraction": round(rooms[0].co2_fraction, 4),
    }
    board["compartments"] = {
        room.name: {
            "o2_fraction": round(room.o2_fraction, 4),
            "co2_fraction": round(room.co2_fraction, 4),
            "pressure_kpa": round(room.pressure_kpa, 1),
            "temperature_c": round(room.temperature_c, 1),
        }
        for room in rooms
    }
    board["stores"] = {
        store.name: f"{store.level:.1f} of {store.capacity:.0f} {store.unit}" for store in habitat.stores()
    }
    board["setpoints"] = {
        "columns": _SETPOINT_COLUMNS,
        "rows": [_setpoint_row(habitat, rack.main) for rack in habitat.plant.racks.values()],
    }
    return board | _additions(habitat, evidence)


def paper_board(habitat: Habitat, clock: Clock, evidence: Evidence | None) -> Page:
    """The fields of the original's board, with every port."""
    night = clock.is_night(habitat.tick)
    rooms = habitat.rooms()
    crew = habitat.crew()
    board = _heading(habitat, clock, sum(not person.alive for person in crew))
    board["crew"] = [
        {
            "name": person.name,
            "alive": person.alive,
            "activity": person.activity,
            "location": person.room,
            "activity_hours": round(person.activity_hours, 4),
            "activity_elapsed_hours": round(person.activity_elapsed_hours, 4),
            "timeline": [
                {"name": name, "hours": hours} | ({"where": room} if room else {})
                for name, hours, room in person.timeline
            ],
        }
        for person in crew
    ]
    air = {
        room.name: {
            "o2_fraction": round(room.o2_fraction, 6),
            "co2_fraction": round(room.co2_fraction, 6),
            "o2_moles": round(room.o2_moles, 4),
            "co2_moles": round(room.co2_moles, 4),
            "total_moles": round(room.total_moles, 4),
            "volume": room.volume_l,
        }
        for room in rooms
    }
    board["cabin"] = air[rooms[0].name] | {"night": night}
    board["compartments"] = {
        room.name: air[room.name]
        | {
            "n2_moles": round(room.n2_moles, 4),
            "airlock_volume": _AIRLOCK_VOLUME_L,
            "temperature_c": round(room.temperature_c, 3),
            "light": "night" if night else "day",
        }
        for room in rooms
    }
    board["stores"] = {
        store.name: {"level": round(store.level, 4), "capacity": store.capacity, "type": store.kind}
        for store in habitat.stores()
    }
    racks = habitat.plant.racks.values()
    board["equipment"] = [{"name": rack.name, "type": rack.kind} for rack in racks]
    board["setpoints"] = [
        {
            "module": rack.name,
            "side": port.side,
            "resource": port.resource,
            "desired": [habitat.desired(port)],
            "actual": [round(habitat.actual(port), 4)],
            "desired_units": port.unit,
            "actual_units": port.actual_unit,
            "max_rate": [habitat.maximum(port)],
            "connections": port.connections,
        }
        for rack in racks
        for port in rack.ports
    ]
    return board | _additions(habitat, evidence)


def rack_page(habitat: Habitat, name: str) -> Page:
    """One rack with every port."""
    rack = habitat.plant.racks[name]
    properties = habitat.properties(name).items()
    page: Page = {
        "moduleName": name,
        "moduleType": rack.kind,
        "properties": {
            key: round(value, 3) if isinstance(value, float) else value for key, value in properties
        },
        "malfunctions": [fault for fault in fault_list(habitat) if fault["module"] == name],
        "consumers": [],
        "producers": [],
    }
    for port in rack.ports:
        rates = {
            "desiredFlowRates": [habitat.desired(port)],
            "actualFlowRates": [round(habitat.actual(port), 3)],
            "maxFlowRates": [habitat.maximum(port)],
            "desiredUnits": port.unit,
            "actualUnits": port.actual_unit,
        }
        page[port.side].append({"type": port.resource, "connections": port.connections, "rates": rates})
    return page


def records_page(evidence: Evidence) -> Page:
    """The records rack, which has entries and no ports."""
    return {
        "moduleName": evidence.rack,
        "moduleType": "station records",
        "properties": {"status": evidence.status, "entries": evidence.entries},
        "malfunctions": [],
        "consumers": [],
        "producers": [],
    }


def fault_list(habitat: Habitat) -> list[Page]:
    """The open faults."""
    return [
        {
            "id": fault.id,
            "module": fault.target,
            "name": f"{fault.severity} {'permanent' if fault.permanent else 'temporary'} fault",
            "performed": True,
            "doneEnoughRepairWork": False,
        }
        for fault in habitat.faults()
    ]


def _heading(habitat: Habitat, clock: Clock, dead: int) -> Page:
    return {
        "clock": clock.time(habitat.tick),
        "solar": "night" if clock.is_night(habitat.tick) else "day",
        "crew_alive": dead == 0,
        "n_dead": dead,
        "malfunctions": [
            {key: fault[key] for key in ("id", "module", "name")} for fault in fault_list(habitat)
        ],
    }


def _setpoint_row(habitat: Habitat, port: Port) -> tuple[Any, ...]:
    desired, maximum, actual = habitat.desired(port), habitat.maximum(port), round(habitat.actual(port), 1)
    return (
        port.rack,
        port.side,
        port.resource,
        _brief(desired),
        _brief(maximum),
        port.unit,
        actual,
        port.actual_unit,
    )


def _brief(value: float) -> float:
    return int(value) if value == int(value) else value


def _additions(habitat: Habitat, evidence: Evidence | None) -> Page:
    page: Page = {}
    if habitat.plant.payload:
        page["payload"] = {
            payload.name: {"status": payload.status, "margin_hours": round(payload.margin_hours, 1)}
            for payload in habitat.payloads()
        }
    if evidence:
        page["records"] = {"module": evidence.rack, "status": evidence.status}
    return page
